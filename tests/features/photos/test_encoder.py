import shutil

import numpy as np
import pytest
import timm
import torch

from cutis.data.images.reading import read_image
from cutis.errors import CutisError
from cutis.features.networks import runtime
from cutis.features.networks.backbones import CellEmbedding, Embedding, load_backbone
from cutis.features.photos.encoder import Encoder
from cutis.features.photos.frozen_blocks import Trunk


@pytest.fixture(scope="module")
def photo(lesions):
    return read_image(min((lesions.parent / "images").iterdir()))


def test_float32_equals_timm_and_int8_is_close(tiny_encoder, photo):
    encoder = Encoder(str(tiny_encoder), "float32", 32).pinned()
    network = timm.create_model(f"local-dir:{tiny_encoder}", pretrained=True).eval()
    pixels = torch.tensor(encoder.square(photo) / 127.5 - 1, dtype=torch.float32)
    tokens = network.forward_features(pixels.permute(2, 0, 1)[None])[0].detach().numpy()
    exact = encoder(photo)
    np.testing.assert_allclose(exact[-64:], [*tokens[0], *tokens[1:].mean(axis=0)], atol=1e-4)
    assert np.corrcoef(exact, Encoder(str(tiny_encoder), "int8", 32).pinned()(photo))[0, 1] > 0.99
    module = Embedding(load_backbone(encoder.encoder, 32))
    np.testing.assert_allclose(
        runtime.in_torch(module, "cpu")(encoder.square(photo)), exact, atol=1e-4
    )


@pytest.mark.parametrize(("name", "blocks"), [("test_vit", (2, 6)), ("test_resnet", ())])
def test_cells_average_to_the_embedding(name, blocks):
    backbone = timm.create_model(name, num_classes=0).eval()
    pixels = torch.randint(256, (1, 160, 160, 3), dtype=torch.uint8, generator=torch.manual_seed(0))
    cells = CellEmbedding(backbone, blocks)(pixels)
    torch.testing.assert_close(cells[:, 1:].mean(1), cells[:, 0], atol=1e-4, rtol=1e-4)
    assert torch.equal(cells[:, 0], Embedding(backbone, blocks)(pixels))


def test_the_trunk_gives_the_same_varied_views_every_time(tiny_encoder, photo):
    trunk = Trunk(str(tiny_encoder), "int8", 32, views=3).pinned()
    tokens = trunk(photo).tokens
    assert tokens.shape == (3, 1 + 4, 32)
    np.testing.assert_array_equal(tokens, trunk(photo).tokens)
    np.testing.assert_array_equal(tokens[:1], trunk.for_scoring()(photo).tokens)
    assert not np.allclose(tokens[1], tokens[2])


def test_local_weights_are_known_by_content(tiny_encoder, tmp_path):
    copy = shutil.copytree(tiny_encoder, tmp_path / "copy")
    assert Encoder(str(copy)).pinned() == Encoder(str(tiny_encoder)).pinned()
    (copy / "config.json").write_text("{}")
    assert Encoder(str(copy)).pinned() != Encoder(str(tiny_encoder)).pinned()


def test_cuda_makes_float16_the_default(monkeypatch):
    for present, precision in [(True, "float16"), (False, "int8")]:
        monkeypatch.setattr(runtime, "has_cuda", lambda present=present: present)
        assert Encoder().pinned().precision == precision


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"encoder": "dino-tiny"}, "neither a folder nor"), ({"precision": "half"}, "int8, float16")],
)
def test_bad_settings(settings, message):
    with pytest.raises(CutisError, match=message):
        Encoder(**settings).pinned().prepare()


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(CutisError, match=r"no route.*into a folder"):
        Encoder(side=56).pinned().prepare()


def test_a_damaged_network_is_made_again(tiny_encoder, photo, tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path))
    right = Encoder(str(tiny_encoder), "int8", 32).pinned()(photo)
    (weights,) = tmp_path.rglob("*.data")
    weights.write_bytes(weights.read_bytes()[::-1])
    np.testing.assert_array_equal(Encoder(str(tiny_encoder), "int8", 32).pinned()(photo), right)
