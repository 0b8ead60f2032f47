from dataclasses import astuple

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit

from cutis.evaluation.clinical.calibration import calibration_line


@pytest.mark.parametrize(("stretch", "shift"), [(1, 0), (2.5, 1), (0.3, -6), (-1, 0)])
def test_slope_and_intercept_are_those_of_statsmodels(stretch, shift):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(120), rng.integers(1, 5, 120))
    log_odds = rng.normal(-1, 1, 120)[patient] + rng.normal(0, 0.3, len(patient))
    truth = (rng.random(120)[patient] < expit(log_odds)).astype(float)
    p = expit(stretch * log_odds + shift)
    quantile = stats.t.ppf(0.975, len(set(patient[truth == 1])) - 1)

    def expected(design, **offset):
        model = sm.GLM(truth, design, sm.families.Binomial(), **offset)
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": patient})
        return fit.params[-1] + quantile * fit.bse[-1] * np.array([0, -1, 1])

    slope, intercept = calibration_line(truth, p, patient)
    assert astuple(slope) == pytest.approx(expected(sm.add_constant(logit(p))), abs=1e-5)
    assert astuple(intercept) == pytest.approx(expected(np.ones(len(p)), offset=logit(p)), abs=1e-5)


@pytest.mark.parametrize("p", [[0.1, 0.2, 0.8, 0.9], [0, 0, 1, 1], [0.5] * 4, [0, 0.5, 0.5, 1]])
def test_classes_that_do_not_overlap_have_an_intercept_but_no_slope(p):
    slope, intercept = calibration_line(np.array([0, 0, 1, 1.0]), np.array(p), np.arange(4))
    assert np.isnan(slope.value)
    assert intercept.value == pytest.approx(0, abs=1e-4)


def test_other_scores_and_a_lone_patient_have_neither():
    truth = np.array([0, 0, 1, 1.0])
    for p, groups in (([-3, 2, 1, 4], [0, 1, 2, 3]), ([0.1, 0.6, 0.5, 0.9], [0, 1, 2, 2])):
        line = calibration_line(truth, np.array(p), np.array(groups))
        assert np.isnan([estimate.value for estimate in line]).all()
