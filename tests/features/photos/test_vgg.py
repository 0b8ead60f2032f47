import json
import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from scipy.io import savemat

from cutis.errors import CutisError
from cutis.features.frames import crop_frame
from cutis.features.networks.matconvnet import load_matconvnet
from cutis.features.photos.vgg import Vgg
from cutis.storage.archive import pack


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))


def tiny_layers():
    """VGG-M in miniature, for 224 px. No ReLU comes before the pool, so that its padding shows."""
    rng = np.random.default_rng(0)

    def conv(name, shape, stride=1, pad=0):
        filters = rng.normal(size=shape).astype(np.float32) / np.prod(shape[:3]) ** 0.5
        weights = np.empty(2, object)
        weights[:] = filters.astype(np.float32), rng.normal(size=(1, shape[3])).astype(np.float32)
        return {"type": "conv", "name": name, "weights": weights, "stride": stride, "pad": pad}

    pool = {"method": "max", "pool": [3, 2], "stride": 2, "pad": [0, 1, 0, 1]}
    return [
        conv("conv1", (7, 5, 3, 6), stride=[16, 20], pad=[1, 2, 0, 3]),
        {"type": "lrn", "name": "norm1", "param": [5, 2, 1e-4, 0.75]},
        {"type": "pool", "name": "pool1", **pool},
        conv("fc6", (7, 6, 6, 10)),
        {"type": "relu", "name": "relu6"},
        conv("fc7", (1, 1, 10, 12)),
        {"type": "relu", "name": "relu7"},
        conv("fc8", (1, 1, 12, 3)),
        {"type": "softmax", "name": "prob"},
    ]


MEAN = np.random.default_rng(1).uniform(100, 140, (224, 224, 3))


def write_model(path, layers, mean=MEAN, old=False):
    normalization = {"normalization": {"averageImage": mean}}
    for layer in layers if old else []:
        layer["type"] = layer["type"].replace("lrn", "normalize")
        if "weights" in layer:
            layer["filters"], layer["biases"] = layer.pop("weights")
    header = normalization if old else {"meta": normalization}
    savemat(path, {"layers": np.array(layers, object), **header})
    return path


def slide(x, size, layer, fill, reduce):
    top, bottom, left, right = np.broadcast_to(layer["pad"], 4)
    down, across = np.broadcast_to(layer["stride"], 2)
    x = np.pad(x, [(top, bottom), (left, right), (0, 0)], constant_values=fill)
    rows = range(0, x.shape[0] - size[0] + 1, down)
    columns = range(0, x.shape[1] - size[1] + 1, across)
    return np.array([[reduce(x[i : i + size[0], j : j + size[1]]) for j in columns] for i in rows])


def by_plain_loops(x):
    for layer in tiny_layers()[:7]:
        if layer["type"] == "conv":
            filters, biases = layer["weights"]
            x = slide(x, filters.shape, layer, 0, lambda w, f=filters: np.tensordot(w, f, 3))
            x = x + biases
        elif layer["type"] == "pool":
            x = slide(x, layer["pool"], layer, -np.inf, lambda w: w.max(axis=(0, 1)))
        elif layer["type"] == "lrn":
            _, kappa, alpha, beta = layer["param"]
            sums = [(x[..., max(k - 2, 0) : k + 3] ** 2).sum(axis=2) for k in range(x.shape[2])]
            x = x / (kappa + alpha * np.stack(sums, axis=2)) ** beta
        else:
            x = np.maximum(x, 0)
    return x.ravel()


def noise(height, width):
    return np.random.default_rng(2).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize(("old", "mean"), [(False, MEAN), (True, MEAN), (False, MEAN[:1, :1])])
def test_the_loader_matches_plain_loops(tmp_path, old, mean):
    network = load_matconvnet(write_model(tmp_path / "m.mat", tiny_layers(), mean, old), 224)
    found = network(torch.tensor(noise(224, 224)[None])).detach().numpy().ravel()
    assert found.shape == (12,)
    assert found.any()
    np.testing.assert_allclose(found, by_plain_loops(noise(224, 224) - mean), atol=1e-4)


def test_a_users_file_gives_unit_relu7_of_the_squeezed_photo(tmp_path):
    vgg = Vgg(str(write_model(tmp_path / "m.mat", tiny_layers()))).pinned()
    photo = Image.fromarray(noise(200, 300))
    square = crop_frame(photo).resize((224, 224), Image.Resampling.BICUBIC)
    expected = by_plain_loops(np.asarray(square) - MEAN)
    np.testing.assert_allclose(vgg(photo), expected / np.linalg.norm(expected), atol=1e-4)


def test_a_users_file_is_known_by_content_and_not_by_path(tmp_path):
    path = write_model(tmp_path / "private.mat", tiny_layers())
    vgg = Vgg(str(path)).pinned()
    assert "private" not in json.dumps(pack(vgg, {})) + vgg.notes()[0]
    assert Vgg(str(shutil.copy(path, tmp_path / "moved.mat"))).pinned() == vgg == vgg.pinned()
    assert Vgg(str(write_model(path, tiny_layers(), MEAN + 1))).pinned() != vgg


def test_the_stand_in_is_named_and_ends_at_relu7():
    assert "vgg16.tv_in1k" in Vgg().pinned().notes()[0]
    with torch.device("meta"):
        backbone = timm.create_model(Vgg.backbone, num_classes=0)
        assert backbone(torch.zeros(1, 3, 224, 224)).shape == (1, 4096)
    assert isinstance(list(backbone.pre_logits.children())[-1], torch.nn.ReLU)


def test_files_that_are_no_such_model_are_refused(tmp_path):
    with pytest.raises(CutisError, match="no such file"):
        Vgg(str(tmp_path / "absent.mat")).pinned()
    (tmp_path / "page.mat").write_text("<html>Not found</html>")
    odd = [{"type": "bnorm", "name": "bn1"}, *tiny_layers()]
    for path, reason in [
        (tmp_path / "page.mat", "cannot be read"),
        (write_model(tmp_path / "short.mat", tiny_layers()[:5]), "no layer"),
        (write_model(tmp_path / "odd.mat", odd), "bnorm"),
        (write_model(tmp_path / "unchained.mat", tiny_layers()[1:]), "cannot be read"),
    ]:
        with pytest.raises(CutisError, match=reason):
            Vgg(str(path)).pinned().prepare()
