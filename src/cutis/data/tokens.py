"""A photo as a transformer's tokens, part-way through the network."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.stored import Stored

READINGS = 6
"""The class token and the mean patch token after each of three frozen blocks."""


@dataclass(frozen=True, eq=False)
class TokenViews(Stored):
    """View 0 is the plain photo. Half precision, to keep the cache small."""

    readings: np.ndarray
    """(views, 6 × width)"""
    tokens: np.ndarray
    """(views, 1 + cells, width): the class token, then a square grid row by row."""

    @classmethod
    def of(cls, outputs: np.ndarray) -> Self:
        outputs = outputs.astype(np.float16)
        return cls(outputs[:, :READINGS].reshape(len(outputs), -1), outputs[:, READINGS:])
