import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from cutis.learn.numerics.pooling import soft_maximum


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("spread", [1, 500])
def test_soft_maximum_is_log_mean_exp(order, spread):
    scores = np.array(spread * np.random.default_rng(0).normal(size=(3, 15)), order=order)
    given, starts = scores.copy(), np.array([0, 1, 5, 9, 11])
    pooled, shares = soft_maximum(scores, starts, 2.0)
    bags = np.split(2 * given, starts[1:], axis=1)
    expected = [logsumexp(bag, axis=1, b=1 / bag.shape[1]) / 2 for bag in bags]
    np.testing.assert_allclose(pooled.T, expected)
    np.testing.assert_allclose(shares, np.hstack([softmax(bag, axis=1) for bag in bags]))
    np.testing.assert_array_equal(scores, given)
