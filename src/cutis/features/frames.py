"""Cropping the frame around a lesion photo. Black is cropped as in Fornaciali et al.'s script."""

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


def crop_frame(photo: Image.Image) -> Image.Image:
    return photo.crop(frame_box(photo))


def frame_box(photo: Image.Image) -> Box:
    """Find the left, top, right and bottom of the central 95% of what the frame encloses."""
    if min(photo.size) < SMALLEST_SIDE:
        raise UnusableImage(f"too small: {photo.width} x {photo.height} pixels")
    pixels = np.asarray(photo)
    top, bottom = _lit_span(pixels)
    left, right = _lit_span(pixels.transpose(1, 0, 2))
    if not np.ptp(pixels[top:bottom:4, left:right:4], axis=0).any():
        raise UnusableImage("blank: the picture shows no detail")
    across = round((right - left) * (1 - KEPT) / 2)
    down = round((bottom - top) * (1 - KEPT) / 2)
    return left + across, top + down, right - across, bottom - down


def photo_box(picture: Image.Image) -> Box:
    """Find the `frame_box` within any white margins, such as a page or a slide adds to a photo."""
    pixels = np.asarray(picture)
    if pixels[0, 0].min() < WHITE and pixels[-1, -1].min() < WHITE:
        return frame_box(picture)
    shown = Image.fromarray(pixels.min(axis=2) < WHITE).getbbox()
    if shown is None or min(np.subtract(shown[2:], shown[:2])) < min(picture.size) / 2:
        return frame_box(picture)  # A small patch on white may be a lesion on overexposed skin.
    left, top, right, bottom = frame_box(picture.crop(shown))
    return left + shown[0], top + shown[1], right + shown[0], bottom + shown[1]


def _lit_span(lines: np.ndarray) -> tuple[int, int]:
    """Find the span from the first lit line to the last, or all lines if too few are lit."""
    first = _dark_run(lines)
    end = len(lines) - _dark_run(lines[first:][::-1])
    return (first, end) if end - first >= SMALLEST_SIDE else (0, len(lines))


def _dark_run(lines: np.ndarray) -> int:
    for count, line in enumerate(lines):
        if np.square(line, dtype=np.int32).sum(axis=1).max() > 3 * BLACK**2:
            return count
    return len(lines)
