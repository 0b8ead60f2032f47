"""Bag of features (Caicedo et al. 2009): visual-word histograms and an SVM for each term."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numba import njit

from cutis.errors import check_at_least
from cutis.learn.bags.learner import BagLearner, CheckedBags
from cutis.learn.numerics.codebook import (
    kmeans,
    nearest_centres,
    sample_descriptors,
    word_histogram,
)
from cutis.learn.numerics.scaling import Scaling
from cutis.learn.numerics.svm import MOST_IMAGES, check_grid, tune_svm
from cutis.parallel.threads import in_parallel
from cutis.storage.archive import Stored

CODEBOOK_ITERATIONS = 20


@dataclass(frozen=True, eq=False)
class IntersectionSvm(Stored, kind="IntersectionSvm"):
    """SVMs with the intersection kernel on a bag's histogram of words.

    f(h) = Σ_s dual[s] Σ_word min(h[word], support[s, word]) + intercept, for h summing to 1.
    """

    scaling: Scaling
    words: np.ndarray
    support: np.ndarray
    dual: np.ndarray
    intercept: np.ndarray

    def scores(self, bag: np.ndarray) -> np.ndarray:
        histogram = word_histogram(self.scaling(bag), self.words) / len(bag)
        return intersections(histogram, self.support) @ self.dual + self.intercept

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """Share each word's term of f among its instances. The rows sum to f - intercept."""
        word = nearest_centres(self.scaling(bag), self.words)[0][:, 0]
        counts = np.bincount(word, minlength=len(self.words))
        contributions = np.minimum(counts / len(bag), self.support).T @ self.dual
        return contributions[word] / counts[word, None]


@dataclass(eq=False)
class BagOfFeatures(BagLearner, kind="BagOfFeatures"):
    """Learns a codebook, then an SVM per term on each bag's histogram of words.

    Reads each bag twice, for the codebook's sample and for its histogram, and keeps none.
    """

    limit: ClassVar[int] = MOST_IMAGES

    codebook_size: int = 500
    sample_size: int = 25_000
    costs: tuple[float, ...] = (0.25, 1.0, 4.0, 16.0, 64.0)

    def check(self) -> None:
        check_at_least(1, codebook_size=self.codebook_size, sample_size=self.sample_size)
        check_grid("costs", self.costs)

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[IntersectionSvm, np.ndarray]:
        splits = self._splits(y, groups)
        sample = sample_descriptors(bags, self.sample_size, self.random_state)
        scaling = Scaling.fit(sample)
        words = kmeans(scaling(sample), self.codebook_size, self.random_state, CODEBOOK_ITERATIONS)

        counts = np.array(list(in_parallel(lambda bag: word_histogram(scaling(bag), words), bags)))
        histograms = counts / counts.sum(axis=1, keepdims=True)
        kernel = np.array([intersections(histogram, histograms) for histogram in histograms])
        svm = tune_svm([lambda: kernel], y, splits, self.costs)
        used = svm.dual.any(axis=1)
        model = IntersectionSvm(scaling, words, histograms[used], svm.dual[used], svm.intercept)
        return model, svm.held_out


@njit(cache=True, nogil=True, fastmath=True)
def intersections(histogram: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The overlap Σ_word min(histogram, other) with each of the other histograms."""
    overlaps = np.empty(len(others), np.float32)
    for row, other in enumerate(others):
        total = np.float32(0)
        for word in range(len(other)):
            total += min(histogram[word], other[word])
        overlaps[row] = total
    return overlaps
