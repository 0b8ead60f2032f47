import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from cutis.errors import CutisError
from cutis.learn.numerics.codebook import (
    distinct_rows,
    kmeans,
    nearest_centres,
    sample_descriptors,
    word_histogram,
)


def numbered_bags(count, size):
    return np.arange(count * size, dtype=float).reshape(count, size, 1)


@pytest.mark.parametrize(
    ("limit", "share", "at_least", "expected"),
    [(95, 1, 0, 95), (9999, 0.25, 0, 250), (9999, 0.25, 600, 600), (9999, 0.25, 5000, 1000)],
)
def test_the_sample_is_bounded_even_and_without_repeats(limit, share, at_least, expected):
    sample = sample_descriptors(numbered_bags(10, 100), limit, 0, share, at_least)
    assert len(np.unique(sample)) == len(sample) == expected
    assert np.bincount(sample[:, 0].astype(int) // 100).max() == -(-expected // 10)


def test_the_seed_decides_the_sample():
    first, again, other = (sample_descriptors(numbered_bags(9, 50), 40, s) for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert set(first.ravel()) != set(other.ravel())


def test_empty_bags_are_refused():
    with pytest.raises(CutisError, match="no descriptors"):
        sample_descriptors(numbered_bags(3, 0), 10, 0)


@pytest.mark.parametrize(("centres", "count"), [(1, 1), (5, 10), (200, 2), (2048, 10), (150, 100)])
def test_nearest_centres_are_those_of_a_full_sort(centres, count):
    rng = np.random.default_rng(centres)
    points, centres = rng.normal(size=(600, 8)), rng.normal(size=(centres, 8))
    distances = cdist(points, centres, "sqeuclidean")
    indices, squared = nearest_centres(points, centres, count)
    np.testing.assert_allclose(squared, np.sort(distances)[:, :count], atol=1e-4)
    np.testing.assert_allclose(squared, np.take_along_axis(distances, indices, 1), atol=1e-4)


def test_tied_centres_are_each_found_once():
    indices, _ = nearest_centres(np.ones((3, 2)), np.zeros((300, 2)), 10)
    assert all(len(set(row)) == 10 for row in indices)


def test_kmeans_ends_where_scikit_learns_does_from_the_same_seeds():
    points = np.random.default_rng(0).normal(size=(3000, 4)).astype(np.float32)
    expected = KMeans(12, init=kmeans(points, 12, 0, iterations=0), max_iter=1000).fit(points)
    np.testing.assert_allclose(kmeans(points, 12, 0), expected.cluster_centers_, atol=1e-3)


@pytest.mark.parametrize("distinct", [1, 3])
def test_a_codebook_shrinks_to_the_distinct_points(distinct):
    points = np.repeat(np.arange(distinct, dtype=np.float32)[:, None], 20, axis=0)
    for words in (kmeans(points, 10, 0), distinct_rows(points, 10, 0)):
        assert sorted(words.ravel()) == list(range(distinct))


def test_a_histogram_counts_nearest_words():
    centres = np.array([[0.0], [10.0], [20.0]])
    assert word_histogram(np.array([[1.0], [9.0], [12.0]]), centres).tolist() == [1, 2, 0]
    assert word_histogram(np.empty((0, 1)), centres).tolist() == [0, 0, 0]
