"""How far probabilities can be taken at their word: the calibration slope and intercept."""

from math import sqrt

import numpy as np
from scipy.special import expit, logit

from cutis.evaluation.intervals import Estimate, student
from cutis.evaluation.metrics import are_probabilities

SUREST = 1e-6
"""A probability of 0 or 1 has no log odds, so none is taken to lie nearer to them than this."""
MOST_STEPS = 200


def calibration_line(
    truth: np.ndarray, p: np.ndarray, groups: np.ndarray
) -> tuple[Estimate, Estimate]:
    """Give the slope and the intercept, which are ideally 1 and 0.

    The slope is b in logit P(truth) = a + b logit(p). The intercept is a with b held at 1, which
    is also called calibration in the large. Intervals come from the sandwich estimator over
    groups, as a thousand refits would take longer than all other figures together.
    """
    rarer = min(len(np.unique(groups[truth == value])) for value in (0, 1))
    if rarer < 2 or not are_probabilities(p):
        return Estimate(), Estimate()
    log_odds, ones = logit(np.clip(p, SUREST, 1 - SUREST)), np.ones(len(p))

    def last_coefficient(columns: list[np.ndarray], offset: np.ndarray) -> Estimate:
        design = np.column_stack(columns)
        weights = _logistic_regression(design, truth, offset)
        fitted = expit(design @ weights + offset)
        reach = student(rarer) * _grouped_error(design, truth, fitted, groups)
        value = float(weights[-1])
        return Estimate(value, value - reach, value + reach)

    intercept = last_coefficient([ones], log_odds)
    positives, negatives = log_odds[truth == 1], log_odds[truth == 0]
    if positives.min() >= negatives.max() or negatives.min() >= positives.max():
        return Estimate(), intercept  # Unless the classes overlap, no finite slope fits best.
    return last_coefficient([ones, log_odds], 0 * ones), intercept


def _logistic_regression(design: np.ndarray, truth: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Maximise the likelihood by Newton's method, halving any step that lowers it."""

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, (1 - 2 * truth) * (design @ weights + offset)).sum()

    weights = np.zeros(design.shape[1])
    for _ in range(MOST_STEPS):
        fitted, before = expit(design @ weights + offset), loss(weights)
        step = np.linalg.pinv(_information(design, fitted)) @ design.T @ (truth - fitted)
        while loss(weights + step) > before:
            step /= 2
        weights += step
        if abs(step).max() < 1e-8:
            break
    return weights


def _information(design: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    return design.T * (fitted * (1 - fitted)) @ design


def _grouped_error(
    design: np.ndarray, truth: np.ndarray, fitted: np.ndarray, groups: np.ndarray
) -> float:
    """Give the last coefficient's standard error, with each group as one observation."""
    pulls = (truth - fitted) * (design @ np.linalg.pinv(_information(design, fitted))[-1])
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], pulls)
    (cases, coefficients), count = design.shape, len(by_group)
    small_sample = count / (count - 1) * (cases - 1) / (cases - coefficients)
    return sqrt(small_sample * (by_group**2).sum())
