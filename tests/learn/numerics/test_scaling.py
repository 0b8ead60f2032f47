import numpy as np

from cutis.learn.numerics.scaling import Scaling, mean_and_deviation


def test_moments_do_not_depend_on_how_the_rows_are_divided():
    rows = np.random.default_rng(0).normal([0, 1e6, -3], [1, 1, 1e-3], (100, 3))
    found = mean_and_deviation(np.split(rows, [0, 1, 40, 40, 97]))
    np.testing.assert_allclose(found, [rows.mean(axis=0), rows.std(axis=0)], rtol=1e-8)


def test_a_constant_feature_counts_for_nothing_however_it_is_rounded():
    rows = np.column_stack([np.full(30, 0.1), np.zeros(30), np.arange(30) % 2])
    assert mean_and_deviation(np.split(rows, [7, 18]))[1].tolist()[:2] == [0, 0]
    assert Scaling.fit(rows)(np.array([[5.0, 5.0, 1.0]])).tolist() == [[0, 0, 1]]
