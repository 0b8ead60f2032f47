"""Standardising instances with training statistics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.storage.archive import Stored

SAMPLE = 50_000
"""Instances enough to fit a scaling and draw landmarks."""
SHRINKAGE = 0.05
"""Added to each principal variance, so that whitening does not blow up mere noise."""
FARTHEST = 1e4
"""In standard deviations. Squared distances then stay finite in single precision."""


def mean_and_deviation(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and standard deviation over the rows of all blocks, read one at a time.

    The deviation is zero where it is no more than single-precision rounding.
    """
    count, mean, squares = 0, np.zeros(1), np.zeros(1)
    for block in filter(len, blocks):
        count += len(block)
        own, before = block.mean(axis=0, dtype=float), mean
        mean = before + (own - before) * (len(block) / count)
        spread = block.var(axis=0, dtype=float) + (own - before) * (own - mean)
        squares = squares + len(block) * spread
    deviation = np.sqrt(squares / count)
    return mean, deviation * (deviation > 1e-7 * np.abs(mean))


@dataclass(frozen=True, eq=False)
class Scaling(Stored, kind="Scaling"):
    """Standardises instances, and may whiten them.

    z = ((x - mean) * factor) @ whitening. A constant feature has factor zero.
    """

    mean: np.ndarray
    factor: np.ndarray
    whitening: np.ndarray | None

    @classmethod
    def fit(cls, instances: np.ndarray, whiten: bool = False) -> Self:
        """Measure the features. Whitening keeps correlated ones from counting several times."""
        mean, deviation = mean_and_deviation([instances])
        plain = cls(mean, 1 / np.where(deviation, deviation, np.inf), None)
        if not whiten:
            return plain
        standard = plain(instances)
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        return cls(mean, plain.factor, axes / np.sqrt(variances + SHRINKAGE))

    def __call__(self, instances: np.ndarray) -> np.ndarray:
        """Scale instances into (instances, features) float32."""
        standard = instances - self.mean
        standard *= self.factor
        standard = standard.clip(-FARTHEST, FARTHEST, out=standard).astype(np.float32)
        return standard if self.whitening is None else standard @ self.whitening
