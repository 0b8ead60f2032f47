import numpy as np
import pytest
from sklearn import metrics

from cutis.evaluation.differential import (
    DifferentialScores,
    weighted_balanced_accuracy,
    weighted_macro_f1,
)
from cutis.evaluation.intervals import Bootstrap

CLASSES = list("abcde")
SHARES = np.array([0.5, 0.25, 0.15, 0.06, 0.04])


def drawn(cases, seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(5, cases, p=SHARES)
    odds = SHARES * np.exp(1.5 * (1.5 * np.eye(5)[truth] + rng.normal(size=(cases, 5))))
    return truth, odds / odds.sum(axis=1, keepdims=True)


def scored(y, p, shares=None):
    return DifferentialScores(CLASSES, y, p, Bootstrap(np.arange(len(y)), 0), shares).result()


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_is_that_of_scikit_learn(seed):
    truth, p = drawn(300, seed)
    result, called, fair = scored(np.eye(5)[truth], p, SHARES), p.argmax(1), (p / SHARES).argmax(1)
    assert result.confusion == metrics.confusion_matrix(truth, called).tolist()
    expected = {
        "accuracy": metrics.accuracy_score(truth, called),
        "top3_accuracy": metrics.top_k_accuracy_score(truth, p, k=3),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
        "balanced_accuracy_equal_priors": metrics.balanced_accuracy_score(truth, fair),
        "macro_f1": metrics.f1_score(truth, called, average="macro"),
        "log_loss": metrics.log_loss(truth, p),
    }
    for name, value in expected.items():
        found = getattr(result, name)
        assert found.value == pytest.approx(value)
        assert found.low < found.value < found.high
    for found, score, calls in (
        (result.recall, metrics.recall_score, called),
        (result.recall_equal_priors, metrics.recall_score, fair),
        (result.precision, metrics.precision_score, called),
    ):
        assert [one.value for one in found] == pytest.approx(score(truth, calls, average=None))


def test_resampling_weights_are_sample_weights():
    truth, p = drawn(200, 0)
    called, weights = p.argmax(axis=1), np.random.default_rng(0).poisson(size=(1, 200))
    balanced = metrics.balanced_accuracy_score(truth, called, sample_weight=weights[0])
    f1 = metrics.f1_score(truth, called, average="macro", sample_weight=weights[0])
    assert weighted_balanced_accuracy(truth, called, weights) == pytest.approx([balanced])
    assert weighted_macro_f1(truth, called, weights) == pytest.approx([f1])


def test_no_answer_is_wrong_and_inexact_truth_is_counted_apart():
    y = np.vstack([np.eye(5)[[0, 0, 1, 1]], [0, np.nan, np.nan, 0, 0], np.zeros(5)])
    p = np.vstack([np.eye(5)[0], np.full(5, np.nan), np.eye(5)[[1, 1, 0, 0]]])
    result = scored(y, p)
    assert (result.coarse, result.outside, result.unanswered) == (1, 1, [1, 0, 0, 0, 0])
    assert result.accuracy.value == result.top3_accuracy.value == 0.75
    assert result.balanced_accuracy.value == 0.75
    assert np.isnan(result.balanced_accuracy_equal_priors.value)


def test_equal_probabilities_are_not_in_the_first_three():
    assert scored(np.eye(5)[[0, 0, 1, 1]], np.full((4, 5), 0.2)).top3_accuracy.value == 0
