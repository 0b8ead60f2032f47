"""The starter's trial: the photos that it does not see until its thresholds have been set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.starter.sources import Sources

LEFT_OUT = ("ISIC acral", "ISIC UDA-1 and 2017", "PAD-UFES-20")
KEPT_BACK = 0.2
"""The share of the other sources' groups."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows of the sources. No group that is trained on is tested."""

    train: np.ndarray
    outside: np.ndarray
    """Of the sources that are left out."""
    inside: np.ndarray
    """New lesions of the others."""

    @classmethod
    def of(cls, sources: Sources) -> Self:
        """Divide the sources, dropping whatever the others repeat of one that is left out."""
        groups = sources.dataset.groups
        draws = np.random.default_rng(0).random(groups.max() + 1)[groups]
        outside = sources.photos["clinic"].isin(LEFT_OUT).to_numpy()
        others = ~np.isin(groups, groups[outside])
        inside = others & (draws < KEPT_BACK)
        return cls(*map(np.flatnonzero, (others & ~inside, outside, inside)))

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate([self.outside, self.inside])
