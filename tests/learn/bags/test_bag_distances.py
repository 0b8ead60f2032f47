"""The distances and kernels of the comparison methods, against their definitions."""

import numpy as np
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist, directed_hausdorff
from sklearn.metrics.pairwise import rbf_kernel

from cutis.learn.bag_of_features import intersections
from cutis.learn.bags.hausdorff import average_hausdorff, hausdorff, to_each
from cutis.learn.bags.stack import BagStack
from cutis.learn.dd_svm import SUREST_MATCH, find_prototypes, surprise
from cutis.learn.mibiopsy import CitationKnn
from cutis.learn.mimlsvm import MeanEmbedding, k_medoids
from cutis.learn.numerics.nystrom import Nystrom
from cutis.learn.numerics.scaling import Scaling


def random_bags(count, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((rng.integers(1, 6), 3)) for _ in range(count)]


def average_distance(a, b):
    distances = cdist(a, b)
    return np.append(distances.min(axis=0), distances.min(axis=1)).mean()


def test_hausdorff_distances(monkeypatch):
    monkeypatch.setattr("cutis.learn.bags.stack.BLOCK", 8)
    bag, *others = random_bags(12)
    stack = BagStack.of(others)
    expected = [max(directed_hausdorff(bag, b)[0], directed_hausdorff(b, bag)[0]) for b in others]
    np.testing.assert_allclose(to_each(hausdorff, bag, stack), expected)
    expected = [average_distance(bag, b) for b in others]
    np.testing.assert_allclose(to_each(average_hausdorff, bag, stack), expected)


def test_references_and_citers_of_other_groups_vote():
    query, *bags = random_bags(31)
    y, groups = np.random.default_rng(1).integers(2, size=(30, 1)) * 1.0, np.arange(30) // 3
    model, held_out = CitationKnn.fit(BagStack.of(bags), y, groups, 3, 5)
    scaled = [model.scaling(bag) for bag in [*bags, query]]
    distances = np.array([[average_distance(a, b) for b in scaled[:30]] for a in scaled])
    distances[:30][groups[:, None] == groups] = np.inf
    for row, found in enumerate([*held_out, model.scores(query)]):
        citers = [j for j in range(30) if np.sum(distances[j] < distances[row, j] - 1e-9) < 5]
        votes = 2 * y[[*np.argsort(distances[row])[:3], *citers]] - 1
        np.testing.assert_allclose(found, votes.sum() / (len(votes) + 1))


def test_each_medoid_is_the_centre_of_its_cluster():
    points = np.random.default_rng(0).standard_normal((60, 2))
    distances = cdist(points, points)
    medoids = k_medoids(distances, 6, 0)
    for k, medoid in enumerate(medoids):
        totals = distances[:, distances[medoids].argmin(axis=0) == k].sum(axis=1)
        assert totals[medoid] == totals[distances[medoids].argmin(axis=0) == k].min()


def test_mean_embeddings_give_the_normalised_mean_kernel():
    bags = random_bags(8)
    scaling = Scaling.fit(np.vstack(bags))
    nystrom = Nystrom.fit(scaling(np.vstack(bags)), 100, 0.3, 0)
    vectors = np.array([MeanEmbedding(scaling, nystrom)(bag) for bag in bags])
    scaled = list(map(scaling, bags))
    mean = np.array([[rbf_kernel(a, b, nystrom.gamma).mean() for a in scaled] for b in scaled])
    expected = mean / np.sqrt(np.outer(mean.diagonal(), mean.diagonal()))
    np.testing.assert_allclose(vectors @ vectors.T, expected, atol=1e-3)


def test_intersection_is_one_less_half_the_city_block_distance():
    histograms = np.random.default_rng(0).dirichlet(np.ones(37), 9).astype(np.float32)
    expected = 1 - cdist(histograms[:1], histograms, "cityblock")[0] / 2
    np.testing.assert_allclose(intersections(histograms[0], histograms), expected, atol=1e-6)


def test_diverse_density_and_its_gradient():
    bags, wanted = random_bags(10), np.arange(10) % 2 == 0
    prototype = np.array([0.3, -0.5, 0.1, 0.9, 0.4, -0.6])

    def loss(row):
        match = [SUREST_MATCH * np.exp(-((b - row[:3]) ** 2) @ row[3:] ** 2) for b in bags]
        miss = np.array([np.prod(1 - m) for m in match])
        return -np.log(np.where(wanted, 1 - miss, miss)).mean()

    losses, gradients = surprise(BagStack.of(bags), wanted, prototype[None])
    np.testing.assert_allclose(losses, loss(prototype))
    np.testing.assert_allclose(gradients[0], approx_fprime(prototype, loss), atol=1e-5)


def test_the_best_prototype_is_the_planted_point():
    bags, wanted = random_bags(60), np.arange(60) % 2 == 0
    for bag in bags[::2]:
        bag[0] = [2, -2, 1] + 0.05 * bag[0]
    found = find_prototypes(BagStack.of(bags), wanted, 20, np.random.default_rng(0))
    np.testing.assert_allclose(found[0, :3], [2, -2, 1], atol=0.15)
    assert len(found) < 20
