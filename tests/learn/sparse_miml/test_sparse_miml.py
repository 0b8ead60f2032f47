"""The parts of the sparse ensemble, each against a plain dense computation."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize, rosen, rosen_der
from scipy.special import expit, softmax
from sklearn.metrics.pairwise import rbf_kernel

from cutis.evaluation.splits import inner_splits
from cutis.learn.bags import stack as bag_stack
from cutis.learn.bags.stack import BagStack
from cutis.learn.numerics.lbfgs import minimise
from cutis.learn.numerics.nystrom import Nystrom
from cutis.learn.sparse_miml import anchor
from cutis.learn.sparse_miml.ensemble import Laplace
from cutis.learn.sparse_miml.learner import SparseMiml, draw_covariances, ensemble_gain
from cutis.learn.sparse_miml.likelihood import likelihood
from cutis.learn.sparse_miml.relevance_vectors import Relevance

TAU, TERMS, FEATURES = 2.0, 3, 5
PRECISION = np.array([1 / TAU] * (FEATURES - 1) + [0.01])


@pytest.fixture
def problem(monkeypatch):
    """Bags whose last feature is the constant, in several blocks, with some labels masked."""
    monkeypatch.setattr(bag_stack, "BLOCK", 32)
    rng = np.random.default_rng(0)
    bags = [rng.standard_normal((rng.integers(1, 6), FEATURES), np.float32) for _ in range(80)]
    for bag in bags:
        bag[:, -1] = 1
    y = (rng.random((80, TERMS)) < expit([bag[:, :TERMS].max(axis=0) for bag in bags])) * 1.0
    y[rng.random(y.shape) < 0.1] = np.nan
    stack = BagStack.of(bags)
    return bags, y, stack, anchor.posterior_modes(stack, y, np.full(TERMS, TAU), 1e-6)


def logit(bag, w):
    return np.logaddexp.reduce(bag @ w) - np.log(len(bag))


def expansion(bags, truth, w):
    known = ~np.isnan(truth)
    psi = np.array([softmax(bag @ w) @ bag for bag in bags], dtype=float)
    p = expit([logit(bag, w) for bag in bags])
    return psi, psi.T * (known * p * (1 - p)) @ psi, (truth - p)[known] @ psi[known]


def test_soft_maximum_survives_large_scores(problem):
    bags, _, stack, mode = problem
    logits, shares = stack.soft_maximum(500 * mode)
    expected = [[logit(bag, 500 * w) for w in mode] for bag in bags]
    np.testing.assert_allclose(logits, expected, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(stack.holding(shares).sums(), 1, rtol=1e-5)


@pytest.mark.parametrize("size", [1, 500])
def test_the_likelihood_and_its_gradient(problem, size):
    bags, y, stack, mode = problem
    losses, gradients = likelihood(stack, y, size * mode)
    for truth, w, loss, gradient in zip(y.T, size * mode, losses, gradients, strict=True):
        g = np.array([logit(bag, w) for bag in bags])
        assert loss == pytest.approx(np.nansum(np.logaddexp(0, g) - truth * g), rel=1e-5)
        np.testing.assert_allclose(-gradient, expansion(bags, truth, w)[2], atol=2e-3)


def test_the_anchor_is_the_posterior_mode(problem):
    bags, y, _, mode = problem
    for truth, found in zip(y.T, mode, strict=True):

        def cost(w, truth=truth):
            g = np.array([logit(bag, w) for bag in bags])
            return np.nansum(np.logaddexp(0, g) - truth * g) + PRECISION @ w**2 / 2

        np.testing.assert_allclose(found, minimize(cost, np.zeros(FEATURES)).x, atol=0.01)


def test_newton_steps_solve_the_joint_system(problem):
    bags, y, stack, mode = problem
    _, blocks, gradients = zip(*map(expansion, [bags] * TERMS, y.T, mode), strict=True)
    curvature, is_intercept = block_diag(*blocks), np.arange(FEATURES) == FEATURES - 1
    covariances = TAU * draw_covariances(6, TERMS, 0)
    steps = Laplace.at(mode, stack, y).newton_steps(covariances)
    for covariance, found in zip(covariances, steps, strict=True):
        prior = np.kron(np.linalg.inv(covariance), np.diag(~is_intercept))
        prior += np.kron(np.eye(TERMS), np.diag(is_intercept / 100))
        right = curvature @ mode.ravel() + np.concatenate(gradients)
        np.testing.assert_allclose(
            found.ravel(), np.linalg.solve(curvature + prior, right), atol=5e-3
        )


def test_moderation_follows_the_laplace_variance(problem):
    bags, y, stack, mode = problem
    factors = Laplace.at(mode, stack, y).moderation(TAU)(stack)
    psi, curvature, _ = expansion(bags, y[:, 1], mode[1])
    variance = np.diag(psi @ np.linalg.solve(curvature + np.diag(PRECISION), psi.T))
    np.testing.assert_allclose(factors[:, 1], 1 / np.sqrt(1 + np.pi * variance / 8), rtol=1e-4)


def test_drawn_covariances_are_rescaled_correlations():
    draws = draw_covariances(200, 15, 0)
    sizes = draws[:, :1, :1]
    np.testing.assert_allclose(np.diagonal(draws / sizes, axis1=1, axis2=2), 1)
    assert 0.25 <= sizes.min() < 0.3 < 3.5 < sizes.max() <= 4
    assert np.linalg.eigvalsh(draws / sizes).min() >= 0.1 - 1e-9


def test_nystrom_is_exact_on_its_landmarks():
    points = np.random.default_rng(0).standard_normal((30, 6), np.float32)
    nystrom = Nystrom.fit(points, 100, 0.5, 0)
    features = nystrom(points)
    expected = rbf_kernel(points, gamma=nystrom.gamma)
    np.testing.assert_allclose(features @ features.T, expected, atol=1e-4)


def test_batched_lbfgs_solves_rosenbrock_from_every_start():
    starts = np.random.default_rng(0).uniform(-2, 2, (20, 2))
    found = minimise(lambda x, _: (rosen(x.T), rosen_der(x.T).T), starts, 1e-14, 500)
    np.testing.assert_allclose(found, 1, atol=1e-3)


def votes(seed, bags=600, learners=30):
    """Logits of which only learners 3 and 7 bear on the labels."""
    rng = np.random.default_rng(seed)
    logits = rng.standard_normal((bags, 2, learners))
    p = expit(2 * logits[..., 3] - logits[..., 7] + [0.5, -1])
    return logits, (rng.random(p.shape) < p) * 1.0


def test_relevance_keeps_the_informative_learners():
    logits, y = votes(0)
    y[::7, 0] = np.nan
    relevance = Relevance.fit(logits, y, np.arange(len(y)))
    weights = np.zeros(30)
    weights[relevance.kept] = relevance.weights
    np.testing.assert_allclose(weights, 2 * np.eye(30)[3] - np.eye(30)[7], atol=0.25)
    np.testing.assert_allclose(relevance.intercepts, [0.5, -1], atol=0.25)
    assert len(relevance.kept) < 15


def test_relevance_agrees_with_refitting_after_every_update():
    logits, y = votes(1, learners=10)
    design = np.column_stack([logits.reshape(-1, 10), np.tile(np.eye(2), (len(y), 1))])
    alpha, w = np.r_[np.ones(10), 0.01, 0.01], np.zeros(12)
    for _ in range(200):
        for _ in range(3):
            p = expit(design @ w)
            sigma = np.linalg.inv(design.T * (p * (1 - p)) @ design + np.diag(alpha))
            w += sigma @ (design.T @ (y.ravel() - p) - alpha * w)
        alpha[:10] = np.clip((1 - alpha * np.diag(sigma)) / w**2, 1e-9, 1e9)[:10]
    relevance = Relevance.fit(logits, y, np.arange(len(y)))
    np.testing.assert_array_equal(relevance.kept, np.flatnonzero(alpha[:10] < 1e9))
    np.testing.assert_allclose(relevance.weights, w[relevance.kept], atol=2e-3)


def test_repeating_a_patients_image_adds_no_evidence():
    logits, y = votes(3, bags=60)
    once = Relevance.fit(logits, y, np.arange(60))
    repeated = Relevance.fit(*(part.repeat(5, axis=0) for part in (logits, y, np.arange(60))))
    np.testing.assert_array_equal(repeated.kept, once.kept)
    np.testing.assert_allclose(repeated.weights, once.weights, atol=1e-6)


def test_relevance_can_prune_every_learner():
    y = votes(0)[1]
    relevance = Relevance.fit(np.zeros((*y.shape, 4)), y, np.arange(len(y)))
    assert not len(relevance.kept)
    np.testing.assert_allclose(expit(relevance.intercepts), y.mean(axis=0), atol=1e-3)


def test_the_gain_is_not_flattered_by_fitting_noise():
    logits, y = votes(2, bags=150, learners=100)
    splits = inner_splits(y, None, 3, 0)
    logits[..., 3] = 2 * logits[..., 3] - logits[..., 7]
    assert ensemble_gain(logits[..., 3], logits, y, np.arange(len(y)), splits) < 0
    assert ensemble_gain(logits[..., 0], logits, y, np.arange(len(y)), splits) > 0.1


@pytest.mark.parametrize(
    ("survivors", "gain", "words"),
    [
        (9, 0.02, "is +0.020 in"),
        (9, 0.001, "is nil: +0.001"),
        (9, np.nan, "Too few images"),
        (0, 0.0, "gain is nil"),
    ],
)
def test_notes_give_survivors_and_gain(survivors, gain, words):
    learner = SparseMiml()
    learner.survivors_, learner.ensemble_gain_ = survivors, gain
    (note,) = learner.notes()
    assert note.startswith(f"{survivors} of the 200 learners survive")
    assert words in note
