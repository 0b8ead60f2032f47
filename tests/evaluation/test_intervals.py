from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from cutis.evaluation import intervals, metrics
from cutis.evaluation.intervals import Bootstrap, auc_estimate, p_value, plain_estimate
from cutis.evaluation.label_scores import LabelScores


def scores(truth, p, groups, fold=0, seed=0):
    frame = pd.DataFrame({"truth": truth, "p": p, "called": np.asarray(p) > 0.5, "fold": fold})
    frame["retake"] = False
    return LabelScores(frame, np.arange(len(frame)), Bootstrap(np.asarray(groups), seed))


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_independent_proportions_get_wilsons_interval(hits):
    rows = np.arange(20)
    expected = stats.binomtest(hits, 20).proportion_ci(method="wilson")
    found = Bootstrap(rows, 0).proportion(rows < hits, rows)
    assert astuple(found) == pytest.approx((hits / 20, *expected), abs=1e-6)


def test_copies_of_an_image_add_no_certainty():
    truth = np.arange(60) % 2
    p = truth + np.random.default_rng(0).normal(size=60)
    once = scores(truth, p, np.arange(60)).discrimination()
    many = scores(*(np.repeat(a, 9) for a in (truth, p, np.arange(60)))).discrimination()
    assert astuple(many.auc) == pytest.approx(astuple(once.auc))
    assert astuple(many.sensitivity) == pytest.approx(astuple(once.sensitivity), abs=0.02)


def test_intervals_cover_the_truth_with_correlated_images(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 150)
    rng, true, hits = np.random.default_rng(0), 0.9, []
    for seed in range(600):
        patient = np.repeat(np.arange(60), rng.geometric(1 / 3, 60))
        noise = 0.8 * rng.normal(size=60)[patient] + 0.6 * rng.normal(size=len(patient))
        p = np.sqrt(2) * stats.norm.ppf(true) * (patient < 12) + noise
        label = scores(patient < 12, p, patient, seed=seed)
        found = auc_estimate(label.pooled, label.groups)
        hits.append(found.low <= true <= found.high)
    assert 0.92 <= np.mean(hits) <= 0.98


def test_a_difference_agrees_with_the_t_test():
    values, rows = np.random.default_rng(0).normal(0.2, 1, 80), np.arange(80)
    draws, expected = Bootstrap(rows, 0).mean(values, rows), stats.ttest_1samp(values, 0)
    found = plain_estimate(draws, 80)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=0.015)
    assert p_value(draws, 80) == pytest.approx(expected.pvalue, rel=0.5)


def test_perfect_separation_claims_no_certainty():
    found = scores(np.arange(20) < 10, -np.arange(20), np.arange(20)).discrimination().auc
    assert found.value == found.high == 1
    assert 0.5 < found.low < 0.9


def test_one_positive_patient_is_not_estimable():
    found = scores([1, 1, 0, 0, 0], [0.9, 0.8, 0.1, 0.2, 0.7], [0, 0, 1, 2, 3]).discrimination()
    assert np.isnan([*astuple(found.auc), *astuple(found.sensitivity)]).all()
    assert found.specificity.value == pytest.approx(2 / 3)


def test_a_fold_of_one_class_is_skipped_in_the_mean():
    truth, fold = [1, 0, 1, 0, 0, 0], [0, 0, 1, 1, 2, 2]
    found = scores(truth, [0.9, 0.1, 0.2, 0.3, 0.5, 0.6], range(6), fold).discrimination()
    assert found.auc_per_fold == pytest.approx([1, 0, np.nan], nan_ok=True)
    assert found.auc_mean_per_fold.value == 0.5


@pytest.mark.parametrize("digits", [1, 9])
def test_each_draw_is_the_metric_of_its_resampled_rows(monkeypatch, digits):
    monkeypatch.setattr(intervals, "DRAWS", 8)
    monkeypatch.setattr(intervals, "WEIGHTS_AT_ONCE", 1000)
    rng = np.random.default_rng(0)
    truth, groups = rng.random(600) < 0.1, np.arange(600) % 2 + np.arange(600) // 200 * 2
    p = np.round(rng.normal(truth), digits)
    label = scores(truth, p, groups, seed=4)
    precision = label.draws(metrics.weighted_average_precision, label.ranks, label.rows)
    resampler = np.random.default_rng(4)
    for draw, chosen in enumerate([range(6), *(resampler.integers(6, size=6) for _ in range(8))]):
        rows = np.concatenate([np.flatnonzero(groups == group) for group in chosen])
        assert label.pooled[draw] == pytest.approx(roc_auc_score(truth[rows], p[rows]))
        assert precision[draw] == pytest.approx(average_precision_score(truth[rows], p[rows]))


def test_a_fold_with_no_known_truth_is_skipped_in_the_mean():
    truth, fold = [1, 0, 1, 0, np.nan], [0, 0, 1, 1, 2]
    found = scores(truth, [0.9, 0.1, 0.2, 0.3, 0.5], range(5), fold).discrimination()
    assert found.auc_per_fold == pytest.approx([1, 0, np.nan], nan_ok=True)
