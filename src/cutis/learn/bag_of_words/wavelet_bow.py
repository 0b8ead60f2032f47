"""The baseline of Fornaciali et al.: SkinScan's bag of wavelet words (Wadhawan et al.)."""

from dataclasses import dataclass

import numpy as np

from cutis.data.bags import Bag
from cutis.errors import check_at_least
from cutis.learn.bag_of_words.words_svm import WordsSvm
from cutis.learn.learner import Samples
from cutis.learn.numerics.codebook import kmeans, sample_descriptors, word_histogram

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
        self.mean_, self.deviation_ = _moments(X)
        self.words_ = kmeans(
            self._z_score(sample), self.codebook_size, seed, self.kmeans_iterations
        )

    def encode(self, bag: Bag | np.ndarray) -> np.ndarray:
        return word_histogram(self._z_score(np.asarray(bag)), self.words_)

    def _z_score(self, descriptors: np.ndarray) -> np.ndarray:
        return (descriptors - self.mean_) / self.deviation_


def _moments(bags: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and deviation over all descriptors; a constant one's deviation is 1."""
    count, total, squares = 0, np.zeros(1), np.zeros(1)
    for bag in bags:
        values = np.asarray(bag, float)
        count += len(values)
        total, squares = total + values.sum(axis=0), squares + (values**2).sum(axis=0)
    mean = total / count
    variance = squares / count - mean**2
    deviation = np.sqrt(np.where(variance > 1e-12 * mean**2, variance, 1))
    return mean.astype(np.float32), deviation.astype(np.float32)
