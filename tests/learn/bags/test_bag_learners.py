"""The contract of every annotation learner."""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import pytest
from sklearn.base import clone

from cutis.data.bags import Bag
from cutis.data.tables.arff import read_arff
from cutis.errors import CutisError
from cutis.evaluation.metrics import auc, bag_losses
from cutis.evaluation.splits import assign_parts, label_strata
from cutis.learn.bag_of_features import BagOfFeatures
from cutis.learn.dd_svm import DdSvm
from cutis.learn.mibiopsy import MiBiopsy
from cutis.learn.mimlsvm import MimlSvm
from cutis.learn.sparse_miml.learner import SparseMiml
from cutis.parallel.threads import core_count
from cutis.storage.archive import pack, unpack

LEARNERS = {
    "sparse-miml": partial(SparseMiml, learners=20, landmarks=48),
    "anchor": partial(MiBiopsy, landmarks=48),
    "citation-knn": partial(MiBiopsy, variant="citation-knn"),
    "bag-of-features": partial(BagOfFeatures, codebook_size=24),
    "li": partial(MimlSvm, landmarks=64),
    "zhou-zhang": partial(MimlSvm, variant="zhou-zhang"),
    "dd-svm": partial(DdSvm, starts=8),
}
every_learner = pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)


def planted(count, seed, terms=2, features=5, sizes=(3, 8), shift=6):
    """Noise bags in which each true term shifts one instance along its own axis."""
    rng = np.random.default_rng(seed)
    y = (rng.random((count, terms)) < 0.4).astype(float)
    bags, places = [], []
    for truth in y:
        bag = rng.standard_normal((rng.integers(*sizes), features))
        place = rng.permutation(len(bag))[:terms]
        bag[place, np.arange(terms)] += shift * truth
        bags.append(bag)
        places.append(place)
    return bags, y, np.array(places)


def share_found(learner, bags, y, places):
    top = np.array([scores.argmax(axis=0) for scores in learner.explain(bags)])
    return (top == places)[y == 1].mean()


@pytest.fixture(scope="module", params=LEARNERS.values(), ids=LEARNERS)
def fitted(request):
    return request.param().fit(*planted(160, 0)[:2])


def test_planted_terms_are_predicted_and_located(fitted):
    bags, y, places = planted(150, 1)
    p = fitted.predict_proba(bags)
    assert min(map(auc, y.T, p.T)) > 0.9
    assert np.abs(p.mean(axis=0) - y.mean(axis=0)).max() < 0.08
    assert share_found(fitted, bags, y, places) >= 0.9


def test_default_ensemble_finds_planted_regions_among_26_features():
    draw = partial(planted, terms=4, features=26, sizes=(8, 12))
    learner = SparseMiml().fit(*draw(300, 0)[:2])
    assert share_found(learner, *draw(200, 1)) >= 0.9


def test_a_stored_learner_answers_the_same(fitted):
    bags, arrays = planted(5, 2)[0], {}
    loaded = unpack(json.loads(json.dumps(pack(fitted, arrays))), arrays)
    np.testing.assert_allclose(loaded.predict_proba(bags), fitted.predict_proba(bags), atol=1e-5)
    np.testing.assert_allclose(loaded.explain(bags)[0], fitted.explain(bags)[0], atol=1e-4)
    assert loaded.notes() == fitted.notes()


def test_a_bag_is_scored_alone_and_in_any_order(fitted):
    bags = planted(6, 3)[0]
    together = fitted.predict_proba(bags)
    np.testing.assert_array_equal(fitted.predict_proba([Bag(bags[4])])[0], together[4])
    np.testing.assert_allclose(fitted.predict_proba([b[::-1] for b in bags]), together, atol=1e-3)
    assert fitted.predict_proba([]).shape == (0, 2)


def test_a_clone_refits_to_the_same_answer(fitted):
    bags, y, _ = planted(160, 0)
    again = clone(fitted).fit(bags, y)
    np.testing.assert_array_equal(again.predict_proba(bags[:9]), fitted.predict_proba(bags[:9]))


def test_a_far_outlier_gets_a_finite_answer(fitted):
    bag = np.full((2, 5), 1e30)
    assert np.isfinite(fitted.predict_proba([bag])).all()
    assert np.isfinite(fitted.explain([bag])[0]).all()


@pytest.mark.parametrize(
    "bag", [np.zeros((0, 5)), np.zeros((2, 4)), np.zeros(5), np.full((1, 5), np.nan)]
)
def test_a_malformed_bag_is_named(fitted, bag):
    with pytest.raises(CutisError, match="bag 2 has"):
        fitted.predict_proba([np.zeros((1, 5)), bag])


@every_learner
def test_labels_unrelated_to_the_bags_give_probabilities_near_the_base_rate(make):
    bags, y, _ = planted(240, 4, shift=0)
    p = make().fit(bags[:160], y[:160]).predict_proba(bags[160:])
    assert np.abs(p - 0.4).mean() < 0.12


