"""Visual words: sampling descriptors, clustering them, and finding each one's nearest words."""

from math import ceil

import numpy as np
from numba import njit

from cutis.errors import CutisError
from cutis.learn.learner import Samples
from cutis.parallel.threads import in_parallel

SCORES_AT_ONCE = 2**19
"""Point-to-centre products held at a time: few enough to stay in the processor's cache."""
LANES = 64
SEEDING_POINTS_PER_CENTRE = 100
TOLERANCE = 1e-4
"""k-means ends once the centres' summed squared shift is this share of a feature's variance."""


def sample_descriptors(
    bags: Samples, limit: int, seed: int, share: float = 1.0, at_least: int = 0
) -> np.ndarray:
    """Draw at most `limit` random descriptors as float32, reading each bag once.

    A bag gives `share` of its descriptors, but no less than its equal part of `at_least` and no
    more than its equal part of `limit`.
    """
    least, most = ceil(at_least / len(bags)), ceil(limit / len(bags))

    def draw(index: int) -> np.ndarray:
        bag = np.asarray(bags[index])
        count = min(len(bag), most, max(least, ceil(share * len(bag))))
        return bag[np.random.default_rng([seed, index]).choice(len(bag), count, replace=False)]

    # Shuffled, so that what rounding up leaves over the limit is not always the last images'.
    order = np.random.default_rng(seed).permutation(len(bags))[:limit].tolist()
    sample = np.concatenate(list(in_parallel(draw, order)), dtype=np.float32)[:limit]
    if not len(sample):
        raise CutisError("the training images gave no descriptors; larger images are needed.")
    return sample


def distinct_rows(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Draw `count` different rows at random, or all that there are."""
    found: dict[bytes, int] = {}
    for row in np.random.default_rng(seed).permutation(len(points)):
        found.setdefault(points[row].tobytes(), row)
        if len(found) == count:
            break
    return points[list(found.values())]


def kmeans(points: np.ndarray, count: int, seed: int, iterations: int = 1000) -> np.ndarray:
    """Cluster points into `count` float32 centres, or fewer if fewer points are distinct.

    Lloyd's iterations run from k-means++ seeds, and Hamerly's bounds skip the points that cannot
    have changed centre. scikit-learn's take 1.7 times as long, and their result changes with the
    number of cores (benchmarks/numerics.py); here sums are taken in one order.
    """
    from sklearn.cluster import kmeans_plusplus

    points = np.ascontiguousarray(points, np.float32)
    candidates = distinct_rows(points, SEEDING_POINTS_PER_CENTRE * count, seed)
    centres, _ = kmeans_plusplus(candidates, min(count, len(candidates)), random_state=seed)
    if len(centres) == 1:
        return points.mean(axis=0, keepdims=True)
    settled = TOLERANCE * points.var(axis=0).mean()
    word, margin = np.zeros(len(points), int), np.zeros(len(points), np.float32)
    for _ in range(iterations):
        doubtful = np.flatnonzero(margin <= 0)
        word[doubtful], margin[doubtful] = _assign(points, doubtful, centres)
        previous, centres = centres, _means(points, word, centres)
        shift = np.linalg.norm(centres - previous, axis=1)
        if shift @ shift <= settled:
            break
        margin -= (shift + shift.max())[word]
    return centres


def _assign(
    points: np.ndarray, rows: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and how much farther the second nearest is."""
    parts = np.array_split(rows, 1 + len(rows) * len(centres) // (8 * SCORES_AT_ONCE))
    run = in_parallel if len(parts) > 1 else map
    found = run(lambda part: nearest_centres(points[part], centres, 2), parts)
    words, squared = map(np.concatenate, zip(*found, strict=True))
    return words[:, 0], np.sqrt(squared[:, 1]) - np.sqrt(squared[:, 0])


@njit(cache=True, nogil=True)
def _means(points: np.ndarray, word: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Move each centre to the mean of its points. One that has none stays where it is."""
    sums, sizes, means = np.zeros(centres.shape), np.zeros(len(centres)), centres.copy()
    for n in range(len(points)):
        total, point = sums[word[n]], points[n]
        sizes[word[n]] += 1
        for i in range(len(point)):
            total[i] += point[i]
    for m in np.flatnonzero(sizes):
        for i in range(means.shape[1]):
            means[m, i] = sums[m, i] / sizes[m]
    return means


def nearest_centres(
    points: np.ndarray, centres: np.ndarray, count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Find each point's `count` nearest centres: indices and squared distances, nearest first."""
    points, centres = np.asarray(points, np.float32), np.asarray(centres, np.float32)
    # |x - c|² - |x|² = [x, 1] · [-2c, |c|²], so one product ranks the centres.
    left = np.column_stack([points, np.ones(len(points), np.float32)])
    right = np.vstack([-2 * centres.T, np.einsum("ij,ij->i", centres, centres)])
    indices = np.zeros((len(points), min(count, len(centres))), np.int32)
    ranks = np.empty(indices.shape, np.float32)
    rows = max(SCORES_AT_ONCE // len(centres), 1)
    scores = np.empty((min(rows, len(points)), len(centres)), np.float32)
    for start in range(0, len(points), rows):
        block = slice(start, start + rows)
        products = np.matmul(left[block], right, out=scores[: len(left[block])])
        _smallest(products, indices[block], ranks[block])
    return indices, np.maximum(ranks + np.einsum("ij,ij->i", points, points)[:, None], 0)


def word_histogram(bag: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Count, as float32, the bag's descriptors that are nearest to each centre."""
    words, _ = nearest_centres(bag, centres)
    return np.bincount(words[:, 0], minlength=len(centres)).astype(np.float32)


@njit(cache=True, nogil=True)
def _smallest(scores: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    """Fill each row of `values` and `indices` with that row's k smallest scores.

    A row is dealt into lanes, whose minima come from vector instructions. The k smallest scores
    all lie in the k lanes with the smallest minima, so only those are searched.
    """
    width, count = scores.shape[1], values.shape[1]
    lanes = min(max(LANES, count), width)
    minima, chosen = np.empty(lanes, np.float32), np.zeros(count, np.int32)
    for n in range(len(scores)):
        row, best, where = scores[n], values[n], indices[n]
        minima[:] = np.inf
        for start in range(0, width, lanes):
            dealt = row[start : start + lanes]
            for lane in range(len(dealt)):
                minima[lane] = min(dealt[lane], minima[lane])
        best[:] = np.inf
        for lane in range(lanes):
            if minima[lane] < best[count - 1]:
                _insert(best, chosen, minima[lane], lane)
        bound = best[count - 1]
        best[:] = np.inf
        for first in chosen:
            for m in range(first, width, lanes):
                if row[m] <= bound and row[m] < best[count - 1]:
                    _insert(best, where, row[m], m)


@njit(inline="always")
def _insert(values: np.ndarray, indices: np.ndarray, value: float, index: int) -> None:
    """Put `value` among the sorted `values`, dropping the largest."""
    place = len(values) - 1
    while place > 0 and values[place - 1] > value:
        values[place], indices[place] = values[place - 1], indices[place - 1]
        place -= 1
    values[place], indices[place] = value, index
