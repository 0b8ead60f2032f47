import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from cutis.errors import CutisError, UnusableImage
from cutis.features.frames import crop_frame
from cutis.features.photos.root_sift import RootSift, shrink
from cutis.features.sift import dense_sift

VLFEAT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "vlfeat.py"))
needs_vlfeat = pytest.mark.skipif(not VLFEAT["LIBRARY"], reason="needs libvlfeat-dev")


def texture(height, width):
    field = gaussian_filter(np.random.default_rng(0).random((height, width), np.float32), 1.5)
    return (field - field.min()) / np.ptp(field)


def as_photo(grey):
    return Image.fromarray((60 + 190 * grey).astype(np.uint8)).convert("RGB")


def assert_as_vlfeat(grey, bin_size, step):
    descriptors, centres, contrast = dense_sift(grey, bin_size, step)
    expected = VLFEAT["dense_sift"](grey, bin_size, step)
    np.testing.assert_allclose(descriptors, expected[0], atol=2e-3)
    np.testing.assert_array_equal(centres, expected[1])
    np.testing.assert_allclose(contrast, expected[2], rtol=1e-3)


@needs_vlfeat
@pytest.mark.parametrize(("bin_size", "step"), [(3, 8), (6, 8), (14, 8), (32, 8), (4, 3), (1, 5)])
def test_descriptors_are_vlfeats(bin_size, step):
    assert_as_vlfeat(texture(105, 131), bin_size, step)


@needs_vlfeat
@pytest.mark.skipif("CUTIS_TEST_DATA" not in os.environ, reason="needs real data")
def test_descriptors_of_a_real_lesion_are_vlfeats():
    photo = Image.open(Path(os.environ["CUTIS_TEST_DATA"], "isic_uda1/images/ISIC_0000002.jpg"))
    for bin_size in RootSift.bin_sizes:
        assert_as_vlfeat(np.asarray(photo.convert("L"), np.float32) / 255, bin_size, 8)


@needs_vlfeat
def test_root_sift_is_the_root_of_vlfeats_with_faint_descriptors_zeroed():
    grey = texture(90, 120)
    grey[:, 60:] *= 0.02
    photo = as_photo(grey)
    cropped = np.asarray(crop_frame(photo).convert("L"), np.float32) / 255
    sift, centres, contrast = VLFEAT["dense_sift"](cropped, 3, 8)
    expected = np.sqrt(sift / sift.sum(axis=1, keepdims=True)) * (contrast >= 0.0025)[:, None]
    bag = RootSift(bin_sizes=(3,))(photo)
    assert 0.2 < bag.instances.any(axis=1).mean() < 0.8
    np.testing.assert_allclose(bag.instances / 255, expected, atol=1 / 255)
    np.testing.assert_allclose(bag.centres * cropped.shape[::-1], centres + 0.5, rtol=1e-6)


def test_an_atlas_picture_gives_4911_descriptors():
    small = shrink(Image.new("L", (768, 512)), RootSift.max_pixels)
    assert small.size == (387, 258)
    grey = texture(258, 387)
    assert sum(len(dense_sift(grey, size, 8)[0]) for size in RootSift.bin_sizes) == 4911


def test_small_pictures_are_not_enlarged():
    assert shrink(Image.new("L", (90, 40)), 100_000).size == (90, 40)


@pytest.mark.parametrize("slope", [1, -1])
def test_a_ramp_fills_one_orientation_and_nothing_is_negative(slope):
    ramp = np.tile(np.linspace(0, 1, 40, dtype=np.float32)[::slope], (40, 1))
    bins = dense_sift(ramp, 4, 8)[0].reshape(-1, 8)
    assert bins.min() >= 0
    assert (bins.argmax(axis=1) == (0 if slope == 1 else 4)).all()


def test_flat_pictures_give_zeros_and_tiny_ones_nothing():
    descriptors, _, contrast = dense_sift(np.full((30, 30), 0.5, np.float32), 3, 8)
    assert len(descriptors) == 9
    assert not descriptors.any()
    assert not contrast.any()
    for shape in [(9, 40), (40, 9), (1, 1)]:
        found = dense_sift(np.zeros(shape, np.float32), 3, 8)
        assert [part.shape for part in found] == [(0, 128), (0, 2), (0,)]


def test_a_photo_smaller_than_every_bin_is_unusable():
    with pytest.raises(UnusableImage, match="too small"):
        RootSift(bin_sizes=(32,))(as_photo(texture(60, 60)))


@pytest.mark.parametrize("setting", [{"step": 0}, {"bin_sizes": (0, 3)}, {"bin_sizes": ()}])
def test_bad_settings_are_named(setting):
    with pytest.raises(CutisError, match=next(iter(setting))):
        RootSift(**setting).prepare()
