"""Logistic regression through a soft maximum over instances, for many columns at once."""

from dataclasses import dataclass

import numpy as np

from cutis.learn.calibration import sigmoid
from cutis.learn.spool import Batch, Spool
from cutis.workers import in_parallel

CURVATURE = 0.12
"""A typical p(1 - p) along the way, for the preconditioner."""


def soft_maximum(
    evidence: np.ndarray, starts: np.ndarray, sharpness: float
) -> tuple[np.ndarray, np.ndarray]:
    """log(mean(exp(r e))) / r over each run of (columns, instances), and its derivative in e.

    It is the mean as r falls to zero, and the maximum as r grows.
    """
    sizes = np.diff(starts, append=evidence.shape[1])
    peaks = np.maximum.reduceat(evidence, starts, axis=1)
    shares = np.exp(sharpness * (evidence - peaks.repeat(sizes, axis=1)))
    totals = np.add.reduceat(shares, starts, axis=1)
    shares /= totals.repeat(sizes, axis=1)
    return peaks + np.log(totals / sizes) / sharpness, shares


@dataclass(frozen=True, eq=False)
class PooledLogistic:
    """Σ_bags weight * cross-entropy(y, soft_maximum(w·z) + b) + wᵀ penalty w / 2, per column.

    A column is one term in one fold, so that a pass over the disk serves them all.
    """

    bags: Spool
    y: np.ndarray
    weight: np.ndarray
    """(columns, bags), like `y`. Zero hides a bag from a column."""
    penalty: np.ndarray
    sharpness: float

    def solve(self, passes: int) -> np.ndarray:
        """(columns, features + 1), the intercept last. L-BFGS, whitened by the bags' means."""
        from scipy.optimize import minimize

        root = self._inverse_root()

        def whitened(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss(flat.reshape(len(self.y), -1) @ root.T)
            return value, (gradient @ root).ravel()

        start, limits = np.zeros(len(self.y) * len(root)), {"maxiter": passes, "ftol": 1e-5}
        found = minimize(whitened, start, jac=True, method="L-BFGS-B", options=limits)
        return found.x.reshape(len(self.y), -1) @ root.T

    def loss(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = parameters[:, :-1].astype(np.float32), parameters[:, -1:]

        def of_batch(item: tuple[Batch, np.ndarray]) -> tuple[float, np.ndarray]:
            batch, instances = item
            pooled, shares = soft_maximum(weights @ instances.T, batch.bag_starts, self.sharpness)
            logits, y, weight = (
                pooled + intercepts,
                self.y[:, batch.rows],
                self.weight[:, batch.rows],
            )
            errors = (weight * (sigmoid(logits) - y)).astype(np.float32)
            shares *= errors.repeat(np.diff(batch.bag_starts, append=len(instances)), axis=1)
            value = (weight * (np.logaddexp(0, logits) - y * logits)).sum()
            return value, np.column_stack([shares @ instances, errors.sum(axis=1)])

        gradient = np.pad(parameters[:, :-1] @ self.penalty, ((0, 0), (0, 1)))
        total = (gradient * parameters).sum() / 2
        for value, slope in in_parallel(of_batch, self.bags):
            total += value
            gradient += slope
        return total, gradient

    def _inverse_root(self) -> np.ndarray:
        hessian = np.pad(self.penalty, (0, 1)).astype(float)
        for batch, instances in self.bags:
            means = [bag.mean(axis=0) for bag in np.split(instances, batch.bag_starts[1:])]
            design = np.column_stack([means, np.ones(len(means))])
            hessian += CURVATURE * design.T @ design
        values, vectors = np.linalg.eigh(hessian)
        return vectors / np.sqrt(values)