@every_learner
@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
def test_awkward_training_data(make, dtype):
    """Lone instances, a constant feature, masked labels, and labels with one class or none."""
    rng = np.random.default_rng(0)
    truth = np.arange(48) % 2.0
    bags = [np.array([[40 + 200 * t + rng.integers(9), 7]], dtype) for t in truth]
    rare = np.arange(48) == 3
    y = np.column_stack([truth, 0 * truth, 0 * truth + 1, np.nan * truth, rare])
    y[::5, 0] = np.nan
    learner = make().fit(bags, y, groups=np.arange(48).astype(str).repeat(2)[:48])
    called = learner.predict_proba(bags) >= 0.5
    np.testing.assert_array_equal(called[:, 0], truth)
    assert (called[:, 1:4] == [False, True, False]).all()
    evidence = np.array(learner.explain(bags))
    assert evidence.shape == (48, 1, 5)
    assert np.isfinite(evidence).all()


@every_learner
@pytest.mark.parametrize("count", [2, 12])
def test_identical_bags_and_a_flat_label_vector(make, count):
    bags = np.ones((count, 2, 3))
    p = make().fit(bags, np.arange(count) % 2).predict_proba(bags)
    np.testing.assert_allclose(p, np.full((count, 1), 0.5), atol=0.2)


@pytest.mark.parametrize(
    "learner",
    [
        SparseMiml(learners=0),
        SparseMiml(taus=()),
        SparseMiml(context=-1),
        MiBiopsy(variant="knn"),
        MiBiopsy(kernel_width=0),
        MimlSvm(medoid_share=2),
        BagOfFeatures(codebook_size=0),
        DdSvm(costs=(0.0,)),
    ],
)
def test_a_bad_setting_is_refused_by_name(learner):
    default = type(learner)().get_params()
    (name,) = (name for name, value in learner.get_params().items() if value != default[name])
    with pytest.raises(CutisError, match=name):
        learner.fit(*planted(12, 0)[:2])


def test_bad_labels_are_refused():
    bags, y, _ = planted(12, 0)
    with pytest.raises(CutisError, match="12 bags, 11 rows"):
        SparseMiml().fit(bags, y[1:])
    with pytest.raises(CutisError, match="neither 0 nor 1"):
        SparseMiml().fit(bags, 2 * y - 1)


@pytest.mark.parametrize("name", ["bag-of-features", "li"])
def test_additive_evidence_sums_to_the_decision_value(name):
    bags, y, _ = planted(60, 0)
    learner = LEARNERS[name]().fit(bags, y)
    sums = np.array([scores.sum(axis=0) for scores in learner.explain(bags)])
    expected = learner.decision_function(bags) - learner.model_.intercept
    np.testing.assert_allclose(sums, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["zhou-zhang", "dd-svm"])
def test_occlusion_evidence_is_the_loss_from_removing_an_instance(name):
    bags, y, _ = planted(60, 0)
    learner, bag = LEARNERS[name]().fit(bags, y), bags[0]
    without = learner.decision_function([np.delete(bag, i, axis=0) for i in range(len(bag))])
    expected = learner.decision_function([bag]) - without
    np.testing.assert_allclose(learner.explain([bag])[0], expected, atol=5e-3)


@pytest.mark.parametrize("name", ["bag-of-features", "li"])
def test_descriptor_bags_are_streamed(name):
    count, alive, held = 8 * core_count() + 40, WeakValueDictionary(), []

    class OnDisk(Sequence):
        def __len__(self):
            return count

        def __getitem__(self, index):
            bag = np.random.default_rng(index).integers(256, size=(50, 8), dtype=np.uint8)
            alive[id(bag)] = bag
            held.append(len(alive))
            return bag

    LEARNERS[name]().fit(OnDisk(), np.arange(count) % 2)
    assert max(held) < count / 2
    assert len(held) <= 2 * count + 1


def test_mimlsvm_calls_the_best_term_when_none_is_likely():
    p = np.array([[0.1, 0.3, 0.2], [0.6, 0.1, 0.7], [np.nan] * 3])
    assert MimlSvm().decide(p).tolist() == [[False, True, False], [True, False, True], [False] * 3]
    assert not MimlSvm(at_least_one=False).decide(p)[0].any()
    assert not MimlSvm().decide(p[:, :1])[0, 0]


@pytest.mark.skipif("CUTIS_TEST_DATA" not in os.environ, reason="needs the real data")
@pytest.mark.parametrize("learner", [SparseMiml(), MimlSvm()])
def test_scene(learner):
    scene = read_arff(Path(os.environ["CUTIS_TEST_DATA"]) / "miml" / "scene.arff")
    bags, y = np.array(scene.bags), scene.y
    train = assign_parts(label_strata(y), np.arange(len(y)), [0.4, 0.6], 0) == 0
    p = learner.fit(bags[train], y[train]).predict_proba(bags[~train])
    assert np.nanmean(bag_losses(y[~train], p, p >= 0.5)["average_precision"]) > 0.78
