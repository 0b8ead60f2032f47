import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cutis.learn.kernel_head import grouped_ridge


@pytest.mark.parametrize(
    ("rows", "width", "group_count"),
    [(30, 50, 10), (90, 12, 25), (90, 8, 3), (90, 8, 6), (60, 5, 999)],
)
def test_held_out_predictions_equal_refitting_without_each_group(
    rows, width, group_count, monkeypatch
):
    monkeypatch.setattr(grouped_ridge, "ROWS_AT_ONCE", 16)
    rng = np.random.default_rng(rows + width)
    X, y = rng.normal(size=(rows, width)).astype(np.float32), rng.normal(size=(rows, 5))
    groups = rng.integers(group_count, size=rows)
    y[rng.random(rows) < 0.3, 1::2] = np.nan
    y[rng.random(rows) < 0.1, 2] = y[:, 4] = np.nan

    weights, held_out = grouped_ridge.grouped_ridge(X.__getitem__, y, groups, 0.7)

    assert not weights[:, 4].any()
    np.testing.assert_array_equal(np.isnan(held_out), np.isnan(y))
    oracle = Ridge(0.7, fit_intercept=False)
    for label, truth in enumerate(y.T[:4]):
        known = ~np.isnan(truth)
        expected = oracle.fit(X[known], truth[known]).coef_
        np.testing.assert_allclose(weights[:, label], expected, atol=1e-3)
        for group in np.unique(groups[known]):
            out, rest = known & (groups == group), known & (groups != group)
            expected = oracle.fit(X[rest], truth[rest]).predict(X[out])
            np.testing.assert_allclose(held_out[out, label], expected, atol=2e-3)
