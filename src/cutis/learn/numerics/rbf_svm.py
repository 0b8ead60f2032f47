"""RBF SVMs per label, on vectors or on a bag's distances to reference objects.

C and γ are searched on one matrix of squared distances.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from cutis.evaluation.splits import Split
from cutis.learn.numerics.svm import COSTS, check_grid, squared_distances, tune_svm
from cutis.storage.archive import Stored

GAMMAS = tuple(2.0**power for power in range(-15, 4, 2))
"""LIBSVM's usual grid."""
RELATIVE_GAMMAS = (0.5, 2.0)
"""Times the inverse of the mean squared distance between bags' vectors."""


def rbf_kernel(squared: np.ndarray, gamma: float) -> np.ndarray:
    """Turn squared distances d into the kernel exp(-γ d)."""
    kernel = -gamma * squared
    return np.exp(kernel, out=kernel)


def range_scale(vectors: np.ndarray) -> np.ndarray:
    """The factors that stretch each feature over [-1, 1]; zero for a constant one.

    The shift that `svm-scale` also applies changes no distance.
    """
    span = vectors.max(axis=0).astype(float) - vectors.min(axis=0)
    return np.divide(2, span, out=np.zeros_like(span), where=span > 0)


@dataclass(frozen=True, eq=False)
class RbfSvm(Stored, kind="RbfSvm"):
    """One fitted RBF SVM per label.

    f_l(x) = Σ_i dual[i, l] exp(-gamma[l] |scale * (x - support[i])|²) + intercept[l]
    """

    support: np.ndarray
    """Training vectors, unscaled and in the precision they came in."""
    scale: np.ndarray | None
    dual: np.ndarray
    intercept: np.ndarray
    gamma: np.ndarray
    cost: np.ndarray

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        y: np.ndarray,
        splits: Sequence[Split],
        costs: Sequence[float] = COSTS,
        gammas: Sequence[float] = GAMMAS,
        balanced: bool = False,
        scale: np.ndarray | None = None,
    ) -> tuple[Self, np.ndarray]:
        """Tune the SVMs, and give their out-of-fold decision values. Ties go to the smaller γ."""
        check_grid("gammas", gammas)
        gammas = sorted(gammas)
        squared = squared_distances(vectors, scale=scale)
        kernels = [partial(rbf_kernel, squared, gamma) for gamma in gammas]
        tuned = tune_svm(kernels, y, splits, costs, balanced)
        used, gamma = tuned.dual.any(axis=1), np.array(gammas)[tuned.kernel]
        svm = cls(vectors[used], scale, tuned.dual[used], tuned.intercept, gamma, tuned.cost)
        return svm, tuned.held_out

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """The decision values, as (rows, labels)."""
        squared = squared_distances(vectors, self.support, self.scale)
        scores = [rbf_kernel(squared, g) @ d for g, d in zip(self.gamma, self.dual.T, strict=True)]
        return np.column_stack(scores) + self.intercept


def fit_distance_svm(
    distances: np.ndarray, y: np.ndarray, splits: list[Split], costs: Sequence[float]
) -> tuple[RbfSvm, np.ndarray]:
    """Fit RBF SVMs on (bags, references) `distances`, and give their held-out decision values."""
    deviation = distances.std(axis=0, dtype=float) * np.sqrt(2 * distances.shape[1])
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-6)
    return RbfSvm.fit(distances, y, splits, costs, RELATIVE_GAMMAS, scale=scale)
