import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, recall_score

from cutis.evaluation.clinical.operating_points import (
    Answers,
    decision_curve,
    missed_against_referrals,
    trade_offs,
)
from cutis.evaluation.intervals import Bootstrap

ROWS = np.arange(200)
TRUTH = (ROWS % 4 == 0).astype(float)
P = ROWS * 37 % 101 / 160 + 0.3 * TRUTH + 0.004
DECISIONS = np.where(P >= 0.4, "refer", "routine")


def points(answers, prevalence):
    (found,) = trade_offs("melanoma", answers, Bootstrap(ROWS, 0), [prevalence])
    return found.points


def test_counts_per_thousand_are_those_of_a_reweighted_confusion_matrix():
    weights = np.where(TRUTH == 1, 20 / 50, 980 / 150)
    decided, *others = points(Answers.of(TRUTH, P, DECISIONS), 0.02)
    for point, threshold in [(decided, 0.4), *((point, point.threshold) for point in others)]:
        matrix = confusion_matrix(TRUTH, threshold <= P, sample_weight=weights)
        _, alarms, missed, caught = matrix.flat
        assert point.missed.value == pytest.approx(missed)
        assert point.referrals.value == pytest.approx(caught + alarms)
        assert point.referrals.low < point.referrals.value < point.referrals.high
    for point in others:  # The highest threshold that reaches the aim.
        higher, own = (recall_score(TRUTH, point.threshold + step <= P) for step in (1e-9, 0))
        assert higher < point.aim <= own
    assert others[-1].missed.value == 0 < others[-1].missed.high


def test_a_retake_is_neither_missed_nor_referred():
    answers = Answers.of(TRUTH, P, np.where(ROWS < 20, "retake", DECISIONS))
    for point in points(answers, 0.1):
        assert point.retakes == pytest.approx(100)
        routine = point.missed.value + 900 * point.specificity.value
        assert routine + point.referrals.value + point.retakes == pytest.approx(1000)
    referrals, missed = missed_against_referrals(answers, 0.1)
    assert [referrals[0], missed[0], referrals[-1], missed[-1]] == pytest.approx([0, 90, 900, 0])


def test_net_benefit_is_that_of_dcurves():
    """The figures are from dcurves 1.1.7's `dca`, which cannot be installed beside pandas 3.

    For the prevalence of 5% it was given the probabilities with their odds moved from 25%.
    """
    expected = {
        0.25: [
            [0.177852, 0.071206, 0.022074],
            [0.17908, 0.089681, -0.075285],
            [0.16411, -0.084219, -0.542459],
        ],
        0.05: [
            [0.026575, 0.004675, 0.00738],
            [0.030287, 0.004278, -0.025859],
            [0.017465, -0.054783, -0.138498],
        ],
    }
    for prevalence, figures in expected.items():
        curve = decision_curve(Answers.of(TRUTH, P, DECISIONS), prevalence)
        found = np.array([curve.by_probability, curve.as_decided, curve.refer_all])
        assert found[:, [4, 14, 24]] == pytest.approx(np.array(figures), abs=1e-6)


def test_scores_on_another_scale_have_thresholds_but_no_net_benefit():
    answers = Answers.of(TRUTH, 10 * P - 3, None)
    assert [point.aim for point in points(answers, 0.05)] == [0.8, 0.9, 0.95, 0.99]
    curve = decision_curve(answers, 0.05)
    assert np.isnan([curve.by_probability, curve.as_decided]).all()
