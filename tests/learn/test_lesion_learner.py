import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cutis.learn import lesion_learner
from cutis.learn.distribution import Distribution
from cutis.learn.lesion_learner import LesionLearner


def test_without_penalties_it_is_logistic_regression(monkeypatch):
    for name in ("SLOPE_PENALTY", "EFFECT_PENALTY", "BIAS_PENALTY"):
        monkeypatch.setattr(lesion_learner, name, 0.0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = (X @ [1.5, 0.5, -1, 0] + rng.logistic(size=400) > 1).astype(float)
    y[:50] = np.nan
    fitted = LesionLearner(shares=(0.5, 0.5)).fit(X, y[:, None])
    oracle = LogisticRegression(C=1e9, tol=1e-8).fit(X[50:], y[50:])
    assert fitted.weights_[:, 0] == pytest.approx([*oracle.coef_[0], *oracle.intercept_], abs=2e-3)


def test_a_worse_looking_photo_never_lowers_the_score():
    z = np.random.default_rng(0).normal(size=(300, 1))
    fitted = LesionLearner().fit(z, (z < 0).astype(float))
    assert (np.diff(fitted.predict_proba(np.sort(z, axis=0))[:, 0]) > 0).all()


def test_thresholds_are_not_flattered_by_useless_covariates():
    rng, reached = np.random.default_rng(0), []
    for _ in range(10):
        y = (np.arange(4200) % 2).astype(float)[:, None]
        X = np.hstack([y + rng.normal(size=y.shape), rng.normal(size=(len(y), 60))])
        fitted = LesionLearner(sensitivity=0.9).fit(X[:200], y[:200])
        reached.append(fitted.predict(X[201::2]).mean())
    assert np.mean(reached) > 0.88


def test_a_distribution_learns_from_a_covariate_and_sums_to_one():
    classes = np.arange(300) % 3
    learner = LesionLearner()
    learner.distribution = Distribution([*"abc"], np.ones(3) / 3, np.array([True, False, False]))
    X = np.hstack([np.full((300, 3), np.log(1 / 3)), np.eye(3)[classes]])
    p = learner.fit(X, np.eye(3)[classes]).predict_proba(X)
    assert p.sum(axis=1) == pytest.approx(1)
    assert (p.argmax(axis=1) == classes).all()
