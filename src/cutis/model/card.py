"""What a model knows about its own training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis import __version__
from cutis.data.dataset import Dataset
from cutis.stored import Stored


@dataclass(frozen=True, eq=False)
class ModelCard(Stored):
    """Counts and digests only: no name, id or path."""

    labels: list[str]
    policy: str
    images: int
    groups: int
    prevalence: np.ndarray
    """(labels,) among the training images whose label is known."""
    seen: np.ndarray
    """The training files' digests, cut to 64 bits and sorted, so they are never tested on."""
    version: str

    @classmethod
    def of(cls, dataset: Dataset, digests: Sequence[str]) -> Self:
        return cls(
            labels=dataset.labels,
            policy=dataset.policy,
            images=len(dataset),
            groups=len(np.unique(dataset.groups)),
            prevalence=dataset.truth.mean().to_numpy(),
            seen=np.unique(_short(digests)),
            version=__version__,
        )

    def has_seen(self, digests: Sequence[str]) -> np.ndarray:
        return np.isin(_short(digests), self.seen)


def _short(digests: Sequence[str]) -> np.ndarray:
    return np.array([int(digest[:16], 16) for digest in digests], dtype=np.uint64)
