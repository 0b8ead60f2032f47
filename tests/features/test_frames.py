import numpy as np
import pytest
from PIL import Image

from cutis.errors import UnusableImage
from cutis.features.frames import frame_box, photo_box


def textured(low, high, shape=(200, 400, 3)):
    return np.random.default_rng(0).integers(low, high, shape, dtype=np.uint8)


def test_keeps_the_central_95_percent_inside_the_frame():
    framed = np.pad(textured(90, 200), ((10, 30), (20, 40), (0, 0)), constant_values=51)
    assert frame_box(Image.fromarray(framed)) == (30, 15, 410, 205)


@pytest.mark.parametrize("colour", [0, 255])
def test_margins_of_any_width_are_cropped(colour):
    for top, bottom, left, right in np.random.default_rng(0).integers(0, 30, (20, 4)):
        margins = ((top, bottom), (left, right), (0, 0))
        framed = Image.fromarray(np.pad(textured(90, 200), margins, constant_values=colour))
        assert photo_box(framed) == (left + 10, top + 5, left + 390, top + 195)


def test_a_dark_photo_is_not_cropped_to_nothing():
    assert frame_box(Image.fromarray(textured(0, 40))) == (10, 5, 390, 195)


@pytest.mark.parametrize(
    ("picture", "reason"),
    [(Image.new("RGB", (200, 200), "pink"), "blank"), (Image.new("RGB", (200, 8)), "too small")],
)
def test_unusable_pictures(picture, reason):
    with pytest.raises(UnusableImage, match=reason):
        frame_box(picture)
