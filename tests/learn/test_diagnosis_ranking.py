from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB, CategoricalNB

from cutis.errors import CutisError
from cutis.learn.diagnosis_ranking import DiagnosisRates
from cutis.storage.archive import pack, unpack

RNG = np.random.default_rng(0)
Y = (RNG.random((80, 4)) < 0.4).astype(float)
NAMES = RNG.choice(["a", "b", "c"], 80)
PREVALENCE = Y.mean(axis=0)
Q = RNG.random((6, 4))


def with_joints(groups):
    """The learnt rates, with each group's joint states counted and add-one smoothed too."""

    def joint(group):
        states = Y[:, list(group)].astype(int) @ (1 << np.arange(len(group)))
        own = (states[name == NAMES] for name in "abc")
        counts = np.array([np.bincount(one, minlength=1 << len(group)) + 1 for one in own])
        return counts / counts.sum(axis=1, keepdims=True)

    rates = DiagnosisRates.learn(Y, NAMES)
    return replace(rates, groups=tuple(groups), joints=tuple(map(joint, groups)))


@pytest.mark.parametrize("groups", [(), [(3, 1)], [(0, 1, 2, 3)]])
def test_the_prevalence_returns_the_prior(groups):
    rates = with_joints(groups)
    np.testing.assert_allclose(rates.posterior(PREVALENCE[None], PREVALENCE)[0], rates.priors)


def test_certain_terms_give_ordinary_naive_bayes():
    rates = DiagnosisRates.learn(Y, NAMES)
    oracle = BernoulliNB(class_prior=rates.priors).fit(Y, NAMES)
    np.testing.assert_allclose(rates.posterior(Y, PREVALENCE), oracle.predict_proba(Y), atol=1e-5)


def test_a_dependent_pair_is_one_term_with_four_states():
    rates = with_joints([(3, 1)])
    merged = np.column_stack([Y[:, 0], Y[:, 2], Y[:, 3] + 2 * Y[:, 1]])
    oracle = CategoricalNB(class_prior=rates.priors).fit(merged, NAMES).predict_proba(merged)
    np.testing.assert_allclose(rates.posterior(Y, PREVALENCE), oracle, atol=1e-5)


def test_soft_evidence_by_hand():
    rates = DiagnosisRates(("a", "b"), np.array([0.5, 0.5]), np.array([[0.9], [np.nan]]))
    factor = 0.9 * 0.6 / 0.2 + 0.1 * 0.4 / 0.8
    assert rates.posterior([[0.6]], [0.2])[0, 0] == pytest.approx(factor / (factor + 1))


def test_a_blank_joint_leaves_terms_independent():
    rates = DiagnosisRates.learn(Y, NAMES)
    blank = replace(rates, groups=((0, 2),), joints=(np.full((3, 4), np.nan),))
    np.testing.assert_allclose(blank.posterior(Q, PREVALENCE), rates.posterior(Q, PREVALENCE))


@pytest.mark.parametrize("prevalence", [0, 1, np.nan])
def test_a_term_that_never_varied_is_no_evidence(prevalence):
    posterior = DiagnosisRates.learn(Y, NAMES).posterior(Q, [*PREVALENCE[:3], prevalence])
    without = DiagnosisRates.learn(Y[:, :3], NAMES).posterior(Q[:, :3], PREVALENCE[:3])
    np.testing.assert_allclose(posterior, without)


def test_an_unscored_image_has_no_diagnosis():
    assert np.isnan(DiagnosisRates.learn(Y, NAMES).posterior(Q * np.nan, PREVALENCE)).all()


def test_unknown_terms_and_blank_diagnoses_are_not_counted():
    rates = DiagnosisRates.learn(np.array([[1], [np.nan], [0], [1]]), ["a", "a", "b", ""])
    np.testing.assert_allclose(rates.rates, [[2 / 3], [1 / 3]])
    np.testing.assert_allclose(rates.priors, [3 / 5, 2 / 5])
    with pytest.raises(CutisError, match="no case has a diagnosis"):
        DiagnosisRates.learn(Y[:1], [""])


def test_storage_keeps_the_answer():
    rates, arrays = with_joints([(0, 1)]), {}
    stored = unpack(pack(rates, arrays), arrays)
    np.testing.assert_array_equal(stored.posterior(Q, PREVALENCE), rates.posterior(Q, PREVALENCE))
