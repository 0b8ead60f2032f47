import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from cutis.errors import CutisError
from cutis.learn.calibration import Calibration, cases_needed, platt, threshold_for


def test_platt_matches_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(3, 2, 5000)
    positive = rng.random(5000) < expit(0.8 * scores - 3)
    oracle = LogisticRegression(C=1e9).fit(scores[:, None], positive)
    expected = oracle.coef_[0, 0], oracle.intercept_[0]
    assert platt(scores, positive) == pytest.approx(expected, rel=0.01)


def test_calibration_never_reverses_the_order():
    calibration = Calibration.fit(np.arange(20.0)[:, None], (np.arange(20) < 10)[:, None] * 1.0)
    assert (np.diff(calibration(np.arange(20.0)[:, None]), axis=0) > 0).all()


@pytest.mark.parametrize("count", [40, 100, 300])
def test_thresholds_keep_their_promise(count):
    samples = np.random.default_rng(count).random((600, count))
    on_average = [1 - threshold_for(sample, 0.95) for sample in samples]
    assert 0.948 < np.mean(on_average) < 0.96
    assured = [1 - threshold_for(sample, 0.95, confidence=0.8) >= 0.95 for sample in samples]
    assert 0.77 < np.mean(assured) < 0.95


def test_repeated_images_count_as_one_case():
    scores = np.random.default_rng(0).random(90)
    assert threshold_for(scores.repeat(5), 0.95, 0.8, cases=90) == threshold_for(scores, 0.95, 0.8)


def test_cases_needed():
    assert cases_needed(0.95, 0.8) == 32
    with pytest.raises(CutisError, match="100%"):
        cases_needed(1, 0.8)
