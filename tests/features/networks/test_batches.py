"""The GPU's path, with the CPU as its device."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import timm
import torch

import cutis
from cutis.errors import CutisError
from cutis.features.networks import runtime
from cutis.features.networks.backbones import CellEmbedding
from cutis.features.networks.runtime import Batched, in_torch


def test_waiting_inputs_share_a_batch_and_get_their_own_answers():
    batches, release = [], threading.Event()

    def run(batch):
        release.wait()
        batches.append(batch)
        return -batch

    batched = Batched(run, 4)
    with ThreadPoolExecutor(9) as threads:
        answers = threads.map(batched, np.arange(9)[:, None])
        while len(batched._waiting) < 5:
            time.sleep(0.01)
        release.set()
        assert [answer[0] for answer in answers] == list(range(0, -9, -1))
    assert {batch.shape for batch in batches} == {(4, 1)}
    assert max(len(np.unique(batch)) for batch in batches) == 4


def test_an_overflow_is_refused_in_the_caller():
    layer = torch.nn.Linear(4, 1)
    torch.nn.init.constant_(layer.weight, 1e4)
    with pytest.raises(CutisError, match=r"overflows.*float32"):
        in_torch(layer, "cpu", half=True)(np.full(4, 100, dtype=np.float32))


def test_a_convolutional_networks_cells_stay_with_their_picture():
    module = CellEmbedding(timm.create_model("test_resnet", num_classes=0).eval(), ())
    pixels = torch.tensor(np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype="u1"))
    torch.testing.assert_close(module(pixels)[2], module(pixels[2:])[0])


def test_a_model_trained_in_half_precision_agrees_at_float32(
    lesions, tiny_encoder, monkeypatch, tmp_path
):
    with monkeypatch.context() as gpu:
        gpu.setenv("CUTIS_CACHE", str(tmp_path / "gpu"))
        gpu.setattr(runtime, "has_cuda", lambda: True)
        gpu.setattr(runtime, "in_torch", lambda module, _, half: in_torch(module, "cpu", half))
        model = cutis.train(lesions, encoder=str(tiny_encoder), settings={"side": 32})
        model.save(tmp_path / "half.cutis")
        halves = model.screen(lesions)["p_melanoma"]
        alone = model.without_cache().screen(lesions.parent / model.screen(lesions)["image"][5])
    assert model.extractor.precision == "float16"
    assert alone["p_melanoma"][0] == halves[5]
    exact = cutis.load_model(tmp_path / "half.cutis", tiny_encoder).screen(lesions)["p_melanoma"]
    assert 0 < (halves - exact).abs().max() < 0.02
