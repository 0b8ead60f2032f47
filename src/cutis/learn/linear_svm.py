"""The classifier of Fornaciali et al.'s deep transfer: LIBLINEAR's default SVM, C tuned by AUC."""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Self

import numpy as np

from cutis.errors import check_at_least
from cutis.evaluation.splits import Split, inner_splits
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.learner import Samples, as_targets, has_both
from cutis.learn.numerics.svm import best_candidate, check_grid, edge_notes
from cutis.parallel.threads import within_memory

BYTES_PER_VALUE = 28
"""What fitting one SVM holds at most: its rows, their double precision, and LIBLINEAR's copy."""


@dataclass(eq=False)
class LinearSvm(CalibratedLearner, kind="LinearSvm"):
    """A linear SVM per label, with no intercept and no class weights.

    C has the best pooled out-of-fold AUC; ties go to the smaller.
    """

    takes_vectors: ClassVar[bool] = True

    costs: tuple[float, ...] = tuple(10.0**power for power in range(-4, 4))
    inner_folds: int = 5

    def check(self) -> None:
        super().check()
        check_grid("costs", self.costs)
        check_at_least(2, inner_folds=self.inner_folds)

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.check()
        vectors, y = np.fromiter(X, (np.float32, len(X[0])), len(X)), as_targets(y)
        splits = inner_splits(y, groups, self.inner_folds, self.random_state)
        tuned = [self._tune(vectors, truth, splits) for truth in y.T]
        self.weights_, self.cost_, held_out = (np.array(p).T for p in zip(*tuned, strict=True))
        self.calibrate(held_out, y)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        scores = [vector @ self.weights_ for vector in X]
        return np.reshape(scores, (len(X), self.weights_.shape[1]))

    def notes(self) -> list[str]:
        return edge_notes("costs", self.cost_[self.weights_.any(axis=0)], self.costs)

    def _tune(
        self, vectors: np.ndarray, truth: np.ndarray, splits: list[Split]
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """One label's weights, C and out-of-fold decision values."""
        costs, size = sorted(self.costs), BYTES_PER_VALUE * vectors.size

        def score(job: tuple[float, Split]) -> np.ndarray:
            cost, (train, test) = job
            return vectors[test] @ _weights(vectors, truth, train, cost)

        scores = np.zeros((len(costs), len(truth)))
        found = np.concatenate(within_memory(score, product(costs, splits), size))
        scores[:, np.concatenate([test for _, test in splits])] = found.reshape(len(costs), -1)
        (best,) = best_candidate(truth, scores)
        weights = _weights(vectors, truth, np.arange(len(truth)), costs[best])
        return weights, costs[best], scores[best]


def _weights(vectors: np.ndarray, truth: np.ndarray, rows: np.ndarray, cost: float) -> np.ndarray:
    """Fit one SVM's weights on `rows`; they are zero unless both classes are present.

    The primal solver reaches the optimum of LIBLINEAR's default dual one, and draws no random
    numbers, whose generator the threads would share.
    """
    from sklearn.svm import LinearSVC

    if not has_both(truth[rows]):
        return np.zeros(vectors.shape[1])
    known = rows[~np.isnan(truth[rows])]
    svm = LinearSVC(C=cost, dual=False, fit_intercept=False, random_state=0)
    return svm.fit(vectors[known], truth[known]).coef_[0]
