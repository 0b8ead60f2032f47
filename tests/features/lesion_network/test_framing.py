import numpy as np
import pytest
from scipy import ndimage

from cutis.features.lesion_network.framing import SMALLEST_VIEW, close_view, lesion_box, main_lesion


def disc(across, down, radius, side=200):
    y, x = (np.indices((side, side)) + 0.5) / side
    return (np.hypot(x - across, y - down) < radius).astype(float)


def test_a_discs_box_is_its_centre_and_diameter():
    assert lesion_box(disc(0.3, 0.6, 0.1)) == pytest.approx([0.3, 0.6, 0.2, 0.2], abs=0.002)


def test_an_empty_outline_frames_the_whole_photo():
    box = lesion_box(main_lesion(np.zeros((40, 40))))
    assert close_view(box, 4 / 3, 1.7) == pytest.approx([0.5, 0.5, 1, 1])


def test_of_two_equal_spots_the_more_central_is_the_lesion():
    middle, corner = disc(0.55, 0.5, 0.05), disc(0.1, 0.1, 0.05)
    np.testing.assert_array_equal(main_lesion(middle + corner), middle)


@pytest.mark.parametrize("seed", range(10))
def test_the_main_lesion_is_one_of_scipys_components(seed):
    spots = (
        ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(40, 40)), 2) > 0.05
    ) * 1.0
    found, (labels, _) = main_lesion(spots) > 0, ndimage.label(spots)
    np.testing.assert_array_equal(found, labels == labels[found][0])


def test_a_close_view_lies_within_its_photo_and_is_square_where_it_fits():
    rng = np.random.default_rng(0)
    boxes, aspects = rng.random((500, 4)) ** [1, 1, 3, 3], np.exp(rng.uniform(-1, 1, 500))
    views = close_view(boxes, aspects, 1.7)
    assert (abs(views[:, :2] - 0.5) + views[:, 2:] / 2 <= 0.5 + 1e-9).all()
    assert (abs(boxes[:, :2] - views[:, :2]) <= views[:, 2:] / 2 + 1e-9).all()
    assert (views[:, 2:].max(axis=1) >= SMALLEST_VIEW - 1e-9).all()
    fits = (views[:, 2:] < 1).all(axis=1)
    assert fits.sum() > 100
    np.testing.assert_allclose((views[:, 2] * aspects)[fits], views[fits, 3])
