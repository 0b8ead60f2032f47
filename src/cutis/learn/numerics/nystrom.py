"""Finite features whose dot products approximate an RBF kernel (Williams and Seeger 2001)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.numerics.codebook import distinct_rows
from cutis.learn.numerics.svm import squared_distances
from cutis.storage.archive import Stored

NARROWEST = 0.01
"""The least width. Below it no point resembles any landmark."""
SMALLEST_EIGENVALUE = 1e-4
"""Directions below this are lost in single-precision rounding."""


@dataclass(frozen=True, eq=False)
class Nystrom(Stored, kind="Nystrom"):
    """Maps x to φ(x) = k(x, landmarks) @ projection, for k(a, b) = exp(-gamma |a - b|²)."""

    landmarks: np.ndarray
    gamma: float
    projection: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, count: int, width: float, seed: int) -> Self:
        """Draw landmarks, and set the kernel's deviation to `width` times their median distance."""
        landmarks = distinct_rows(points, count, seed)
        squared = squared_distances(landmarks)
        median = np.median(squared[squared > 0]) if squared.any() else 1.0
        gamma = float(0.5 / (width**2 * median))
        values, vectors = np.linalg.eigh(np.exp(-gamma * squared))
        kept = values > SMALLEST_EIGENVALUE
        return cls(landmarks, gamma, (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32))

    def kernel(self, points: np.ndarray) -> np.ndarray:
        """The kernel's values, as (points, landmarks) float32."""
        exponent = (-self.gamma * squared_distances(points, self.landmarks)).astype(np.float32)
        # The floor keeps subnormal numbers, which slow matrix products, out of the features.
        return np.exp(np.maximum(exponent, -30, out=exponent), out=exponent)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.kernel(points) @ self.projection
