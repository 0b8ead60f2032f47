import numpy as np
import pytest
import pywt
from PIL import Image

from cutis.errors import CutisError, UnusableImage
from cutis.features.frames import crop_frame
from cutis.features.photos.segmentation import lesion_mask, two_means
from cutis.features.photos.wavelets import WaveletPatches, haar_statistics


def by_pywavelets(patch, levels=3):
    approximation, *details = pywt.wavedec2(patch.astype(float), "haar", level=levels)
    bands = [band for level in reversed(details) for band in level] + [approximation]
    return np.ravel([(band.mean(), band.std(ddof=1)) for band in bands])


def lesion_photo(radius=35):
    down, across = np.indices((120, 160))
    skin = np.where(np.hypot(down - 55, across - 85) < radius, 80, 190)
    noise = np.random.default_rng(0).integers(-20, 20, (120, 160, 3))
    return Image.fromarray((skin[..., None] + noise).astype(np.uint8))


@pytest.mark.parametrize(("side", "levels"), [(24, 3), (32, 3), (12, 2)])
def test_haar_statistics_are_pywavelets(side, levels):
    patches = np.random.default_rng(0).integers(0, 256, (5, side, side), np.uint8)
    expected = [by_pywavelets(patch, levels) for patch in patches]
    np.testing.assert_allclose(haar_statistics(patches, levels), expected, atol=1e-3)


@pytest.mark.parametrize("quirks", [False, True])
def test_patches_are_those_centred_in_the_lesion(quirks):
    cropped = crop_frame(lesion_photo())
    grey = np.asarray(cropped.convert("L"))
    mask, plane = lesion_mask(grey, two_means), np.asarray(cropped)[..., 0] if quirks else grey
    expected = [
        by_pywavelets(np.pad(plane[y : y + 24, x : x + 24], 4 * quirks, "symmetric"))
        for y in range(0, grey.shape[0] - 23, 10)
        for x in range(0, grey.shape[1] - 23, 10)
        if mask[y + 11, x + 11]
    ]
    bag = WaveletPatches(channel="red" if quirks else "grey", mirror_patches=quirks)(lesion_photo())
    np.testing.assert_allclose(bag.instances, expected, atol=1e-3)
    np.testing.assert_allclose(bag.centres.mean(axis=0), (0.53, 0.46), atol=0.02)


def test_the_level_set_selects_the_same_patches_on_a_clean_lesion():
    fast, slow = (WaveletPatches(segmentation=name) for name in ("two-means", "level-set"))
    np.testing.assert_array_equal(fast(lesion_photo()).centres, slow(lesion_photo()).centres)


def test_without_a_lesion_the_central_disc_is_used(caplog):
    pixels = np.full((300, 300, 3), 200, np.uint8)
    pixels[::20, ::20] = pixels[7::20, 7::20] = pixels[8::20, 8::20] = 90
    bag = WaveletPatches()(Image.fromarray(pixels))
    assert "No lesion" in caplog.text
    assert 0.2 < np.linalg.norm(bag.centres - 0.5, axis=1).max() < 0.26


def test_a_photo_smaller_than_a_patch_is_unusable():
    with pytest.raises(UnusableImage, match="too small"):
        WaveletPatches(patch_size=128)(lesion_photo())


@pytest.mark.parametrize(
    "setting",
    [{"patch_size": 20}, {"patch_size": 8}, {"channel": "x"}, {"segmentation": "x"}, {"step": 0}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(CutisError, match=next(iter(setting))):
        WaveletPatches(**setting).prepare()
