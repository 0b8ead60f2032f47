import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp
from sklearn.metrics import f1_score, roc_auc_score

from cutis.data.bags import CellBag
from cutis.data.specimens import Specimen
from cutis.errors import CutisError
from cutis.learn.deep_miml import map_checks, pooled_logistic
from cutis.learn.deep_miml.drawn_cells import DrawnCells, Lesson
from cutis.learn.deep_miml.learner import DeepMiml
from cutis.learn.deep_miml.pooled_logistic import PooledLogistic
from cutis.learn.deep_miml.term_relations import balanced_threshold, fit_relations
from cutis.storage.archive import pack, unpack


def planted(count, rates=(0.5, 0.3), seed=0):
    """Term t shows in instances 2t and 2t + 1, along feature t."""
    rng = np.random.default_rng(seed)
    y = rng.random((count, len(rates))) < rates
    bags = [rng.normal(size=(rng.integers(8, 16), 10)) for _ in y]
    for row, term in np.argwhere(y):
        bags[row][2 * term : 2 * term + 2, term] += 7
    return bags, y.astype(float)


@pytest.fixture(scope="module")
def learner():
    return DeepMiml().fit(*planted(150))


def test_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    bags = pooled_logistic.Spool([rng.normal(size=(n, 4)).astype(np.float32)] for n in (1, 5, 3))
    problem = PooledLogistic(bags, np.eye(2, 3), rng.random((2, 3)), np.eye(4) + 0.1, 2.0)
    at = rng.normal(size=10)
    numeric = approx_fprime(at, lambda flat: problem.loss(flat.reshape(2, 5))[0], 1e-3)
    assert problem.loss(at.reshape(2, 5))[1].ravel() == pytest.approx(numeric, abs=0.01)
    bags.close()


