import numpy as np

from cutis.learn.kernel_head.head import Blend, KernelHead


def test_both_opinions_weigh_alike_and_explain_the_score():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 12)).astype(np.float32)
    head, linear = KernelHead().fit(X[:, :8], X[:, :1] > 0), 50 * rng.normal(size=(4, 1))
    opinions = np.array([head.decision_function(X[:, :8]), X[:, 8:] @ linear])
    blend = Blend()
    blend.head_, blend.linear_ = head, linear
    blend.centres_, blend.scales_ = opinions.mean(axis=1), 1 / opinions.std(axis=1)

    expected = sum((opinion - opinion.mean()) / opinion.std() for opinion in opinions)
    np.testing.assert_allclose(blend.decision_function(X), expected, atol=1e-5)

    cells = X[0] + 0.01 * np.array([X[1], -X[1]]) * (np.arange(12) >= 8)
    ahead, behind = blend.decision_function(cells)
    np.testing.assert_allclose(blend.explain([cells])[0][0], (ahead - behind) / 2, rtol=0.02)
