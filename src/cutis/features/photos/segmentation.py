"""Finding the lesion as Wadhawan et al.'s SkinScan does: median, Chan-Vese, morphology."""

from collections.abc import Callable
from math import isqrt

import numpy as np
from numba import njit

MEDIAN_WIDTH = 5 / 256
DISC_RADIUS = 3 / 256
START_RADIUS = 1 / 4
"""All three are shares of the picture's shorter side."""
LEVELS = 256
COMPONENTS = ("central", "largest")

Contour = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a grey picture and a starting mask to the final mask."""


def lesion_mask(grey: np.ndarray, contour: Contour, component: str = "central") -> np.ndarray:
    """Find the lesion in an 8-bit picture, as one connected boolean region. It may be empty.

    The paper keeps the `largest` region. But a level set grows from its disc, whereas `two_means`
    also takes in a dark border, which may be larger than the lesion. So `central` keeps the region
    that covers most of the disc.
    """
    side, start = min(grey.shape), starting_disc(grey.shape)
    mask = contour(median_filter(grey, _odd(MEDIAN_WIDTH * side)), start)
    mask = open_then_close(mask, _odd(DISC_RADIUS * side))
    return largest_component(mask, counted=mask & start if component == "central" else mask)


def starting_disc(shape: tuple[int, ...]) -> np.ndarray:
    down, across = (np.arange(side) - (side - 1) / 2 for side in shape)
    return across**2 <= (START_RADIUS * min(shape)) ** 2 - down[:, None] ** 2


def two_means(grey: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Segment by Chan-Vese without its length term, which is negligible on values of 0 to 255.

    What remains gives each grey level to the nearer of two means, so it runs on the histogram.
    """
    levels = np.arange(LEVELS)
    everywhere = np.bincount(grey.ravel(), minlength=LEVELS)
    inside = np.bincount(grey[start], minlength=LEVELS)
    is_lesion = np.zeros(LEVELS, bool)
    while 0 < inside.sum() < grey.size:
        mean_in, mean_out = (np.average(levels, weights=w) for w in (inside, everywhere - inside))
        previous, is_lesion = is_lesion, abs(levels - mean_in) < abs(levels - mean_out)
        if np.array_equal(previous, is_lesion):
            break
        inside = everywhere * is_lesion
    return is_lesion[grey]


def median_filter(grey: np.ndarray, width: int) -> np.ndarray:
    """Take the median of each odd `width` square of an 8-bit picture, edges replicated."""
    return _sliding_median(np.pad(grey, width // 2, mode="edge"), width)


def open_then_close(mask: np.ndarray, radius: int) -> np.ndarray:
    """Open and then close a mask with a disc. The picture's border neither erodes nor dilates."""
    opened = _dilate(~_dilate(~mask, radius), radius)
    return ~_dilate(~_dilate(opened, radius), radius)


def largest_component(mask: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Keep the 8-connected region of `mask` with most `counted` pixels, if there are any."""
    from scipy.ndimage import label

    components, _ = label(mask, np.ones((3, 3)))
    return mask & (components == np.bincount(components[counted], minlength=1).argmax())


def _odd(value: float) -> int:
    return 2 * int(value / 2) + 1


def _dilate(mask: np.ndarray, radius: int) -> np.ndarray:
    """Dilate by a disc as a stack of chords, where each widens the dilation of the one before."""
    dilated, widened, reach = np.zeros_like(mask), mask.copy(), 0
    for rise in range(radius, -1, -1):
        while reach < isqrt(radius**2 - rise**2):
            reach += 1
            widened[:, reach:] |= mask[:, :-reach]
            widened[:, :-reach] |= mask[:, reach:]
        dilated[rise:] |= widened[: -rise or None]
        dilated[: -rise or None] |= widened[rise:]
    return dilated


@njit(cache=True, nogil=True)
def _sliding_median(padded: np.ndarray, width: int) -> np.ndarray:
    """Filter by Huang's algorithm, in which the window's histogram changes by one column a step."""
    medians = np.empty((padded.shape[0] - width + 1, padded.shape[1] - width + 1), np.uint8)
    counts, rank = np.empty(LEVELS, np.int32), width * width // 2
    for y in range(medians.shape[0]):
        counts[:] = 0
        median = below = 0
        for x in range(padded.shape[1]):
            for row in range(y, y + width):
                counts[padded[row, x]] += 1
                below += padded[row, x] < median
                if x >= width:
                    counts[padded[row, x - width]] -= 1
                    below -= padded[row, x - width] < median
            if x >= width - 1:
                while below > rank:
                    median -= 1
                    below -= counts[median]
                while below + counts[median] <= rank:
                    below += counts[median]
                    median += 1
                medians[y, x - width + 1] = median
    return medians
