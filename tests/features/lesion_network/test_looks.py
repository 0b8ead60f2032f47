import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from cutis.data.images.reading import read_image
from cutis.features.lesion_network import looks
from cutis.features.lesion_network.framing import CLOSE_SIDE
from cutis.features.lesion_network.network import network_of, weights_of


def noise(width, height):
    pixels = np.random.default_rng(0).integers(60, 256, (height, width, 3), dtype=np.uint8)
    return Image.fromarray(pixels)


def test_a_look_agrees_with_pytorch(tiny_starter):
    photo, extractor = noise(CLOSE_SIDE, CLOSE_SIDE), tiny_starter.extractor
    look, network = extractor.look(np.array(photo)), network_of(extractor.weights)
    with torch.no_grad():
        depths = network.trunk(torch.tensor(np.array(photo)).permute(2, 0, 1)[None] / 255)
        outline = network.outline(depths[:, -1])
        answers = network(network.summary(depths, outline))
    np.testing.assert_allclose(look.embedding, answers.embedding[0], atol=1e-4)
    np.testing.assert_allclose(look.outline, outline[0].sigmoid(), atol=1e-4)
    logits = tiny_starter.learner.logits([np.tile(look.embedding, 2)])
    np.testing.assert_allclose(logits, answers.opinions.mean(1), atol=1e-4)


def test_the_cells_average_to_the_features(tiny_starter):
    seen = tiny_starter.extractor.inspect(noise(300, 200))
    np.testing.assert_allclose(seen.cells.mean(axis=0), seen.features, atol=1e-5)


def test_a_small_lesion_is_cut_from_the_full_size_file(tiny_starter, tmp_path, monkeypatch):
    noise(3200, 2400).save(tmp_path / "wide.jpg")
    monkeypatch.setattr(looks, "likely_box", lambda _: np.array([0.25, 0.5, 0.01, 0.01]))
    squeezed, shown = looks.squeezed, []
    monkeypatch.setattr(looks, "squeezed", lambda *given: shown.append(given) or squeezed(*given))
    reduced = read_image(tmp_path / "wide.jpg", tiny_starter.extractor.side_needed)
    tiny_starter.extractor.inspect(reduced, tmp_path / "wide.jpg")
    photo, (left, top, right, bottom), _ = shown[1]
    assert photo.width > reduced.width
    assert right - left == pytest.approx(bottom - top)
    assert right - left >= CLOSE_SIDE / looks.MOST_ENLARGED
    assert (left + right) / 2 / photo.width == pytest.approx(0.26, abs=0.01)


def test_storing_weights_again_changes_none(tiny_starter):
    weights = tiny_starter.extractor.weights
    again = weights_of(network_of(weights), weights.classes)
    for name in weights.names:
        np.testing.assert_allclose(again.array(name), weights.array(name), rtol=1e-5, atol=1e-12)


def test_extractors_are_equal_by_their_weights(tiny_starter):
    extractor = tiny_starter.extractor
    assert pickle.loads(pickle.dumps(extractor)) == extractor
    assert replace(extractor, weights=replace(extractor.weights, digest="0")) != extractor
