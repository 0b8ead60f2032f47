"""BossaNova pooling (Avila et al.), as Fornaciali et al. use it to screen for melanoma."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from cutis.data.bags import PatchBag
from cutis.errors import CutisError, check_at_least
from cutis.learn.bag_of_words.words_svm import WordsSvm
from cutis.learn.learner import Samples
from cutis.learn.numerics.codebook import distinct_rows, nearest_centres, sample_descriptors
from cutis.parallel.threads import in_parallel

QUADRANTS = 4
DESCRIPTORS_AT_ONCE = 8192
ROUNDING = 1e-5
"""The share of a descriptor's squared length under which a float32 squared distance is zero."""


@dataclass(eq=False)
class BossaNova(WordsSvm, kind="BossaNova"):
    """Pools, for each word, a histogram of its distances to the descriptors around it.

    A descriptor at distance d from m, one of its `neighbours` nearest words, weighs
    a = exp(-d² / 2σ_m²). That is added to the soft count t[m] and, if λ_min < d / σ_m < λ_max, to
    z[m, b] with b = ⌊bins (d / σ_m - λ_min) / (λ_max - λ_min)⌋. The whole picture and each of its
    quadrants give √z / |√z| followed by `count_weight` √t / |√t|.
    """

    codebook_size: int = 2048
    sample_size: int = 500_000
    components: int = 64
    neighbours: int = 10
    distance_bins: int = 4
    lambda_min: float = 0.6
    lambda_max: float = 1.6
    count_weight: float = 1.0

    def check(self) -> None:
        super().check()
        check_at_least(
            1,
            components=self.components,
            neighbours=self.neighbours,
            distance_bins=self.distance_bins,
        )
        check_at_least(0, lambda_min=self.lambda_min, count_weight=self.count_weight)
        if not self.lambda_min < self.lambda_max:
            raise CutisError(
                f"lambda_max ({self.lambda_max:g}) must exceed lambda_min ({self.lambda_min:g})."
            )

    def learn_words(self, X: Samples) -> None:
        sample = sample_descriptors(X, self.sample_size, self.random_state)
        blocks = np.array_split(sample, 1 + len(sample) // DESCRIPTORS_AT_ONCE)
        self.mean_, self.axes_ = _principal_axes(blocks, self.components)
        self.words_ = self._project(distinct_rows(sample, self.codebook_size, self.random_state))
        self.sigma_ = self._mean_distances(blocks)

    def encode(self, bag: PatchBag) -> np.ndarray:
        """Pool a bag into one vector of 5 × words × (bins + 1), in half precision to save space."""
        words, squared = nearest_centres(self._project(bag.instances), self.words_, self.neighbours)
        ratios = np.sqrt(squared) / self.sigma_[words]
        quadrants = (bag.centres >= 0.5) @ np.array([1, 2])
        z = np.zeros((1 + QUADRANTS, len(self.words_), self.distance_bins), np.float32)
        t = np.zeros(z.shape[:2], np.float32)
        _pool(1 + quadrants, words, ratios, self.lambda_min, self.lambda_max, z, t)
        z[0], t[0] = z[1:].sum(axis=0), t[1:].sum(axis=0)
        cells = [_unit_roots(z.reshape(len(z), -1)), self.count_weight * _unit_roots(t)]
        return np.hstack(cells).ravel().astype(np.float16)

    def _project(self, descriptors: np.ndarray) -> np.ndarray:
        return (descriptors - self.mean_) @ self.axes_

    def _mean_distances(self, blocks: list[np.ndarray]) -> np.ndarray:
        """Each word's σ: its mean distance to its nearest descriptors, or else the median σ."""

        def measure(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            points = self._project(block)
            words, squared = (column[:, 0] for column in nearest_centres(points, self.words_))
            return words, np.sqrt(squared) * (squared > ROUNDING * (points**2).sum(axis=1))

        words, distances = map(np.concatenate, zip(*in_parallel(measure, blocks), strict=True))
        count = len(self.words_)
        sigma = np.bincount(words, distances, count) / np.bincount(words, None, count).clip(1)
        if not sigma.any():
            raise CutisError(
                f"the sample has only {count} distinct descriptors, too few for a codebook of "
                f"{self.codebook_size}. Lower codebook_size, or train on more images."
            )
        return np.where(sigma > 0, sigma, np.median(sigma[sigma > 0])).astype(np.float32)


def _principal_axes(blocks: list[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the (features, count) directions of most variance, unwhitened."""
    total = sum(block.sum(axis=0, dtype=float) for block in blocks)
    mean = np.asarray(total / sum(map(len, blocks)), np.float32)
    scatter = np.zeros((len(mean), len(mean)))
    for block in blocks:
        centred = block - mean
        scatter += centred.T @ centred
    return mean, np.linalg.eigh(scatter).eigenvectors[:, ::-1][:, :count].astype(np.float32, "C")


def _unit_roots(cells: np.ndarray) -> np.ndarray:
    """Each row's square roots, L2-normalised. An empty row stays zero."""
    totals = cells.sum(axis=1, keepdims=True)
    return np.sqrt(cells / np.where(totals > 0, totals, 1))


@njit(cache=True, nogil=True)
def _pool(
    cells: np.ndarray,
    words: np.ndarray,
    ratios: np.ndarray,
    low: float,
    high: float,
    z: np.ndarray,
    t: np.ndarray,
) -> None:
    bins = z.shape[2]
    for n, cell in enumerate(cells):
        for k in range(words.shape[1]):
            word, ratio = words[n, k], ratios[n, k]
            weight = np.exp(np.float32(-0.5) * ratio * ratio)
            t[cell, word] += weight
            if low < ratio < high:
                z[cell, word, min(int(bins * (ratio - low) / (high - low)), bins - 1)] += weight
