"""A small logistic model on what a lesion's photos scored, and on its covariates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.calibration import CalibratedLearner, sigmoid
from cutis.learn.distribution import FLATTEST_SLOPE, set_loss
from cutis.learn.learner import Samples

SLOPE_PENALTY = 20.0
"""Holds the photos' weights near their usual shares, until many lesions say otherwise."""
EFFECT_PENALTY = 10.0
BIAS_PENALTY = 0.1
INNER_FOLDS = 3


@dataclass(eq=False)
class LesionLearner(CalibratedLearner, kind="LesionLearner"):
    """Weighs what a lesion's photos scored, and its covariates, into one score per label.

    For each label k, score = Σ slopes[m, k] z[m, k] + values @ effects[:, k] + bias[k].

    A row of `X` is z, flattened, and then the covariates' values. z[m, k] is the mean log odds of
    label k over the photos of kind m or, in a distribution, their mean log probability.
    """

    shares: tuple[float, ...] = (1.0,)
    """The weight that each kind of photo starts from."""

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        X = np.asarray(X)
        self.weights_ = self._solve(X, y)
        """(kinds + values + 1, labels): the slopes, the effects and the bias."""
        scores = self.decision_function(X)
        # Covariates bring enough weights to flatter the lesions that they were fitted on.
        if X.shape[1] > len(self.shares) * y.shape[1]:
            numbers = np.unique(
                np.arange(len(y)) if groups is None else groups, return_inverse=True
            )[1]
            order = np.random.default_rng(self.random_state).permutation(numbers.max() + 1)
            folds = order[numbers] % INNER_FOLDS
            for held in (folds == fold for fold in np.unique(folds)):
                weights = self._solve(X[~held], y[~held])
                weights[-1] = self.weights_[-1]  # A fold's own bias would only add noise.
                scores[held] = self._scores(X[held], weights)
        self.calibrate(scores, y)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        return self._scores(np.asarray(X), self.weights_)

    def _scores(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        (photos, values), kinds = self._parts(X, weights.shape[1]), len(self.shares)
        return (photos * weights[:kinds]).sum(axis=1) + values @ weights[kinds:-1] + weights[-1]

    def _parts(self, X: np.ndarray, labels: int) -> tuple[np.ndarray, np.ndarray]:
        """Split rows into z, as (lesions, kinds, labels), and the values."""
        end = len(self.shares) * labels
        return X[:, :end].reshape(len(X), len(self.shares), labels), X[:, end:]

    def _solve(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        from scipy.optimize import Bounds, minimize

        (photos, values), labels = self._parts(X, y.shape[1]), y.shape[1]
        sizes = [len(self.shares), values.shape[1], 1]
        penalties = np.repeat([SLOPE_PENALTY, EFFECT_PENALTY, BIAS_PENALTY], sizes)[:, None]
        start = np.outer(np.r_[self.shares, np.zeros(sum(sizes[1:]))], np.ones(labels))
        misfit = set_loss if self.distribution else _binary_loss

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(start.shape)
            value, pull = misfit(self._scores(X, weights), y)
            slopes = np.einsum("nmk,nk->mk", photos, pull)
            gradient, moved = (
                np.vstack([slopes, values.T @ pull, pull.sum(axis=0)]),
                weights - start,
            )
            return value + (penalties * moved**2).sum() / 2, (gradient + penalties * moved).ravel()

        # A photo that looks worse may never lower the score.
        lowest = np.repeat([FLATTEST_SLOPE, -np.inf, -np.inf], np.multiply(sizes, labels))
        bounds = Bounds(lowest, np.inf)
        found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
        return found.x.reshape(start.shape)


def _binary_loss(logits: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum the log loss of the known labels, and give its gradient."""
    losses = np.logaddexp(0, logits) - y * logits
    return float(np.nansum(losses)), np.nan_to_num(sigmoid(logits) - y)
