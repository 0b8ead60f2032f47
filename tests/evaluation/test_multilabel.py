import numpy as np
from sklearn import metrics

from cutis.evaluation.metrics import bag_losses


def test_each_bag_agrees_with_scikit_learn_on_its_known_terms():
    rng = np.random.default_rng(0)
    y = rng.choice([0, 1, np.nan], (120, 6), p=[0.5, 0.3, 0.2])
    scores = rng.integers(0, 5, y.shape) / 4
    losses = bag_losses(y, scores, scores >= 0.5)
    for bag, known in enumerate(~np.isnan(y)):
        truth, score = y[bag, known][None], scores[bag, known][None]
        expected = [metrics.hamming_loss(truth[0], score[0] >= 0.5), *[np.nan] * 4]
        if 0 < truth.sum() < truth.size:
            expected[1:] = (
                (truth[score == score.max()] == 0).any(),
                metrics.coverage_error(truth, score) - 1,
                metrics.label_ranking_loss(truth, score),
                metrics.label_ranking_average_precision_score(truth, score),
            )
        np.testing.assert_allclose([values[bag] for values in losses.values()], expected)


def test_a_bag_with_no_known_term_has_no_loss():
    y, called = np.array([[1, np.nan], [0, 1]]), np.ones((2, 2), bool)
    assert all(np.isnan(v).all() for v in bag_losses(y * np.nan, y, called).values())
