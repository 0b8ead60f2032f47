import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cutis.learn import ridge


@pytest.mark.parametrize(("rows", "width", "group_count"), [(30, 50, 10), (90, 12, 25), (90, 8, 3)])
def test_held_out_predictions_equal_refitting_without_each_group(
    rows, width, group_count, monkeypatch
):
    monkeypatch.setattr(ridge, "ROWS_AT_ONCE", 16)
    rng = np.random.default_rng(rows + width)
    X, y = rng.normal(size=(rows + 5, width)).astype(np.float32), rng.normal(size=(rows, 2))
    groups = rng.integers(group_count, size=rows)

    weights, held_out = ridge.grouped_ridge(X.__getitem__, np.arange(5, rows + 5), y, groups, 0.7)

    X, oracle = X[5:], Ridge(0.7, fit_intercept=False)
    np.testing.assert_allclose(weights, oracle.fit(X, y).coef_.T, atol=1e-3)
    for group in np.unique(groups):
        out = groups == group
        expected = oracle.fit(X[~out], y[~out]).predict(X[out])
        np.testing.assert_allclose(held_out[out], expected, atol=2e-3)
