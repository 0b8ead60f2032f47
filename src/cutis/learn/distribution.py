"""Labels that are the classes of one distribution, and the calibration of their scores.

Truth `y` is (cases, classes). A case has 1 at its class or, if its truth is coarse, NaN at every
class that it may be. Elsewhere it has 0. A row of zeros is of some other class, and is not used.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.storage.archive import Stored

SHARE_ROUNDS = 50
OWN_SLOPE_PENALTY = 10.0
CROSS_PENALTY = 30.0
"""Hold each class's slope near the shared one, and its use of other classes' scores near none."""
SHARED_PENALTY = 0.1
FLATTEST_SLOPE = 1e-3
"""Per standard deviation of the scores. A slope above zero keeps their order."""


@dataclass(frozen=True, eq=False)
class Distribution(Stored, kind="Distribution"):
    """The classes among which a learner divides each case's probability."""

    names: list[str]
    shares: np.ndarray
    """(classes,) among the cases that the probabilities are calibrated to."""
    referable: np.ndarray | None = None
    """(classes,) whether each leads to referral. None in a job that refers nobody."""

    def referable_sum(self, probabilities: np.ndarray) -> np.ndarray:
        """Sum each case's probabilities of the referable classes."""
        assert self.referable is not None
        to_refer = probabilities[..., self.referable].sum(axis=-1)
        # Dividing makes it exactly 1 where every class is referable.
        return to_refer / (to_refer + probabilities[..., ~self.referable].sum(axis=-1))

    def referable_truth(self, y: np.ndarray) -> np.ndarray:
        """Give 1 where a case must be referred, 0 where not, and NaN where `y` leaves it open."""
        assert self.referable is not None
        to_refer, harmless = ((y[:, k] != 0).any(axis=1) for k in (self.referable, ~self.referable))
        return np.where(to_refer == harmless, np.nan, to_refer)


@dataclass(frozen=True, eq=False)
class SoftmaxCalibration(Stored, kind="SoftmaxCalibration"):
    """Turns a score for each class into one distribution: p = softmax(scores @ weights + bias).

    This is matrix scaling, shrunk toward one temperature for all classes, so that a class with a
    handful of cases borrows its slope from the others.
    """

    weights: np.ndarray
    """(classes, classes)"""
    bias: np.ndarray
    thresholds: np.ndarray
    """In screening, the one threshold of the referable classes' sum, repeated for each class."""

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray) -> Self:
        """Calibrate on held-out (cases, classes) `scores`, passing over rows that are all NaN."""
        from scipy.optimize import minimize

        scores = without_gaps(scores)
        taught = ~np.isnan(scores).any(axis=1) & (y != 0).any(axis=1)
        y, count = y[taught], y.shape[1]
        centre, spread = _centre_and_spread(scores[taught])
        standard = (scores[taught] - centre) / spread
        # One more case of each class, with average scores, keeps an absent class's bias finite.
        standard, y = np.vstack([standard, np.zeros((count, count))]), np.vstack([y, np.eye(count)])
        penalties = np.where(np.eye(count), OWN_SLOPE_PENALTY, CROSS_PENALTY)

        def parts(flat: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            return flat[0], flat[1 : count + 1], flat[count + 1 :].reshape(count, count)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            slope, bias, own = parts(flat)
            value, pull = set_loss(slope * standard + standard @ own + bias, y)
            value += (SHARED_PENALTY * slope**2 + (penalties * own**2).sum()) / 2
            of_slope = (pull * standard).sum() + SHARED_PENALTY * slope
            of_own = standard.T @ pull + penalties * own
            return value, np.r_[of_slope, pull.sum(axis=0), of_own.ravel()]

        start = np.r_[1.0, np.log(class_shares(y)), np.zeros(count**2)]
        bounds = [(FLATTEST_SLOPE, None)] + [(None, None)] * (len(start) - 1)
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
        slope, bias, own = parts(found.x)
        weights = (slope * np.eye(count) + own) / spread[:, None]
        return cls(weights, bias - centre @ weights, np.full(count, np.nan))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores @ self.weights + self.bias)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn each row into probabilities that sum to 1. A row with a NaN becomes all NaN."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def set_loss(logits: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum minus the log probability of each case's set of classes, and give the gradient."""
    allowed = (y != 0) | (y == 0).all(axis=1, keepdims=True)
    inside = np.where(allowed, logits, -np.inf)
    losses = np.logaddexp.reduce(logits, axis=1) - np.logaddexp.reduce(inside, axis=1)
    return float(losses.sum()), softmax(logits) - softmax(inside)


def class_shares(y: np.ndarray) -> np.ndarray:
    """Estimate each class's share of the cases. One that has no case counts as half of one.

    Coarse cases are divided among their classes by these same shares, until they settle.
    """
    sets, counts = np.unique(y != 0, axis=0, return_counts=True)
    sizes = np.ones(y.shape[1])
    for _ in range(SHARE_ROUNDS):
        sizes = np.maximum(counts @ _divided(sets, sizes), 0.5)
    return sizes / sizes.sum()


def without_gaps(scores: np.ndarray) -> np.ndarray:
    """Give a class its mean score where a row lacks it, as when an inner fold had no example."""
    missing = np.isnan(scores)
    means = np.nansum(scores, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing & ~missing.all(axis=1, keepdims=True), means, scores)


def _divided(allowed: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    weights = allowed * sizes
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def _centre_and_spread(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation. The deviation of one that never varies is infinite."""
    spread = scores.std(axis=0)
    return scores.mean(axis=0), np.where(spread > 1e-9, spread, np.inf)
