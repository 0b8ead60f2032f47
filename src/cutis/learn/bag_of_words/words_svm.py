"""What Fornaciali et al.'s two bag-of-words pipelines share: encode, scale, tune an RBF SVM."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from cutis.errors import check_at_least
from cutis.evaluation.splits import inner_splits
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.learner import Samples, as_targets
from cutis.learn.numerics.rbf_svm import GAMMAS, RbfSvm, range_scale
from cutis.learn.numerics.svm import COSTS, MOST_IMAGES, check_grid, edge_notes
from cutis.parallel.threads import in_parallel

IMAGES_AT_ONCE = 256


@dataclass(eq=False)
class WordsSvm(CalibratedLearner):
    """Encodes each bag as one vector over visual words, and tunes an RBF SVM on the vectors.

    Inner folds keep groups whole, which the authors' search does not.
    """

    limit: ClassVar[int] = MOST_IMAGES

    codebook_size: int = 200
    sample_size: int = 1_000_000
    costs: tuple[float, ...] = COSTS
    gammas: tuple[float, ...] = GAMMAS
    inner_folds: int = 5

    def learn_words(self, X: Samples) -> None:
        """Set `words_` from the training bags. A subclass writes this and `encode`."""
        self.words_: np.ndarray
        raise NotImplementedError

    def encode(self, bag: Any) -> np.ndarray:
        """Describe a bag as one vector."""
        raise NotImplementedError

    def check(self) -> None:
        super().check()
        check_at_least(2, inner_folds=self.inner_folds)
        check_at_least(1, codebook_size=self.codebook_size, sample_size=self.sample_size)
        check_grid("costs", self.costs)
        check_grid("gammas", self.gammas)

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.check()
        y = as_targets(y)
        splits = inner_splits(y, groups, self.inner_folds, self.random_state)
        self.learn_words(X)
        vectors = self._encode_rows(X, range(len(X)))
        self.svm_, held_out = RbfSvm.fit(
            vectors, y, splits, self.costs, self.gammas, scale=range_scale(vectors)
        )
        self.calibrate(held_out, y)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        rows = range(len(X))
        scores = np.empty((len(X), len(self.svm_.intercept)))
        for start in rows[::IMAGES_AT_ONCE]:
            block = slice(start, start + IMAGES_AT_ONCE)
            scores[block] = self.svm_(self._encode_rows(X, rows[block]))
        return scores

    def notes(self) -> list[str]:
        searched = self.svm_.dual.any(axis=0)
        notes = edge_notes("costs", self.svm_.cost[searched], self.costs)
        notes += edge_notes("gammas", self.svm_.gamma[searched], self.gammas)
        if len(self.words_) < self.codebook_size:
            notes.append(
                f"The codebook has {len(self.words_)} words, not {self.codebook_size}: "
                f"the sample held no more distinct descriptors."
            )
        return notes

    def _encode_rows(self, X: Samples, rows: range) -> np.ndarray:
        return np.array(list(in_parallel(lambda row: self.encode(X[row]), rows)))
