"""An RBF SVM on a bag's distances to reference objects: medoid bags, or prototypes."""

from collections.abc import Sequence

import numpy as np

from cutis.evaluation.splits import Split
from cutis.learn.rbf_svm import RbfSvm

RELATIVE_GAMMAS = (0.5, 2.0)
"""Times the inverse of the mean squared distance between bags' vectors."""


def fit_distance_svm(
    distances: np.ndarray, y: np.ndarray, splits: list[Split], costs: Sequence[float]
) -> tuple[RbfSvm, np.ndarray]:
    """The SVM and its held-out decision values, for `distances` (bags, references)."""
    deviation = distances.std(axis=0, dtype=float) * np.sqrt(2 * distances.shape[1])
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-6)
    return RbfSvm.fit(distances, y, splits, costs, RELATIVE_GAMMAS, scale=scale)
