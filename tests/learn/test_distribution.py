import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.metrics import log_loss

from cutis.learn.distribution import Distribution, SoftmaxCalibration, class_shares, set_loss
from cutis.learn.kernel_head import KernelHead

SHARES = np.array([0.25, 0.55, 0.15, 0.05])
REFERABLE = np.array([True, False, False, False])


def drawn(cases, seed=0):
    """Gaussian classes, whose true posterior is known."""
    rng = np.random.default_rng(seed)
    y = np.eye(4)[rng.choice(4, cases, p=SHARES)]
    X = 2 * y + rng.normal(size=y.shape)
    return X, y, softmax(2 * X + np.log(SHARES), axis=1)


def coarsened(y, share):
    """Some harmless cases, known only to be harmless."""
    vague = (np.random.default_rng(1).random(len(y)) < share) & (y[:, 0] == 0)
    return np.where(vague[:, None] & ~REFERABLE, np.nan, y)


def fitted(X, y):
    learner = KernelHead()
    learner.distribution = Distribution(list("abcd"), class_shares(y), REFERABLE)
    return learner.fit(X, y)


def test_the_loss_of_exact_truth_is_the_log_loss():
    X, y, _ = drawn(50)
    assert set_loss(X, y)[0] == pytest.approx(log_loss(y, softmax(X, axis=1), normalize=False))


def test_the_loss_of_a_set_is_that_of_its_summed_probability():
    logits = np.log([[0.1, 0.2, 0.3, 0.4]] * 2)
    y = np.array([[0, np.nan, np.nan, 0], [0, 0, 0, 0]])
    loss, gradient = set_loss(logits, y)
    assert loss == pytest.approx(-np.log(0.5))
    numeric = approx_fprime(logits.ravel(), lambda flat: set_loss(flat.reshape(2, 4), y)[0])
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-6)


def test_shares_count_coarse_cases():
    y = np.array([[1, 0, 0]] * 4 + [[0, 1, 0]] * 3 + [[0, 0, 1]] + [[0, np.nan, np.nan]] * 4)
    assert class_shares(y) == pytest.approx([4 / 12, 6 / 12, 2 / 12])


@pytest.mark.parametrize("coarse", [0, 0.7])
def test_calibration_finds_the_true_posterior_from_scores_on_any_scale(coarse):
    X, y, posterior = drawn(4000)
    scores = X * [1, 50, 0.01, 3] + [0, 9, -2, 100]
    p = SoftmaxCalibration.fit(scores, coarsened(y, coarse))(scores)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert abs(p - posterior).mean() < 0.015


def test_a_class_without_a_case_or_a_score_is_improbable_but_possible():
    X, y, _ = drawn(300)
    X, y = X[y[:, 3] == 0], y[y[:, 3] == 0]
    p = SoftmaxCalibration.fit(X * [1, 1, 1, np.nan], y)(X)
    assert 0 < p[:, 3].mean() < 0.01


@pytest.mark.parametrize("coarse", [0, 0.7])
def test_a_learner_keeps_its_shares_and_refers_on_the_sum_at_its_sensitivity(coarse):
    (X, y, _), (new, truth, posterior) = drawn(800), drawn(2000, seed=2)
    learner = fitted(X, coarsened(y, coarse))
    p, referred = learner.predict_proba(new), learner.predict(new).any(axis=1)
    assert p.mean(axis=0) == pytest.approx(SHARES, abs=0.04)
    assert log_loss(truth, p) < log_loss(truth, posterior) + 0.1
    assert list(referred) == list(p[:, 0] >= learner.thresholds[0])
    assert referred[truth[:, 0] == 1].mean() == pytest.approx(0.95, abs=0.04)


def test_where_every_class_is_referable_every_case_is_referred():
    X, y, _ = drawn(200)
    learner = KernelHead()
    learner.distribution = Distribution(list("abcd"), SHARES, np.ones(4, bool))
    assert learner.fit(X, y).predict(drawn(500, seed=3)[0]).all()