def test_finds_terms_and_their_instances(learner):
    bags, y = planted(80, seed=1)
    assert roc_auc_score(y, learner.predict_proba(bags)) > 0.95
    maps = learner.explain(bags)
    assert np.mean([maps[row][:, t].argmax() // 2 == t for row, t in np.argwhere(y)]) > 0.95


def test_the_probability_is_the_soft_maximum_of_the_map(learner):
    bags, _ = planted(5, seed=2)
    sharpness = learner.sharpness / learner.calibration_.slope
    for evidence, p in zip(learner.explain(bags), learner.predict_proba(bags), strict=True):
        pooled = logsumexp(sharpness * evidence, axis=0, b=1 / len(evidence)) / sharpness
        assert expit(pooled) == pytest.approx(p)
        assert (evidence.max(axis=0) >= learner.evidence_cuts)[p >= learner.thresholds].all()


def test_other_images_do_not_dilute_a_specimen(learner):
    bags, _ = planted(9, seed=3)
    (pooled,) = learner.predict_proba([Specimen(bags)])
    assert pooled == pytest.approx(learner.predict_proba(bags).max(axis=0))


def test_learns_from_specimens_with_the_term_in_one_image():
    bags, y = planted(360, rates=(0.2, 0.15))
    specimens = [Specimen(bags[k : k + 3]) for k in range(0, 360, 3)]
    fitted = DeepMiml().fit(specimens, y.reshape(-1, 3, 2).max(axis=1))
    bags, y = planted(100, seed=1)
    assert roc_auc_score(y, fitted.predict_proba(bags)) > 0.9


def test_a_rare_term_is_still_called():
    fitted = DeepMiml().fit(*planted(300, rates=(0.5, 0.03)))
    bags, y = planted(400, rates=(0.5, 0.05), seed=1)
    assert f1_score(y[:, 1], fitted.predict(bags)[:, 1]) > 0.5


def test_terms_with_one_class_or_no_label():
    bags, y = planted(30)
    y = np.column_stack([y[:, 0], np.zeros(30), np.ones(30), np.full(30, np.nan)])
    y[::4, 0] = np.nan
    fitted = DeepMiml().fit(bags, y)
    assert (fitted.predict(bags)[:, 1:] == [False, True, False]).all()
    assert "3 terms" in fitted.notes()[0]


def test_streaming_from_disk_changes_nothing(learner, monkeypatch):
    monkeypatch.setattr(pooled_logistic, "HELD_BYTES", 100)
    monkeypatch.setattr(pooled_logistic, "INSTANCES_AT_ONCE", 50)
    bags, y = planted(150)
    streamed = DeepMiml().fit(bags, y).predict_proba(bags)
    assert streamed == pytest.approx(learner.predict_proba(bags), abs=0.01)


def test_what_is_stored_does_not_grow_with_the_patients(learner):
    def stored(fitted):
        arrays = {}
        return unpack(pack(fitted, arrays), arrays), [array.shape for array in arrays.values()]

    (restored, shapes), bags = stored(learner), planted(3)[0]
    assert shapes == stored(DeepMiml().fit(*planted(20)))[1]
    assert (restored.predict_proba(bags) == learner.predict_proba(bags)).all()


def test_a_cue_that_restaining_moves_is_given_up():
    bags, y = planted(80, rates=(0.5,))
    stain = np.eye(10, dtype=np.float32)[9]
    for bag, present in zip(bags, y[:, 0], strict=True):
        bag += 3 * present * stain
    cells = [
        CellBag.of(bag.astype(np.float32), np.arange(len(bag))[None], 5 * stain[None], False)
        for bag in bags
    ]

    def reliance(invariance):
        fitted = DeepMiml(invariance=invariance).fit(cells, y)
        weights = fitted.embedding_.axes @ fitted.weights_[0, :-1]
        return abs(weights[9] / weights[0])

    assert reliance(0.3) < reliance(0) / 3


def test_relations_lend_a_clear_term_to_its_faint_companion():
    rng = np.random.default_rng(0)
    y = (rng.random((600, 3)) < 0.5).astype(float)[:, [0, 0, 2]]
    relations = fit_relations((2 * y - 1) * [4, 0.3, 2] + rng.normal(size=y.shape), y, 10.0)
    assert relations[0, 1] > 1 > 3 * abs(relations[2, 1])


@pytest.mark.parametrize("seed", range(5))
def test_threshold_has_the_best_macro_f1(seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random(60) < 0.2).astype(float)
    p = expit(2 * truth + rng.normal(size=60)).round(1)
    best = max(f1_score(truth, p >= cut, average="macro") for cut in np.unique(p))
    assert f1_score(truth, p >= balanced_threshold(p, truth), average="macro") == best


def test_bad_settings_are_refused():
    with pytest.raises(CutisError, match="sharpness"):
        DeepMiml(sharpness=0).fit(*planted(10))


def test_the_drawn_cells_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    bags = pooled_logistic.Spool([rng.normal(size=(n, 4)).astype(np.float32)] for n in (2, 3))
    drawn = DrawnCells(rng.normal(size=(7, 4)).astype(np.float32), *rng.random((2, 2, 7)))
    problem = PooledLogistic(bags, np.eye(2), np.ones((2, 2)), np.eye(4), 2.0, drawn)
    at = rng.normal(size=12)
    numeric = approx_fprime(at, lambda flat: problem.loss(flat.reshape(2, 6))[0], 1e-3)
    assert problem.loss(at.reshape(2, 6))[1].ravel() == pytest.approx(numeric, abs=0.02)
    bags.close()


def test_a_lesson_keeps_a_small_region_and_the_weight_of_a_large_one():
    inside = (np.arange(20_000) < 5).astype(float)[:, None]
    lesson = Lesson.of(0, 0, inside, 1 - inside, 1000)
    assert len(lesson.instances) < 1000
    assert (lesson.inside.sum(), lesson.outside.sum()) == (5, pytest.approx(20_000, rel=0.15))


def test_only_maps_that_carry_their_term_are_drawn():
    """Term 0 has a place, 1 tints whole bags faintly, 2 is chance, and 3 fills its bags."""
    rng = np.random.default_rng(0)
    y = (rng.random((400, 4)) < 0.5).astype(float)
    bags = rng.normal(size=(400, 32, 10))
    bags[:, :2, 0] += 7 * y[:, :1]
    bags[:, :, 1] += y[:, 1:2] + rng.normal(size=(400, 1))
    bags[:, :, 3] += 4 * y[:, 3:]
    withheld = DeepMiml().fit(bags, y).withheld_maps()
    assert withheld == {1: map_checks.DIFFUSE, 2: map_checks.UNTAUGHT}


def test_a_map_is_withheld_if_other_terms_decide():
    truth = np.arange(10.0) % 2
    assert map_checks.why_withheld(truth, 0.1 * truth, truth, None) == map_checks.BORROWED


def test_the_softmax_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    bags = pooled_logistic.Spool([rng.normal(size=(n, 2)).astype(np.float32)] for n in (1, 5, 3))
    y, weight = np.tile(np.eye(3), (2, 1)), rng.random((2, 3)).repeat(3, axis=0)
    problem = PooledLogistic(bags, y, weight, np.eye(2), 2.0, classes=3)
    at = rng.normal(size=18)
    numeric = approx_fprime(at, lambda flat: problem.loss(flat.reshape(6, 3))[0], 1e-3)
    assert problem.loss(at.reshape(6, 3))[1].ravel() == pytest.approx(numeric, abs=0.01)
    bags.close()
