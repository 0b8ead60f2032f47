"""Tipping's relevance vector machine (2001), weighing learners' logits across all terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.bag_gp import INTERCEPT_VARIANCE, log_loss
from cutis.learn.calibration import sigmoid
from cutis.stored import Stored

PRUNE_ABOVE = 1e9
LEAST_DETERMINED = 0.01
"""The share of a surviving weight that the data, not its prior, must determine."""
SETTLED = 1e-3
ROUNDS = 200
ROUNDS_PER_FIT = 20
"""Updates of α between logistic fits. They reuse the last fit's quadratic expansion, which
leaves the fixed points as they are and spares passes over the data."""


@dataclass(frozen=True, eq=False)
class Relevance(Stored):
    """log odds of term t = Σ_q weights[q] logit[t, kept[q]] + intercepts[t]

    Zhang et al.'s equation 8 divides the weights by their sum. That is left out: the sum can be
    near zero, and rescaling undoes the calibration.
    """

    kept: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, logits: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """`logits` is (bags, terms, learners), held out; `y` is (bags, terms).

        Weight q has the prior N(0, 1/α_q), and α_q ← (1 - α_q Σ_qq) / w_q². Each group counts
        once in the likelihood: a patient's images are not independent evidence for a learner.
        """
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        shares = 1 / sizes[group]
        _, terms, learners = logits.shape
        kept, alpha = np.arange(learners), np.full(learners, float(learners))
        weights = np.zeros(learners + terms)
        for _ in range(ROUNDS // ROUNDS_PER_FIT):
            weights, curvature = _penalised_fit(logits[..., kept], y, shares, alpha, weights)
            alive, updated, weights = _update_precisions(curvature, alpha, weights)
            settled = len(alive) == len(kept) and np.all(np.abs(np.log(updated / alpha)) < SETTLED)
            kept, alpha = kept[alive], updated
            if settled:
                break
        weights, curvature = _penalised_fit(logits[..., kept], y, shares, alpha, weights)
        # Near-twin learners fade too slowly to reach the pruning bound; they are no survivors.
        covariance = np.linalg.inv(curvature + np.diag(_with_intercepts(alpha, len(weights))))
        alive = 1 - alpha * covariance.diagonal()[:-terms] > LEAST_DETERMINED
        kept, start = kept[alive], np.append(weights[:-terms][alive], weights[-terms:])
        weights, _ = _penalised_fit(logits[..., kept], y, shares, alpha[alive], start)
        return cls(kept, weights[:-terms], weights[-terms:])

    def __call__(self, kept_logits: np.ndarray) -> np.ndarray:
        return kept_logits @ self.weights + self.intercepts


def _with_intercepts(alpha: np.ndarray, size: int) -> np.ndarray:
    return np.append(alpha, np.full(size - len(alpha), 1 / INTERCEPT_VARIANCE))


def _penalised_fit(
    logits: np.ndarray, y: np.ndarray, shares: np.ndarray, alpha: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Damped Newton steps to the mode of [learner weights, intercepts], and XᵀBX there."""
    logits, count = np.ascontiguousarray(logits, dtype=float), len(alpha)
    precision, rows = _with_intercepts(alpha, len(weights)), logits.reshape(y.size, count)
    counted = shares[:, None] * ~np.isnan(y)

    def log_odds(w: np.ndarray) -> np.ndarray:
        return (rows @ w[:count]).reshape(y.shape) + w[count:]

    def cost(w: np.ndarray) -> float:
        return log_loss(log_odds(w).T, y.T) @ shares + precision @ w**2 / 2

    for _ in range(50):
        p = sigmoid(log_odds(weights))
        errors, variance = counted * np.nan_to_num(y - p), counted * p * (1 - p)
        gradient = np.append(errors.ravel() @ rows, errors.sum(axis=0)) - precision * weights
        weighted = rows * np.sqrt(variance).reshape(-1, 1)
        cross = np.einsum("jtq,jt->tq", logits, variance)
        curvature = np.block([[weighted.T @ weighted, cross.T], [cross, np.diag(variance.sum(0))]])
        step = np.linalg.solve(curvature + np.diag(precision), gradient)
        if step @ gradient < 1e-2:
            return weights + step, curvature
        before = cost(weights)
        while cost(weights + step) > before:
            step /= 2
        weights = weights + step
    return weights, curvature


def _update_precisions(
    curvature: np.ndarray, alpha: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The learners still alive, their α, and the weights, under a fixed quadratic likelihood."""
    alive, learners = np.arange(len(weights)), len(alpha)
    target = curvature @ weights + _with_intercepts(alpha, len(weights)) * weights
    for _ in range(ROUNDS_PER_FIT):
        precision = np.diag(_with_intercepts(alpha, len(alive)))
        covariance = np.linalg.inv(curvature[np.ix_(alive, alive)] + precision)
        weights = covariance @ target[alive]
        determined = 1 - alpha * covariance.diagonal()[: len(alpha)]
        squares = weights[: len(alpha)] ** 2
        stays = (determined > 1e-12) & (determined < PRUNE_ABOVE * squares)
        alpha = determined[stays] / squares[stays]
        stays = np.append(stays, np.ones(len(alive) - len(stays), bool))
        alive, weights = alive[stays], weights[stays]
    return alive[alive < learners], alpha, weights
