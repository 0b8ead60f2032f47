"""The baseline of Fornaciali et al.: SkinScan's bag of wavelet words (Wadhawan et al.)."""

from dataclasses import dataclass

import numpy as np

from cutis.data.bags import Bag
from cutis.errors import check_at_least
from cutis.learn.bag_of_words.words_svm import WordsSvm
from cutis.learn.learner import Samples
from cutis.learn.numerics.codebook import kmeans, sample_descriptors, word_histogram
from cutis.learn.numerics.scaling import mean_and_deviation

SAMPLED_SHARE = 0.25
SMALLEST_SAMPLE = 10_000


@dataclass(eq=False)
class WaveletBow(WordsSvm, kind="WaveletBow"):
    """Z-scores the descriptors and counts their nearest k-means centres, unnormalised."""

    kmeans_iterations: int = 1000

    def check(self) -> None:
        super().check()
        check_at_least(1, kmeans_iterations=self.kmeans_iterations)

    def learn_words(self, X: Samples) -> None:
        seed = self.random_state
        sample = sample_descriptors(X, self.sample_size, seed, SAMPLED_SHARE, SMALLEST_SAMPLE)
        mean, deviation = mean_and_deviation(map(np.asarray, X))
        self.mean_ = mean.astype(np.float32)
        self.deviation_ = np.where(deviation, deviation, 1).astype(np.float32)
        self.words_ = kmeans(
            self._z_score(sample), self.codebook_size, seed, self.kmeans_iterations
        )

    def encode(self, bag: Bag | np.ndarray) -> np.ndarray:
        return word_histogram(self._z_score(np.asarray(bag)), self.words_)

    def _z_score(self, descriptors: np.ndarray) -> np.ndarray:
        return (descriptors - self.mean_) / self.deviation_
