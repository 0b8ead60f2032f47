"""Any learner as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cutis.errors import CutisError
from cutis.learn.learner import Learner, Samples, checked_labels


class SklearnClassifier(ClassifierMixin, BaseEstimator):
    """Gives a learner the conventions that scorers, pipelines and searches rely on.

    `y` is one class per image, or (images, labels) of 0, 1 and NaN. Three or more classes are each
    learnt against the rest. `predict` gives the likeliest class, as scikit-learn requires; the
    thresholds that aim at a sensitivity belong to the fitted copy, `learner_`.

    Parameters:
        learner: An unfitted cutis learner. A search reaches its settings as `learner__NAME`.

    Example:
        >>> from cutis.learn.kernel_head import KernelHead
        >>> cutis.SklearnClassifier(KernelHead(ridge=1.0)).get_params()["learner__ridge"]
        1.0
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def fit(self, X: Samples, y: Any, groups: Any = None) -> Self:
        """Fit a copy of the learner. No split inside it divides one of the `groups`."""
        if y is None:
            raise CutisError("fit requires y to be passed, but the target y is None.")
        X = self._samples(X, reset=True)
        check_consistent_length(X, y, groups)
        self.multilabel_ = np.ndim(y := np.asarray(y)) == 2 and y.shape[1] > 1
        truth = self._labels(y) if self.multilabel_ else self._classes(y)
        learner = clone(self.learner)
        learner.check()
        self.learner_ = learner.fit(X, truth, None if groups is None else np.asarray(groups))
        return self

    def predict_proba(self, X: Samples) -> np.ndarray:
        """The (images, classes) probabilities, or (images, labels) after a multilabel fit."""
        check_is_fitted(self, "learner_")
        X = self._samples(X, reset=False)
        # One at a time, as a model scores them, so that not even rounding depends on the others.
        p = np.vstack([self.learner_.predict_proba([X[row]]) for row in range(len(X))])
        if self.multilabel_:
            return p
        return np.hstack([1 - p, p]) if p.shape[1] == 1 else p / p.sum(axis=1, keepdims=True)

    def predict(self, X: Samples) -> np.ndarray:
        p = self.predict_proba(X)
        return (p >= 0.5).astype(self._truth_dtype) if self.multilabel_ else self._likeliest(p)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.input_tags.two_d_array = self.learner.takes_vectors
        return tags

    def _samples(self, X: Any, reset: bool) -> Samples:
        """Validate vectors. Bags differ in size and may stream, so they pass as they are."""
        if self.learner.takes_vectors:
            return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])
        return getattr(X, "array", X)  # A pandas Series would be indexed by label.

    def _classes(self, y: np.ndarray) -> np.ndarray:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise CutisError("y has one class. Give images of at least two.")
        learnt = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        return (y[:, None] == learnt).astype(float)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        truth = checked_labels(y.astype(float))
        # A row per label, as scorers would take a flat [0, 1] for one binary label.
        self.classes_, self._truth_dtype = np.tile([0, 1], (y.shape[1], 1)), y.dtype
        return truth

    def _likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        return self.classes_[probabilities.argmax(axis=1)]
