"""Packing circles into patches of one tissue cluster: the nodes of the tissue graph."""

import numpy as np
from numba import njit

SMALLEST_CIRCLE = 20
"""Pixels, so a radius of 2.52."""
STRIP = 64


def pack_circles(labels: np.ndarray) -> np.ndarray:
    """Pack disjoint discs that each hold one label, as (circles, 3) y, x and squared radius.

    They sit on local maxima of the distance transform and are taken largest first. A disc is
    the pixels strictly within its radius.
    """
    circles = _maxima(squared_distances(labels))
    circles = circles[np.argsort(-circles[:, 2], kind="stable")]
    return circles[_fitting(circles, *labels.shape)]


@njit(cache=True, nogil=True)
def squared_distances(labels: np.ndarray) -> np.ndarray:
    """Each pixel's squared distance to the nearest one of another label or off the picture."""
    height, width = labels.shape
    upright = np.ones((height, width), np.int32)
    for y in range(1, height - 1):
        for x in range(width):
            upright[y, x] = upright[y - 1, x] * (labels[y, x] == labels[y - 1, x]) + 1
    for y in range(height - 2, -1, -1):
        for x in range(width):
            below = upright[y + 1, x] * (labels[y, x] == labels[y + 1, x])
            upright[y, x] = min(upright[y, x], below + 1)
    squared = np.empty((height, width), np.int32)
    row = np.zeros(3 * width, np.int32)
    for y in range(height):
        _along_row(labels[y], squared[y])
        for x in range(width):
            row[np.uint32(width + x)] = upright[y, x] ** 2
        for start in range(0, width, STRIP):
            _lower_strip(squared[y, start : start + STRIP], row, width + start)
    return squared


@njit(cache=True, nogil=True, inline="always")
def _along_row(labels: np.ndarray, squared: np.ndarray) -> None:
    """The squared distance to the nearer end of each pixel's run."""
    last = len(labels) - 1
    squared[0] = run = 1
    for x in range(last):
        run = run * (labels[x + 1] == labels[x]) + 1
        squared[x + 1] = run
    squared[last] = run = 1
    for x in range(last):
        run = run * (labels[last - x - 1] == labels[last - x]) + 1
        squared[last - x - 1] = min(squared[last - x - 1], run) ** 2


@njit(cache=True, nogil=True, inline="always")
def _lower_strip(squared: np.ndarray, upright: np.ndarray, start: int) -> None:
    """Lower each value to shift² + the squared upright distance that many columns away.

    Columns beyond a pixel's run need no test: the run's end is nearer. Trying every shift on a
    strip at once vectorises, and so beats the linear-time envelope at these radii.
    """
    shift, highest = 0, np.int32(1)
    while shift * shift < highest:
        highest, across = np.int32(0), np.int32(shift * shift)
        for x in range(len(squared)):
            left, right = (
                upright[np.uint64(start - shift + x)],
                upright[np.uint64(start + shift + x)],
            )
            squared[x] = min(squared[x], np.int32(across + min(left, right)))
            highest = max(highest, squared[x])
        shift += 1


@njit(cache=True, nogil=True)
def _maxima(squared: np.ndarray) -> np.ndarray:
    """List the peaks that are large enough for a circle, as (peaks, 3) y, x and squared radius."""
    circles = np.empty((squared.size, 3), np.int32)
    count = 0
    for y in range(1, squared.shape[0] - 1):
        for x in range(1, squared.shape[1] - 1):
            if np.pi * squared[y, x] >= SMALLEST_CIRCLE and _is_peak(squared, y, x):
                circles[count, 0], circles[count, 1], circles[count, 2] = y, x, squared[y, x]
                count += 1
    return circles[:count]


@njit(cache=True, nogil=True, inline="always")
def _is_peak(squared: np.ndarray, y: int, x: int) -> bool:
    highest = 0
    for row in range(y - 1, y + 2):
        highest = max(highest, squared[row, x - 1], squared[row, x], squared[row, x + 1])
    return highest == squared[y, x]


@njit(cache=True, nogil=True)
def _fitting(circles: np.ndarray, height: int, width: int) -> np.ndarray:
    """Which circles, taken in order, share no pixel with one already taken."""
    covered = np.zeros((height, width), np.bool_)
    taken = np.zeros(len(circles), np.bool_)
    for index, (y, x, squared) in enumerate(circles):
        reach = int(np.sqrt(squared - 1))
        for dy in range(-reach, reach + 1):
            half = int(np.sqrt(squared - 1 - dy**2))
            if covered[y, x] or covered[y + dy, x - half : x + half + 1].any():
                break
        else:
            taken[index] = True
            for dy in range(-reach, reach + 1):
                half = int(np.sqrt(squared - 1 - dy**2))
                covered[y + dy, x - half : x + half + 1] = True
    return taken
