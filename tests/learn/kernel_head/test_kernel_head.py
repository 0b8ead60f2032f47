import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from cutis.learn.kernel_head.head import KernelHead
from cutis.storage.archive import pack


def curved(count, seed):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(count, 4))
    mixing = np.random.default_rng(0).normal(size=(4, 30))
    X = hidden @ mixing + 0.5 * rng.normal(size=(count, 30))
    y = hidden[:, 0] ** 2 + hidden[:, 1] + 0.5 * rng.normal(size=count) > 1.5
    return X.astype(np.float32), y[:, None].astype(float)


@pytest.fixture(scope="module")
def head():
    return KernelHead().fit(*curved(600, 1))


def test_matches_exact_kernel_ridge(head):
    (X, y), (new, truth) = curved(600, 1), curved(1000, 2)
    scaler = StandardScaler().fit(X)
    exact = KernelRidge(alpha=0.3, kernel="rbf", gamma=1 / 30).fit(
        scaler.transform(X), y - y.mean()
    )
    theirs, ours = exact.predict(scaler.transform(new)), head.decision_function(new)
    assert np.corrcoef(theirs.ravel(), ours.ravel())[0, 1] > 0.98
    assert roc_auc_score(truth, ours) > roc_auc_score(truth, theirs) - 0.005


def test_probabilities_and_threshold_hold_on_new_data(head):
    new, truth = curved(4000, 3)
    assert head.predict_proba(new).mean() == pytest.approx(truth.mean(), abs=0.03)
    assert head.predict(new)[truth == 1].mean() == pytest.approx(0.95, abs=0.035)


def test_stores_no_training_vector():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 200)).repeat(3, axis=0).astype(np.float32)
    head = KernelHead().fit(X, (X[:, :1] > 0) * 1.0, np.arange(40).repeat(3))
    arrays = {}
    pack(head, arrays)
    assert all(len(X) not in array.shape for array in arrays.values())
    likeness = np.corrcoef(head.landmarks_, (X - head.mean_) * head.scale_)[:10, 10:]
    assert len(head.landmarks_) == 10
    assert likeness.max() < 0.7


def test_repeated_images_do_not_flatter_the_held_out_scores():
    rng = np.random.default_rng(0)
    X, y = (
        rng.normal(size=(150, 400)).repeat(2, axis=0),
        rng.integers(2, size=(150, 1)).repeat(2, 0),
    )
    assert roc_auc_score(y, KernelHead().fit(X, y).held_out) > 0.8
    assert roc_auc_score(y, KernelHead().fit(X, y, np.arange(300) // 2).held_out) < 0.62


def test_unknown_labels_change_no_other_label():
    X, y = curved(200, 4)
    partly = np.where(np.arange(200)[:, None] % 3, y, np.nan)
    both = KernelHead().fit(X, np.hstack([y, partly])).predict_proba(X)
    np.testing.assert_allclose(both[:, :1], KernelHead().fit(X, y).predict_proba(X), atol=1e-4)
    assert np.isfinite(both).all()


def test_novelty_tells_foreign_vectors(head):
    new, _ = curved(1000, 6)
    assert (head.novelty(new) > 1).mean() < 0.02
    assert (head.novelty(np.random.default_rng(0).normal(0, 6, (50, 30))) > 1).all()


def test_the_gradient_matches_finite_differences(head):
    x, step = curved(1, 5)[0][0], 0.02 * np.random.default_rng(0).normal(size=30)
    ahead, behind = head.decision_function([x + step, x - step])
    gradient = head._gradient((x - head.mean_) * head.scale_)
    np.testing.assert_allclose((step * head.scale_) @ gradient, (ahead - behind) / 2, rtol=0.02)


def test_the_hottest_cell_is_the_positive_one_among_noisy_cells():
    rng = np.random.default_rng(0)
    sign, y = rng.choice([-1, 1], 60), rng.integers(2, size=(300, 1))
    head = KernelHead().fit(y * sign + rng.normal(size=(300, 60)), y)
    bags = rng.normal(size=(40, 16, 60))
    bags[:, 5] += sign
    assert np.mean([scores.argmax() == 5 for scores in head.explain(bags)]) > 0.9
