"""Tipping's relevance vector machine (2001), weighing learners' logits across all terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.calibration import sigmoid
from cutis.learn.sparse_miml.anchor import INTERCEPT_VARIANCE
from cutis.storage.archive import Stored

PRUNE_ABOVE = 1e9
LEAST_DETERMINED = 0.01
"""The share of a surviving weight that the data, not its prior, must determine."""
SETTLED = 1e-3
ROUNDS = 200
ROUNDS_PER_FIT = 20
"""Updates of α between logistic fits. They reuse the last fit's quadratic expansion, which
leaves the fixed points as they are and spares passes over the data."""
LOGITS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Relevance(Stored, kind="Relevance"):
    """The learners that are kept, and the weights that combine them.

    log odds of term t = Σ_q weights[q] logit[t, kept[q]] + intercepts[t]

    Zhang et al.'s equation 8 divides the weights by their sum. That is left out: the sum can be
    near zero, and rescaling undoes the calibration.
    """

    kept: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, logits: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """Weigh and prune learners by held-out (bags, terms, learners) `logits` and the truth `y`.

        Weight q has the prior N(0, 1/α_q), and α_q ← (1 - α_q Σ_qq) / w_q². Each group counts
        once in the likelihood: a patient's images are not independent evidence for a learner.
        """
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        shares = 1 / sizes[group]
        _, terms, learners = logits.shape
        kept, alpha = np.arange(learners), np.full(learners, float(learners))
        weights = np.append(np.full(learners, 1 / learners), np.zeros(terms))
        for _ in range(ROUNDS // ROUNDS_PER_FIT):
            weights, curvature = _penalised_fit(logits, y, shares, alpha, weights)
            alive, updated, weights = _update_precisions(curvature, alpha, weights)
            settled = len(alive) == len(kept) and np.all(np.abs(np.log(updated / alpha)) < SETTLED)
            kept, alpha, logits = kept[alive], updated, logits.take(alive, axis=2)
            if settled:
                break
        weights, curvature = _penalised_fit(logits, y, shares, alpha, weights)
        # Near-twin learners fade too slowly to reach the pruning bound; they are no survivors.
        covariance = np.linalg.inv(curvature + np.diag(_with_intercepts(alpha, len(weights))))
        alive = 1 - alpha * covariance.diagonal()[:-terms] > LEAST_DETERMINED
        kept, start = kept[alive], np.append(weights[:-terms][alive], weights[-terms:])
        weights, _ = _penalised_fit(logits[..., alive], y, shares, alpha[alive], start)
        return cls(kept, weights[:-terms], weights[-terms:])

    def __call__(self, kept_logits: np.ndarray) -> np.ndarray:
        return kept_logits @ self.weights + self.intercepts


def _with_intercepts(alpha: np.ndarray, size: int) -> np.ndarray:
    return np.append(alpha, np.full(size - len(alpha), 1 / INTERCEPT_VARIANCE))


def _penalised_fit(
    logits: np.ndarray, y: np.ndarray, shares: np.ndarray, alpha: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Damped Newton steps to the mode of [learner weights, intercepts], and XᵀBX there."""
    precision = _with_intercepts(alpha, len(weights))
    counted, y = shares[:, None] * ~np.isnan(y), np.nan_to_num(y)

    def cost(odds: np.ndarray, w: np.ndarray) -> float:
        return np.vdot(counted, np.logaddexp(0, odds) - y * odds) + precision @ w**2 / 2

    odds = _log_odds(logits, weights)
    for _ in range(50):
        p = sigmoid(odds)
        gradient, curvature = _expansion(logits, counted * (y - p), counted * p * (1 - p))
        gradient -= precision * weights
        step = np.linalg.solve(curvature + np.diag(precision), gradient)
        if step @ gradient < 1e-2:
            return weights + step, curvature
        before, change = cost(odds, weights), _log_odds(logits, step)
        while cost(odds + change, weights + step) > before:
            step, change = step / 2, change / 2
        odds, weights = odds + change, weights + step
    return weights, curvature


def _log_odds(logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Combine logits into (bags, terms), by [learner weights, intercepts]."""
    count = logits.shape[2]
    sums = [np.tensordot(block, weights[:count], 1) for _, block in _widened(logits)]
    return np.concatenate(sums) + weights[count:]


def _expansion(
    logits: np.ndarray, errors: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Xᵀ errors and XᵀBX, where X is the logits beside an indicator of each term."""
    _, terms, count = logits.shape
    slope, cross, square = np.zeros(count), np.zeros((terms, count)), np.zeros((count, count))
    for rows, block in _widened(logits):
        slope += np.tensordot(errors[rows], block, 2)
        cross += np.einsum("jtq,jt->tq", block, variance[rows])
        block *= np.sqrt(variance[rows, :, None])
        weighted = block.reshape(len(block) * terms, count)
        square += weighted.T @ weighted
    curvature = np.block([[square, cross.T], [cross, np.diag(variance.sum(axis=0))]])
    return np.append(slope, errors.sum(axis=0)), curvature


def _widened(logits: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Copies of a few bags in double precision, which near-twin learners need."""
    bags = LOGITS_AT_ONCE // max(logits[0].size, 1) + 1
    for start in range(0, len(logits), bags):
        rows = slice(start, start + bags)
        yield rows, logits[rows].astype(float, order="C")


def _update_precisions(
    curvature: np.ndarray, alpha: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Update α under a fixed quadratic likelihood: the living learners, their α, the weights."""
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
