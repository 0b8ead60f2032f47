import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

from cutis.errors import CutisError
from cutis.evaluation.splits import inner_splits
from cutis.learn.numerics.rbf_svm import RbfSvm, range_scale
from cutis.learn.numerics.svm import edge_notes, squared_distances, tune_svm


def ring(count=90):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, 3))
    y = (np.linalg.norm(X[:, :2], axis=1) + rng.normal(0, 0.3, count) > 1.4).astype(float)[:, None]
    return X, y, inner_splits(y, None, 3, 0)


def test_distances_are_scipys_across_blocks_of_half_precision():
    rng = np.random.default_rng(0)
    a, b = (rng.random((rows, 5000)).astype(np.float16) for rows in (6, 4))
    scale = rng.random(5000)
    expected = cdist(a * scale, b * scale, "sqeuclidean")
    np.testing.assert_allclose(squared_distances(a, b, scale), expected)
    np.testing.assert_allclose(squared_distances(a), cdist(a, a, "sqeuclidean"))


@pytest.mark.parametrize("balanced", [False, True])
def test_the_search_is_a_plain_grid_of_scikit_learn_svms(balanced):
    X, y, splits = ring()
    costs, gammas = (0.1, 3.0, 100.0, 1e4), (0.01, 0.3, 30.0)
    grid = [
        SVC(C=cost, gamma=gamma, class_weight="balanced" if balanced else None)
        for cost, gamma in product(costs, gammas)
    ]
    scores = [cross_val_predict(m, X, y[:, 0], cv=splits, method="decision_function") for m in grid]
    best = np.argmax([roc_auc_score(y, score) for score in scores])
    svm, held_out = RbfSvm.fit(X, y, splits, costs[::-1], gammas[::-1], balanced)
    assert (svm.cost[0], svm.gamma[0]) == (grid[best].C, grid[best].gamma)
    np.testing.assert_allclose(held_out[:, 0], scores[best], atol=0.01)
    expected = grid[best].fit(X, y[:, 0]).decision_function(X + 0.1)
    np.testing.assert_allclose(svm(X + 0.1)[:, 0], expected, atol=0.01)
    assert len(svm.support) == len(grid[best].support_)


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs libsvm-tools")
def test_scaling_and_decision_values_are_libsvms(tmp_path):
    X, y, splits = ring()
    X = np.column_stack([X * (1, 50, 0.01) + 7, np.full(len(X), 3.0)])
    beyond = X[:20] * (1.3, 1.3, 1, 2)  # out of the training range, and no longer constant

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    def dense(lines):
        rows = [dict(pair.split(":") for pair in line.split()[1:]) for line in lines]
        return np.array([[float(row.get(str(i), 0)) for i in range(1, 5)] for row in rows])

    dump_svmlight_file(X, 2 * y[:, 0] - 1, str(tmp_path / "train"), zero_based=False)
    dump_svmlight_file(beyond, np.ones(20), str(tmp_path / "test"), zero_based=False)
    (tmp_path / "scaled").write_bytes(run("svm-scale", "-s", "ranges", "train"))
    scaled = dense(run("svm-scale", "-r", "ranges", "test").decode().splitlines())
    run("svm-train", "-c", "8", "-g", "0.5", "scaled", "model")
    header, vectors = (tmp_path / "model").read_text().split("SV\n")
    assert "label 1 -1" in header
    dual = [float(line.split()[0]) for line in vectors.splitlines()]
    kernel = np.exp(-0.5 * cdist(scaled, dense(vectors.splitlines()), "sqeuclidean"))
    expected = kernel @ dual - float(header.split("rho ")[1].split()[0])

    svm, _ = RbfSvm.fit(X, y, splits, (8.0,), (0.5,), scale=range_scale(X))
    np.testing.assert_allclose(svm(beyond)[:, 0], expected, atol=0.01)


def test_ties_go_to_the_smaller_cost_and_the_earlier_kernel():
    y = np.repeat([[0.0], [1.0]], 9, axis=0)
    kernel = (2 * y - 1) @ (2 * y - 1).T
    tuned = tune_svm([lambda: kernel] * 2, y, inner_splits(y, None, 3, 0), (100.0, 1.0, 10.0))
    assert (tuned.kernel[0], tuned.cost[0]) == (0, 1.0)


def test_a_masked_row_is_as_if_absent():
    X, y, splits = ring()
    y[:15] = np.nan
    moved = np.vstack([X[:15] + 5, X[15:]])
    first, second = (RbfSvm.fit(x, y, splits, (1.0, 9.0), (0.1, 1.0))[0] for x in (X, moved))
    np.testing.assert_allclose(first(X), second(X), atol=1e-9)


def test_labels_without_two_classes_score_a_constant():
    X, y, splits = ring()
    y = np.column_stack([y * 0, y * 0 + 1, y * np.nan, np.arange(len(y)) == 0])
    svm, held_out = RbfSvm.fit(X, y, splits, (1.0,), (1.0,))
    np.testing.assert_array_equal(svm(X)[:, :3], [[-1, 1, 0]] * len(X))
    np.testing.assert_array_equal(held_out[:, :3], svm(X)[:, :3])
    assert np.isnan(held_out[0, 3])
    assert svm(X)[:, 3].argmax() == 0


def test_only_an_optimum_at_an_end_of_the_grid_is_noted():
    assert "largest of its costs (4)" in edge_notes("costs", np.array([2, 4]), (1, 2, 4))[0]
    assert not edge_notes("costs", np.array([2]), (1, 2, 4))
    assert not edge_notes("costs", np.array([2]), (2,))


@pytest.mark.parametrize("gammas", [(), (0.0,), (np.nan,)])
def test_a_bad_grid_is_refused(gammas):
    with pytest.raises(CutisError, match="gammas"):
        RbfSvm.fit(*ring(), gammas=gammas)
