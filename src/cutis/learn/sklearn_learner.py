"""A user's own classifier or learner, calibrated as those of cutis are."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cutis.data.bags import Subset
from cutis.evaluation.splits import inner_splits
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.learner import Learner, Samples, as_targets, has_both

INNER_FOLDS = 5
LEAST_PROBABILITY = 1e-3
"""A forest's votes reach 0 and 1, which have no log odds."""


@dataclass(eq=False)
class Classifier(CalibratedLearner):
    """A fresh copy of `estimator` per label, calibrated on grouped out-of-fold scores.

    It is given a row per image: a vector as it is, a bag as its instances' mean and maximum.
    """

    estimator: Any = None
    refers: bool = True
    """Whether thresholds aim at the sensitivity, as in screening, rather than lie at 0.5."""

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        rows, y = _rows(X), as_targets(y)
        held_out = np.full(y.shape, np.nan)
        for train, test in inner_splits(y, groups, INNER_FOLDS, self.random_state):
            held_out[test] = self._scores(self._fitted(rows, y, train), rows[test])
        self.calibrate(held_out, y)
        self._estimators = self._fitted(rows, y, np.arange(len(y)))
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        return np.nan_to_num(self._scores(self._estimators, _rows(X)))

    @property
    def thresholds(self) -> np.ndarray:
        return super().thresholds if self.refers else np.full(len(self._estimators), 0.5)

    def _fitted(self, rows: np.ndarray, y: np.ndarray, train: np.ndarray) -> list[Any]:
        """Fit an estimator per label on the `train` rows; None where a class is lacking."""
        fitted = []
        for truth in y.T:
            known = train[~np.isnan(truth[train])]
            estimator = self._fresh() if has_both(truth[known]) else None
            if estimator is not None:
                estimator.fit(rows[known], truth[known].astype(int))
            fitted.append(estimator)
        return fitted

    def _fresh(self) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        for name, value in getattr(estimator, "get_params", dict)().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: self.random_state})
        return estimator

    def _scores(self, estimators: list[Any], rows: np.ndarray) -> np.ndarray:
        def score(estimator: Any) -> np.ndarray:
            if estimator is None:
                return np.full(len(rows), np.nan)
            if hasattr(estimator, "decision_function"):
                return estimator.decision_function(rows)
            p = estimator.predict_proba(rows)[:, 1]
            return _log_odds(p) if self.distribution else p

        return np.column_stack([score(estimator) for estimator in estimators])


@dataclass(eq=False)
class OneDistribution(CalibratedLearner):
    """Makes one distribution of a learner's independent probabilities, on inner grouped folds."""

    learner: Any = None

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        groups = np.arange(len(y)) if groups is None else groups
        held_out = np.full(y.shape, np.nan)
        for train, test in inner_splits(y, groups, INNER_FOLDS, self.random_state):
            fitted = deepcopy(self.learner).fit(Subset(X, train), y[train], groups[train])
            held_out[test] = _log_odds(fitted.predict_proba(Subset(X, test)))
        self.calibrate(held_out, y)
        self._fitted: Learner = deepcopy(self.learner).fit(X, y, groups)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        return _log_odds(self._fitted.predict_proba(X))


def _rows(X: Samples) -> np.ndarray:
    def row(features: np.ndarray) -> np.ndarray:
        return np.r_[features.mean(0), features.max(0)] if features.ndim == 2 else features

    return np.array([row(np.asarray(X[k])) for k in range(len(X))])


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + LEAST_PROBABILITY) - np.log(1 - probabilities + LEAST_PROBABILITY)
