import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import disk
from skimage.segmentation import chan_vese

from cutis.features.photos.level_set import level_set
from cutis.features.photos.segmentation import (
    lesion_mask,
    median_filter,
    open_then_close,
    starting_disc,
    two_means,
)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def clean_lesion(seed, lesion=70, skin=190):
    rng = np.random.default_rng(seed)
    down, across = np.indices((64, 80)) - np.array([32, 40])[:, None, None]
    border = rng.uniform(13, 22) + 3 * np.sin(3 * np.arctan2(down, across) + rng.uniform(0, 6))
    truth = np.hypot(down, across) < border
    return (np.where(truth, lesion, skin) + rng.normal(0, 8, truth.shape)).astype(np.uint8), truth


@pytest.mark.parametrize("seed", range(3))
def test_both_contours_overlap_scikit_images(seed):
    grey, truth = clean_lesion(seed)
    expected = chan_vese(grey, mu=0.25, tol=0, max_num_iter=300, init_level_set="small disk")
    for contour in (two_means, level_set):
        assert dice(contour(grey, starting_disc(grey.shape)), expected) > 0.97
        assert dice(lesion_mask(grey, contour), truth) > 0.97


@pytest.mark.parametrize("contour", [two_means, level_set])
def test_a_lesion_may_be_lighter_than_the_skin(contour):
    grey, truth = clean_lesion(0, lesion=190, skin=70)
    assert dice(lesion_mask(grey, contour), truth) > 0.97


def test_the_level_set_moves_half_a_pixel_a_step_at_most():
    grey, _ = clean_lesion(0)
    start = starting_disc(grey.shape)
    moved = level_set(grey, start, iterations=4) != start
    distance = ndimage.distance_transform_edt(start) + ndimage.distance_transform_edt(~start)
    assert 1 < distance[moved].max() <= 2.5


def test_smoothness_alone_shrinks_a_disc():
    start = starting_disc((60, 60))
    shrunk = level_set(np.zeros((60, 60), np.uint8), start, iterations=30, tolerance=0)
    assert 0 < shrunk.sum() < start.sum()


@pytest.mark.parametrize("width", [1, 3, 9])
def test_the_median_filter_is_scipys(width):
    grey = np.random.default_rng(width).integers(0, 256, (30, 41), np.uint8)
    expected = ndimage.median_filter(grey, width, mode="nearest")
    np.testing.assert_array_equal(median_filter(grey, width), expected)


@pytest.mark.parametrize("radius", [1, 3, 5])
def test_morphology_is_scipys(radius):
    mask = ndimage.gaussian_filter(np.random.default_rng(radius).normal(size=(70, 90)), 4) > 0
    eroded = ndimage.binary_erosion(mask, disk(radius), border_value=1)
    dilated = ndimage.binary_dilation(eroded, disk(radius), iterations=2)
    expected = ndimage.binary_erosion(dilated, disk(radius), border_value=1)
    np.testing.assert_array_equal(open_then_close(mask, radius), expected)


@pytest.mark.parametrize("contour", [two_means, level_set])
def test_a_second_spot_is_left_out(contour):
    grey, truth = clean_lesion(1)
    grey[2:10, 2:10] = 70
    mask = lesion_mask(grey, contour)
    assert not mask[:10, :10].any()
    assert dice(mask, truth) > 0.97


def test_a_dark_border_is_the_largest_region_but_not_the_central_one():
    grey, truth = clean_lesion(2)
    grey = np.pad(grey, [(0, 0), (30, 30)], constant_values=190)
    truth = np.pad(truth, [(0, 0), (30, 30)])
    grey[:, :28] = 70
    assert dice(lesion_mask(grey, two_means, "central"), truth) > 0.97
    assert dice(lesion_mask(grey, two_means, "largest"), truth) == 0


def test_a_flat_picture_has_no_lesion():
    assert not lesion_mask(np.full((40, 40), 120, np.uint8), two_means).any()
