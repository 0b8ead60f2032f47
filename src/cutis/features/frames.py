"""Cropping the black frame around a lesion photo (Fornaciali et al.'s reference script)."""

import numpy as np
from PIL import Image

from cutis.errors import UnusableImage

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

BLACK = 51
"""Root-mean-square RGB up to which a pixel is frame: within 20% of black."""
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
