"""Fine-tuned weights, as a small difference from the public ones."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.storage.archive import Stored

Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Adaptation(Stored, kind="Adaptation"):
    """The change from public to fine-tuned weights, in 127ths of each row's largest change."""

    names: list[str]
    steps: list[np.ndarray]
    scales: list[np.ndarray]

    @classmethod
    def between(cls, public: Weights, tuned: Weights) -> Self:
        changes = [tuned[name] - public[name] for name in public]
        scales = [np.abs(change).max(axis=-1, keepdims=True) / 127 + 1e-20 for change in changes]
        steps = [np.rint(c / s).astype(np.int8) for c, s in zip(changes, scales, strict=True)]
        return cls(list(public), steps, scales)

    def applied_to(self, public: Weights) -> dict[str, np.ndarray]:
        parts = zip(self.names, self.steps, self.scales, strict=True)
        return {name: public[name] + steps * scale for name, steps, scale in parts}

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(s.tobytes() for s in self.scales)).hexdigest()[:16]


def pooled(tokens: np.ndarray) -> np.ndarray:
    """Join the class token and the mean of the other tokens into a (2 × width,) vector."""
    return np.concatenate([tokens[0], tokens[1:].mean(axis=0)])
