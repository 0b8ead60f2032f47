"""Cropping the frame around a lesion photo. Black is cropped as in Fornaciali et al.'s script."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from cutis.errors import UnusableImage

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

BLACK = 51
"""Root-mean-square RGB up to which a pixel is frame: within 20% of black."""
WHITE = 235
"""From this value in every channel, a pixel can be margin."""
KEPT = 0.95
SMALLEST_SIDE = 32
STRIP = 8
"""How many lines are read at once."""


def crop_frame(photo: Image.Image) -> Image.Image:
    return photo.crop(frame_box(photo))


def frame_box(photo: Image.Image) -> Box:
    """Find the left, top, right and bottom of the central 95% of what the frame encloses.

    It reads inwards from each edge, and so seldom touches most of the pixels.
    """
    if min(photo.size) < SMALLEST_SIDE:
        raise UnusableImage(f"too small: {photo.width} x {photo.height} pixels")
    width, height = photo.size
    top, bottom = _lit_span(height, lambda y: _lit(photo, (0, y, width, y + STRIP)))
    left, right = _lit_span(width, lambda x: _lit(photo, (x, 0, x + STRIP, height)).T)
    columns = (np.asarray(photo.crop((x, top, x + 1, bottom))) for x in range(left, right, 4))
    if not any((column[::4] != column[0]).any() for column in columns):
        raise UnusableImage("blank: the picture shows no detail")
    across = round((right - left) * (1 - KEPT) / 2)
    down = round((bottom - top) * (1 - KEPT) / 2)
    return left + across, top + down, right - across, bottom - down


def photo_box(picture: Image.Image) -> Box:
    """Find the `frame_box` within any white margins, such as a page or a slide adds to a photo."""
    corners = np.array([picture.getpixel((0, 0)), picture.getpixel((-1, -1))])
    if (corners.min(axis=1) < WHITE).all():
        return frame_box(picture)
    shown = picture.point(lambda value: value < WHITE).getbbox()
    if shown is None or min(np.subtract(shown[2:], shown[:2])) < min(picture.size) / 2:
        return frame_box(picture)  # A small patch on white may be a lesion on overexposed skin.
    left, top, right, bottom = frame_box(picture.crop(shown))
    return left + shown[0], top + shown[1], right + shown[0], bottom + shown[1]


def _lit_span(length: int, strip_at: Callable[[int], np.ndarray]) -> tuple[int, int]:
    """Find the span from the first lit line to the last, or all lines if too few are lit.

    `strip_at` gives the lit pixels of the lines from a given one, a row for each line.
    """

    def lit_lines(start: int) -> list[int]:
        return (start + np.flatnonzero(strip_at(start).any(axis=1))).tolist()

    starts = range(0, length, STRIP)
    first = next((lines[0] for lines in map(lit_lines, starts) if lines), length)
    end = next((lines[-1] + 1 for lines in map(lit_lines, reversed(starts)) if lines), 0)
    return (first, end) if end - first >= SMALLEST_SIDE else (0, length)


def _lit(photo: Image.Image, box: Box) -> np.ndarray:
    """Mark the pixels of a box that are not black. Beyond the photo's edge, all are black."""
    pixels = np.asarray(photo.crop(box), dtype=np.float32)
    return np.square(pixels) @ np.ones(3, dtype=np.float32) > 3 * BLACK**2
