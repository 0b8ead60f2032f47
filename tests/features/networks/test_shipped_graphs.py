import numpy as np
import pytest
import torch
from onnx import TensorProto
from onnxruntime.quantization.quant_utils import quantize_data
from PIL import Image

from cutis.features.networks import dinov2
from cutis.features.networks.shipped_graphs import Rounded
from cutis.features.photos.encoder import Encoder


def test_rounding_equals_onnx_runtimes():
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(40, 300)) * 10.0 ** rng.integers(-9, 3, (40, 1))).astype("f4")
    matrix[0] = 0
    for row, steps, scale in zip(matrix, *Rounded.of(matrix), strict=True):
        *_, zero, right_scale, right_steps = quantize_data(row, TensorProto.INT8, True, True)
        assert (zero, right_scale) == (0, scale)
        np.testing.assert_array_equal(steps, right_steps)


@pytest.mark.parametrize("length", [10, 16, 36])
def test_shrinking_equals_pytorchs(length):
    rows = np.random.default_rng(0).normal(size=(37, 50)).astype(np.float32)
    right = torch.nn.functional.interpolate(
        torch.tensor(rows)[None, None], (length, 50), mode="bicubic", antialias=True
    )
    np.testing.assert_allclose(dinov2.shrunk(rows, length), right[0, 0], atol=1e-5)


def test_only_the_known_weights_at_the_usual_side_get_a_shipped_graph():
    assert dinov2.shipped_reading("tokens", "vit_small_patch14_dinov2.lvd142m", 224)
    assert not dinov2.shipped_reading("tokens", "dinov2-small", 336)
    assert not dinov2.shipped_reading("tokens", "dinov2-base", 224)
    assert not dinov2.shipped_reading("tokens", f"dinov2-small@main#{'0' * 16}", 224)


def test_damaged_tensors_in_the_cache_are_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path))
    photo = Image.fromarray(np.random.default_rng(0).integers(256, size=(99, 99, 3), dtype="u1"))
    right = Encoder(precision="int8").pinned()(photo)
    (entry,) = tmp_path.rglob("*.zip")
    with entry.open("r+b") as file:
        file.seek(1 << 20)
        file.write(bytes(1 << 20))
    np.testing.assert_array_equal(Encoder(precision="int8").pinned()(photo), right)
