"""Standardising instances with training statistics."""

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


@dataclass(frozen=True, eq=False)
class Scaling(Stored, kind="Scaling"):
    """z = ((x - mean) * factor) @ whitening. A constant feature has factor zero."""

    mean: np.ndarray
    factor: np.ndarray
    whitening: np.ndarray | None

    @classmethod
    def fit(cls, instances: np.ndarray, whiten: bool = False) -> Self:
        """Whitening stops correlated features, such as three colour channels, counting thrice."""
        mean, deviation = instances.mean(axis=0, dtype=float), instances.std(axis=0, dtype=float)
        varies = deviation > 1e-7 * np.abs(mean)
        plain = cls(mean, np.divide(1, deviation, out=np.zeros_like(mean), where=varies), None)
        if not whiten:
            return plain
        standard = plain(instances)
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        return cls(mean, plain.factor, axes / np.sqrt(variances + SHRINKAGE))

    def __call__(self, instances: np.ndarray) -> np.ndarray:
        """(instances, features) float32"""
        standard = instances - self.mean
        standard *= self.factor
        standard = standard.clip(-FARTHEST, FARTHEST, out=standard).astype(np.float32)
        return standard if self.whitening is None else standard @ self.whitening
