import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cutis.data.bags import TokenViews
from cutis.features.networks.adaptation import Adaptation
from cutis.features.networks.weights import pin_weights
from cutis.learn.finetune import training_loop
from cutis.learn.finetune.learner import Finetune


def planted(count, seed):
    rng = np.random.default_rng(seed)
    y = (np.arange(count) % 2)[:, None] * 1.0
    outputs = rng.normal(size=(count, 2, 6 + 5, 32))
    outputs[:, :, 6:, ::4] += 2 * y[:, :, None, None]
    return [TokenViews.of(views) for views in outputs], y


@pytest.fixture
def recipe(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))
    return Finetune(
        encoder=pin_weights(str(tiny_encoder)), side=32, epochs=3, batch_size=8, learning_rate=1e-3
    )


def test_learns_and_calibrates_on_whole_groups(recipe):
    (X, y), (new, truth) = planted(120, 0), planted(80, 1)
    groups = np.arange(120) // 4
    recipe.fit(X, y, groups, np.where(y[:, 0] == 1, "melanoma", ""))
    assert roc_auc_score(truth, recipe.predict_proba(new)) > 0.9
    held = ~np.isnan(recipe.held_out[:, 0])
    assert held.sum() == 24
    assert not set(groups[held]) & set(groups[~held])


def test_a_resumed_run_ends_like_an_unbroken_one(recipe, monkeypatch, tmp_path, tiny_encoder):
    X, y = planted(40, 0)
    diagnoses, train_epoch, epochs = np.full(40, "nevus"), training_loop._train_epoch, []

    def interrupted_once(*arguments):
        epochs.append(arguments[-1])
        if len(epochs) == 3:
            raise KeyboardInterrupt
        train_epoch(*arguments)

    monkeypatch.setattr(training_loop, "_train_epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        recipe.adapt(X, y, diagnoses)
    resumed = recipe.adapt(X, y, diagnoses)
    assert epochs == [0, 1, 2, 2]
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "other"))
    pin_weights(str(tiny_encoder))
    np.testing.assert_array_equal(recipe.adapt(X, y, diagnoses).head, resumed.head)


def test_an_adaptation_keeps_each_change_to_half_a_step():
    rng = np.random.default_rng(0)
    public = {"w": rng.normal(size=(8, 50)), "b": np.zeros(8)}
    tuned = {"w": public["w"] + rng.uniform(-0.01, 0.01, (8, 50)), "b": np.zeros(8)}
    restored = Adaptation.between(public, tuned).applied_to(public)
    for name, weights in tuned.items():
        np.testing.assert_allclose(restored[name], weights, atol=0.01 / 254, rtol=0)
