"""From held-out scores to probabilities and a threshold for a chosen sensitivity."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from cutis.errors import CutisError
from cutis.learn.distribution import FLATTEST_SLOPE, SoftmaxCalibration, class_shares, without_gaps
from cutis.learn.learner import Learner, Samples
from cutis.storage.archive import Stored

SENSITIVITY = 0.95
FEWEST_POSITIVES = 20


def sigmoid(logits: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # A NaN stays one.
        return np.exp(-np.logaddexp(0, -logits))


@dataclass(frozen=True, eq=False)
class Calibration(Stored, kind="Calibration"):
    """Turns scores into probabilities, and holds each label's threshold.

    p = sigmoid(slope * score + intercept). Each array has one entry per label.
    """

    slope: np.ndarray
    intercept: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, sensitivity: float = SENSITIVITY) -> Self:
        """Calibrate on held-out `scores` and `y`, both (images, labels), passing over any NaN."""
        check_sensitivity(sensitivity)
        fitted = []
        for score, truth in zip(np.asarray(scores, dtype=float).T, y.T, strict=True):
            known = ~np.isnan(score) & ~np.isnan(truth)
            score, positive = score[known], truth[known] == 1
            slope, intercept = platt(score, positive)
            probabilities = sigmoid(slope * score[positive] + intercept)
            fitted.append((slope, intercept, threshold_for(probabilities, sensitivity)))
        return cls(*np.array(fitted).T)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * scores + self.intercept)


@dataclass(eq=False)
class CalibratedLearner(Learner):
    """A screening learner: `fit` sets `calibration_` from out-of-fold decision values."""

    learns_distribution: ClassVar[bool] = True

    sensitivity: float = SENSITIVITY
    random_state: int = 0

    def check(self) -> None:
        check_sensitivity(self.sensitivity)

    def calibrate(self, held_out_scores: np.ndarray, y: np.ndarray) -> None:
        """Set the probabilities and thresholds."""
        self.calibration_: Calibration | SoftmaxCalibration
        if self.distribution:
            held_out_scores = without_gaps(held_out_scores)
            self._calibrate_classes(held_out_scores, y)
        else:
            self.calibration_ = Calibration.fit(held_out_scores, y, self.sensitivity)
        self.hold_out(held_out_scores)

    def hold_out(self, scores: np.ndarray) -> None:
        """Take the cases with these decision values as those of `held_out`."""
        self._held_out = self.calibration_(scores)

    def _calibrate_classes(self, scores: np.ndarray, y: np.ndarray) -> None:
        """Fit one distribution, and one threshold for the sum of its referable classes."""
        assert self.distribution
        self.calibration_ = SoftmaxCalibration.fit(scores, y)
        scored = ~np.isnan(scores).any(axis=1)
        self.distribution = replace(self.distribution, shares=class_shares(y[scored]))
        if self.distribution.referable is not None:
            sums = self.distribution.referable_sum(self.calibration_(scores))
            positive = scored & (self.distribution.referable_truth(y) == 1)
            self.calibration_.thresholds[:] = threshold_for(sums[positive], self.sensitivity)

    def shift_odds(self, shifts: np.ndarray) -> None:
        """Add to the log odds that meet each threshold, and to it, as for another prevalence."""
        own, factors = self.calibration_, np.exp(shifts)

        def shifted(p: np.ndarray) -> np.ndarray:
            return p * factors / (p * factors + 1 - p)

        if isinstance(own, Calibration):
            self.calibration_ = Calibration(
                own.slope, own.intercept + shifts, shifted(own.thresholds)
            )
            self._held_out = shifted(self._held_out)
            return
        assert self.distribution
        assert self.distribution.referable is not None
        bias = np.where(self.distribution.referable, shifts, 0)
        self.calibration_ = SoftmaxCalibration(
            own.weights, own.bias + bias, shifted(own.thresholds)
        )
        self._held_out = self._held_out * np.exp(bias) / (self._held_out @ np.exp(bias))[:, None]
        shares = self.distribution.shares * np.exp(bias)
        self.distribution = replace(self.distribution, shares=shares / shares.sum())

    @property
    def held_out(self) -> np.ndarray:
        """The training images' out-of-fold probabilities, or NaN. They are never saved."""
        return self._held_out

    def decision_function(self, X: Samples) -> np.ndarray:
        """Uncalibrated scores, as (images, labels)."""
        raise NotImplementedError

    def predict_proba(self, X: Samples) -> np.ndarray:
        return self.calibration_(self.decision_function(X))

    @property
    def thresholds(self) -> np.ndarray:
        return self.calibration_.thresholds


def check_sensitivity(sensitivity: float) -> None:
    if not 0 < sensitivity <= 1:
        raise CutisError(f"sensitivity {sensitivity:g} is not a fraction such as 0.95.")


def fit_logistic(
    design: np.ndarray,
    y: np.ndarray,
    penalties: np.ndarray,
    offset: np.ndarray | float = 0.0,
    bounds: list | None = None,
) -> np.ndarray:
    """Fit w in y ≈ sigmoid(offset + design @ w), with a ridge penalty on each weight."""
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offset + design @ weights
        value = (np.logaddexp(0, logits) - y * logits).sum() + penalties @ weights**2 / 2
        return value, (sigmoid(logits) - y) @ design + penalties * weights

    return minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", bounds=bounds).x


def platt(scores: np.ndarray, positive: np.ndarray) -> tuple[float, float]:
    """Slope and intercept of Platt's logistic fit, whose softened targets keep both finite."""
    if not len(scores):
        return FLATTEST_SLOPE, 0.0
    positives, negatives = positive.sum(), (~positive).sum()
    target = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = scores.mean(), scores.std()
    spread = spread if spread > 1e-12 else 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    bounds = [(FLATTEST_SLOPE, None), (None, None)]
    slope, intercept = fit_logistic(design, target, np.zeros(2), bounds=bounds)
    return slope / spread, intercept - slope * centre / spread


def threshold_for(
    positive_scores: np.ndarray,
    sensitivity: float,
    confidence: float | None = None,
    cases: int | None = None,
) -> float:
    """The highest threshold that keeps this sensitivity: on average, or with some confidence.

    A new positive falls below the k-th lowest of n with probability k / (n + 1); that threshold
    keeps the sensitivity if at least k of the n lie in the share that may be missed. `cases` is
    n where the scores are not independent. With too few for any k, the lowest is the best there is.
    """
    if not len(positive_scores):
        return 0.5
    n = cases or len(positive_scores)
    k = threshold_rank(n, sensitivity, confidence)
    return float(np.sort(positive_scores)[(k - 1) * len(positive_scores) // n])


def threshold_rank(n: int, sensitivity: float, confidence: float | None) -> int:
    """Give the k of `threshold_for`: which of n positives, counted from the lowest, sets it."""
    if confidence is None:
        return max(int((1 - sensitivity) * (n + 1) + 1e-9), 1)
    from scipy.stats import binom

    return max(int((binom.sf(np.arange(n), n, 1 - sensitivity) >= confidence).sum()), 1)


def cases_needed(sensitivity: float, confidence: float) -> int:
    """The fewest positives whose lowest score keeps the sensitivity with this confidence."""
    if sensitivity == 1:
        raise CutisError("no sample can assure a sensitivity of 100%. Ask for less, such as 0.95.")
    return max(math.ceil(math.log(1 - confidence) / math.log(sensitivity)), FEWEST_POSITIVES)
