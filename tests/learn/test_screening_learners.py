import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from cutis.data.bags import PatchBag
from cutis.errors import CutisError
from cutis.evaluation.metrics import auc
from cutis.learn.bag_of_words.bossanova import BossaNova
from cutis.learn.bag_of_words.wavelet_bow import WaveletBow
from cutis.learn.linear_svm import LinearSvm
from cutis.storage.archive import pack, unpack

GRID = {"codebook_size": 16, "costs": (1.0, 32.0), "gammas": (2.0**-9, 2.0**-5)}
LEARNERS = [WaveletBow(**GRID), BossaNova(**GRID, components=4), LinearSvm()]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda one: type(one).__name__)


def bags(count=40, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.arange(count) % 2.0
    X = [rng.normal((2 * label - 1, 0, 0, 0, 0, 0), size=(30, 6)) for label in truth]
    return [PatchBag(x.astype(np.float32), rng.random((30, 2))) for x in X], truth[:, None]


def samples(learner, seed=0):
    X, y = bags(seed=seed)
    return [bag.instances.mean(axis=0) for bag in X] if isinstance(learner, LinearSvm) else X, y


def bossanova_by_plain_loops(learner, bag):
    words, bins = learner.words_, learner.distance_bins
    z, t = np.zeros((5, len(words), bins)), np.zeros((5, len(words)))
    for descriptor, (x, y) in zip(bag.instances, bag.centres, strict=True):
        distances = np.linalg.norm((descriptor - learner.mean_) @ learner.axes_ - words, axis=1)
        for m in np.argsort(distances)[:10]:
            d, sigma = distances[m], learner.sigma_[m]
            for cell in (0, 1 + int(2 * x) + 2 * int(2 * y)):
                t[cell, m] += np.exp(-(d**2) / (2 * sigma**2))
                if 0.6 * sigma < d < 1.6 * sigma:
                    z[cell, m, int(bins * (d / sigma - 0.6))] += np.exp(-(d**2) / (2 * sigma**2))
    roots = [np.sqrt(part[cell]).ravel() for cell in range(5) for part in (z, t)]
    return np.concatenate([root / (np.linalg.norm(root) or 1) for root in roots])


def test_bossanova_encodes_as_plain_loops_do():
    learner = BossaNova(codebook_size=16, components=4)
    learner.learn_words(bags()[0])
    bag = bags(seed=1)[0][0]
    top_half_only = PatchBag(bag.instances, bag.centres * (1, 0.5))
    for one in (bag, top_half_only):
        np.testing.assert_allclose(
            learner.encode(one), bossanova_by_plain_loops(learner, one), atol=1e-3
        )
    assert not learner.encode(top_half_only).reshape(5, 16 * 5)[3:].any()


@pytest.mark.parametrize("codebook_size", [16, 600])
def test_bossanova_words_are_projected_descriptors_and_sigma_their_mean_distance(codebook_size):
    X, _ = bags()
    for bag in X:
        bag.instances[:8] = 0  # as descriptors without contrast are
    learner = BossaNova(codebook_size=codebook_size, components=4)
    learner.learn_words(X)
    descriptors = np.concatenate(X, dtype=float)
    pca = PCA(4).fit(descriptors)
    np.testing.assert_allclose(abs(pca.components_ @ learner.axes_), np.eye(4), atol=1e-3)
    distances = cdist((descriptors - pca.mean_) @ learner.axes_, learner.words_)
    assert distances.min(axis=0).max() < 1e-5
    nearest = distances.argmin(axis=1)
    sigma = np.array([distances[nearest == m, m].mean() for m in range(codebook_size)])
    sigma[sigma < 1e-5] = np.median(sigma[sigma >= 1e-5])
    np.testing.assert_allclose(learner.sigma_, sigma, rtol=1e-3)


def test_wavelet_bow_counts_the_nearest_words_of_z_scores():
    X = [np.column_stack([bag.instances * 9 + 100, np.full(30, 0.1)]) for bag in bags()[0]]
    learner = WaveletBow(codebook_size=16)
    learner.learn_words(X)
    everything = np.concatenate(X)
    z_scores = (X[0] - everything.mean(axis=0)) / np.append(everything.std(axis=0)[:-1], 1)
    nearest = cdist(z_scores, learner.words_).argmin(axis=1)
    np.testing.assert_array_equal(learner.encode(X[0]), np.bincount(nearest, minlength=16))


def test_the_linear_svm_minimises_the_squared_hinge_without_intercept():
    X, y = samples(LinearSvm())
    X, signs = np.array(X, float) + 0.5, 2 * y[:, 0] - 1
    optimum = minimize(lambda w: w @ w / 2 + 3 * ((1 - signs * (X @ w)).clip(0) ** 2).sum(), X[0])
    learner = LinearSvm(costs=(3.0,)).fit(X, y)
    np.testing.assert_allclose(learner.decision_function(X)[:, 0], X @ optimum.x, atol=0.01)


@each_learner
def test_labels_are_learnt_apart_and_missing_ones_survived(learner):
    (X, y), (new_X, new_y) = samples(learner), samples(learner, seed=1)
    masked = np.where(np.arange(40)[:, None] < 10, np.nan, 1 - y)
    fitted = replace(learner).fit(X, np.hstack([y, masked, y * 0, y * np.nan]), np.arange(40) // 2)
    probabilities = fitted.predict_proba(new_X)
    assert auc(new_y[:, 0], probabilities[:, 0]) > 0.95
    assert auc(1 - new_y[:, 0], probabilities[:, 1]) > 0.95
    assert probabilities[:, 2].max() < 0.1
    np.testing.assert_allclose(probabilities[:, 3], 0.5)


@each_learner
def test_scores_survive_refitting_storing_and_being_asked_alone(learner):
    X, y = samples(learner)
    expected, arrays = replace(learner).fit(X, y).predict_proba(X), {}
    restored = unpack(json.loads(json.dumps(pack(replace(learner).fit(X, y), arrays))), arrays)
    np.testing.assert_array_equal(restored.predict_proba(X), expected)
    np.testing.assert_allclose(restored.predict_proba(X[3:4]), expected[3:4], atol=1e-9)
    assert restored.predict_proba([]).shape == (0, 1)


@each_learner
def test_an_optimum_on_the_grids_edge_is_noted(learner):
    fitted = replace(learner, costs=(1.0, 2.0)).fit(*samples(learner))
    assert any("of its costs" in note for note in fitted.notes())


def test_a_codebook_larger_than_the_sample_shrinks_or_is_refused():
    X, y = bags(count=6)
    assert "has 180 words, not 200" in WaveletBow(costs=(1.0,)).fit(X, y).notes()[-1]
    with pytest.raises(CutisError, match="Lower codebook_size"):
        BossaNova().fit(X, y)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        (WaveletBow, {"codebook_size": 0}),
        (WaveletBow, {"inner_folds": 1}),
        (BossaNova, {"lambda_max": 0.5}),
        (BossaNova, {"neighbours": 0}),
        (LinearSvm, {"costs": (-1.0,)}),
    ],
)
def test_bad_settings_are_named(kind, setting):
    with pytest.raises(CutisError, match=next(iter(setting))):
        kind(**setting).fit(*bags())
