"""What the annotation learners share: checked bags in, calibrated terms and evidence out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from cutis.errors import CutisError
from cutis.evaluation.splits import Split, inner_splits
from cutis.learn.calibration import Calibration, sigmoid
from cutis.learn.learner import Learner, Samples, as_terms
from cutis.parallel.threads import one_blas_thread

INNER_FOLDS = 3


class BagModel(Protocol):
    """A fitted rule that looks at one bag, (instances, features), at a time."""

    def scores(self, bag: np.ndarray) -> np.ndarray:
        """The bag's decision value for each label."""

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """How strongly each instance speaks for each label, as (instances, labels)."""


@dataclass(frozen=True, eq=False)
class CheckedBags(Sequence):
    """Bags as arrays, each checked when it is read, so that a lazy source stays lazy."""

    source: Samples
    features: int

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        bag = np.asarray(self.source[index])
        if bag.ndim != 2 or not bag.size or bag.shape[1] != self.features:
            raise CutisError(
                f"bag {index + 1} has shape {bag.shape}. Give each bag as one or more instances "
                f"by the {self.features} features of the first training bag."
            )
        if bag.dtype.kind not in "biuf" or not np.isfinite(bag).all():
            raise CutisError(
                f"bag {index + 1} has a missing, infinite or non-numeric value. "
                "Fill it in or drop the bag."
            )
        return bag


@dataclass(eq=False)
class BagLearner(Learner):
    """A learner on bags. A subclass writes `_fit`."""

    random_state: int = 0

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[BagModel, np.ndarray | None]:
        """Fit a model, and give its held-out (bags, labels) scores; None if it gives log odds."""
        raise NotImplementedError

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.check()
        groups = np.arange(len(X)) if groups is None else np.asarray(groups)
        if not len(X) == len(y) == len(groups) or len(X) < 2:
            raise CutisError(
                f"there are {len(X)} bags, {len(y)} rows of labels and {len(groups)} group ids. "
                "Give the same number of each, and at least two."
            )
        y = as_terms(y)
        self.n_features_in_ = np.atleast_1d(X[0]).shape[-1]
        self.n_labels_ = y.shape[1]
        # These fits are thousands of small products, at each of which BLAS threads would wait
        # for one another: on a busy machine, that is over ten times slower than one thread.
        with one_blas_thread:
            self.model_, held_out = self._fit(self._bags(X), y, groups)
        self.calibration_ = None if held_out is None else Calibration.fit(held_out, y)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        """Uncalibrated scores, as (bags, labels)."""
        scores = [self.model_.scores(bag) for bag in self._bags(X)]
        return np.array(scores, dtype=float).reshape(len(X), self.n_labels_)

    def predict_proba(self, X: Samples) -> np.ndarray:
        return (self.calibration_ or sigmoid)(self.decision_function(X))

    def explain(self, X: Samples) -> list[np.ndarray]:
        return [self.model_.evidence(bag) for bag in self._bags(X)]

    def _bags(self, X: Samples) -> CheckedBags:
        return CheckedBags(X, self.n_features_in_)

    def _splits(self, y: np.ndarray, groups: np.ndarray) -> list[Split]:
        return inner_splits(y, groups, INNER_FOLDS, self.random_state)
