import numpy as np
import pytest
from sklearn import metrics as sk

from cutis.evaluation import metrics


@pytest.fixture(params=range(5))
def sample(request):
    """Rounded scores, so that there are ties, and whole weights with zeros, as in a resample."""
    rng = np.random.default_rng(request.param)
    truth = np.r_[0, 1, rng.integers(2, size=60)].astype(float)
    scores = np.round(0.3 * truth + 0.7 * rng.random(62), 1)
    return truth, scores, np.c_[np.ones((3, 2)), rng.poisson(1, (3, 60))]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.weighted_auc, sk.roc_auc_score),
        (metrics.weighted_average_precision, sk.average_precision_score),
    ],
)
def test_ranking_metrics_match_scikit_learn(sample, ours, theirs):
    truth, scores, weights = sample
    expected = [theirs(truth, scores, sample_weight=row) for row in weights]
    assert ours(truth, scores, weights) == pytest.approx(expected)


def test_f1_and_brier_match_scikit_learn(sample):
    truth, scores, weights = sample
    expected = [sk.f1_score(truth, scores > 0.5, sample_weight=row) for row in weights]
    assert metrics.weighted_f1(truth, 1.0 * (scores > 0.5), weights) == pytest.approx(expected)
    assert metrics.brier(truth, scores) == pytest.approx(sk.brier_score_loss(truth, scores))


def test_curves_match_scikit_learn(sample):
    truth, scores, _ = sample
    alarms, hits, _ = sk.roc_curve(truth, scores, drop_intermediate=False)
    assert metrics.roc_curve(truth, scores) == pytest.approx(np.interp(metrics.RATES, alarms, hits))
    precision, recall, _ = sk.precision_recall_curve(truth, scores)
    points = set(zip(recall.round(9), precision.round(9), strict=True))
    assert set(zip(*np.round(metrics.precision_curve(truth, scores), 9), strict=True)) <= points


def test_what_cannot_be_estimated_is_nan():
    assert np.isnan(metrics.auc(np.ones(3), np.arange(3.0)))
    assert np.isnan(metrics.auc(np.full(3, np.nan), np.arange(3.0)))
    assert np.isnan(metrics.brier(np.array([0, 1.0]), np.array([-2, 3.0])))
    assert metrics.auc(np.array([0, 1, np.nan, 0]), np.array([0, 1, 2, np.nan])) == 1


@pytest.mark.parametrize("seed", range(8))
def test_the_partial_auc_is_that_of_isic_2024(seed):
    """The challenge swaps the classes, and takes the area up to a false-positive rate of 0.2."""
    rng = np.random.default_rng(seed)
    truth = (np.arange(90) % 4 == 0).astype(float)
    scores = (rng.normal(size=90) + truth).round(seed % 3)  # With many, some or few ties.
    weights = rng.integers(3, size=(4, 90)).astype(float)
    rescaled = [sk.roc_auc_score(1 - truth, -scores, sample_weight=w, max_fpr=0.2) for w in weights]
    areas = 0.02 + (2 * np.array(rescaled) - 1) * 0.18  # Undoes McClish's rescaling.
    for given in (scores, metrics.coarse_ranks(truth, scores)):
        assert metrics.weighted_partial_auc(truth, given, weights) == pytest.approx(areas)
