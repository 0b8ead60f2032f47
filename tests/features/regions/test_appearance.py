import numpy as np
import pytest
import pywt
from skimage.color import rgb2luv

from cutis.features.regions.appearance import describe_regions, normalised_inertia, to_luv


def test_luv_matches_scikit_image():
    rgb = np.random.default_rng(0).integers(0, 256, (64, 256, 3), np.uint8)
    rgb[0] = np.arange(256)[:, None]
    assert to_luv(rgb) == pytest.approx(rgb2luv(rgb), abs=0.01)


def test_colour_and_texture_match_pywavelets_on_whole_blocks():
    luv = np.random.default_rng(0).normal(size=(8, 16, 3)).astype(np.float32)
    regions = np.tile(np.arange(16) >= 6, (8, 1)).astype(np.int8)
    features = describe_regions(luv, regions)
    for region, lefts in enumerate([[0], [8, 12]]):
        blocks = [luv[y : y + 4, x : x + 4, 0] for y in (0, 4) for x in lefts]
        # PyWavelets gives horizontal, vertical and diagonal detail: LH, HL, HH.
        bands = np.array([pywt.dwt2(block, "haar")[1][::-1] for block in blocks])
        texture = np.sqrt(np.square(bands).mean(axis=(2, 3))).mean(axis=0)
        colour = luv[regions == region].mean(axis=0)
        assert features[region, :6] == pytest.approx([*colour, *texture], abs=1e-5)


def test_inertia_is_one_for_a_disc_and_known_for_a_square():
    disc = np.hypot(*(np.indices((200, 200)) - 99.5)) < 80
    assert normalised_inertia(disc.astype(np.int8), 2)[1] == pytest.approx(1, abs=1e-3)
    square = np.zeros((100, 100), np.int8)
    assert normalised_inertia(square, 1)[0, 1] == pytest.approx(np.pi / 3, abs=1e-3)


def test_a_region_without_a_whole_block_has_no_texture():
    regions = np.zeros((8, 8), np.int8)
    regions[0] = 1
    luv = np.random.default_rng(0).normal(size=(8, 8, 3)).astype(np.float32)
    assert describe_regions(luv, regions)[1, 3:6].tolist() == [0, 0, 0]
