"""Bags laid end to end, so that one matrix product scores every instance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numba import njit

from cutis.learn.numerics.pooling import soft_maximum
from cutis.storage.archive import Stored

BLOCK = 2048
"""Instances scored at a time: few enough that their scores stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class BagStack(Stored, kind="BagStack"):
    """Many bags in one array: bag j is `instances[bounds[j]:bounds[j + 1]]`."""

    instances: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, bags: Iterable[np.ndarray]) -> Self:
        bags = list(bags)
        return cls(np.concatenate(bags), np.cumsum([0, *map(len, bags)]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.instances[start:stop] for start, stop in pairwise(self.bounds))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    def holding(self, instances: np.ndarray) -> "BagStack":
        """The same bags, with each instance described otherwise."""
        return BagStack(instances, self.bounds)

    def take(self, rows: np.ndarray) -> "BagStack":
        return self.of(self.instances[self.bounds[j] : self.bounds[j + 1]] for j in rows)

    def blocks(self) -> Iterator[tuple[slice, "BagStack"]]:
        """Divide the stack into runs of whole bags of about BLOCK instances, each with its rows."""
        edges = np.searchsorted(self.bounds, np.arange(0, self.bounds[-1], BLOCK))
        for first, last in pairwise(np.unique([*edges, len(self)])):
            bounds = self.bounds[first : last + 1]
            instances = self.instances[bounds[0] : bounds[-1]]
            yield slice(first, last), BagStack(instances, bounds - bounds[0])

    def spread(self, per_bag: np.ndarray) -> np.ndarray:
        """Repeat each bag's row once for each of its instances."""
        return np.repeat(per_bag, self.sizes, axis=0)

    def sums(self, shares: np.ndarray | None = None) -> np.ndarray:
        """Sum each bag's instances, weighted by `shares`, into (bags, features)."""
        shares = np.ones(len(self.instances), self.instances.dtype) if shares is None else shares
        return _sums(self.instances, np.ascontiguousarray(shares), self.bounds)

    def means(self) -> np.ndarray:
        return self.sums() / self.sizes[:, None].astype(self.instances.dtype)

    def soft_maximum(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pool the instance scores f = instances @ weights.T, for weights (scores, features).

        Returns log mean_i exp(f_i), (bags, scores), and softmax_i(f_i), (instances, scores).
        """
        pooled, shares = soft_maximum((self.instances @ weights.T).T, self.bounds[:-1])
        return pooled.T, shares.T


@njit(cache=True, nogil=True)
def _sums(instances: np.ndarray, shares: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(bounds) - 1, instances.shape[1]), instances.dtype)
    for j, total in enumerate(sums):
        for i in range(bounds[j], bounds[j + 1]):
            share, instance = shares[i], instances[i]
            for k in range(len(total)):
                total[k] += share * instance[k]
    return sums
