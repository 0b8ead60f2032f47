"""Dense SIFT with a flat window, giving the descriptors of VLFeat's `dsift`.

Gradients are binned once for all sizes, and the spatial filter is evaluated only on the rows and
columns where some descriptor has a bin.
"""

import numpy as np
from numba import njit

ORIENTATIONS = 8
BINS = 4
LENGTH = BINS * BINS * ORIENTATIONS
CLIP = 0.2
WINDOW = 2.0
"""The Gaussian window's deviation, in bins."""
TINY = np.finfo(np.float32).eps

Sift = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Descriptors (n, 128), centres (n, 2) as x and y in pixels, and contrast (n,), row by row."""


def dense_sift(grey: np.ndarray, bin_size: int, step: int) -> Sift:
    """Describe a (height, width) picture in [0, 1]. One of side 3 bins or less gives n = 0."""
    return describe(orientation_planes(grey), bin_size, step)


def orientation_planes(grey: np.ndarray) -> np.ndarray:
    """Split each gradient's magnitude between its two nearest directions: (height, width, 8)."""
    planes = np.zeros((*grey.shape, ORIENTATIONS), np.float32)
    if min(grey.shape) > 1:
        down, across = np.gradient(np.ascontiguousarray(grey, np.float32))
        _split_gradients(across, down, planes)
    return planes


def describe(planes: np.ndarray, bin_size: int, step: int) -> Sift:
    """Compute `dense_sift` from `orientation_planes`, which several bin sizes can share."""
    span = (BINS - 1) * bin_size
    tops, lefts = (np.arange(0, side - span, step) for side in planes.shape[:2])
    offsets = bin_size * np.arange(BINS)
    rows, row_of_bin = np.unique(tops[:, None] + offsets, return_inverse=True)
    columns, column_of_bin = np.unique(lefts[:, None] + offsets, return_inverse=True)
    pooled = _pool(_pool(planes, rows, bin_size), columns, bin_size)
    descriptors = _gather(
        pooled, row_of_bin.reshape(-1, BINS), column_of_bin.reshape(-1, BINS), _window(bin_size)
    )
    contrast = _normalise(descriptors) / np.float32((span + 1) ** 2)
    centres = np.column_stack([np.tile(lefts, len(tops)), np.repeat(tops, len(lefts))]) + span / 2
    return descriptors, centres.astype(np.float32), contrast


def _window(bin_size: int) -> np.ndarray:
    """Average the Gaussian window over each of the four bins of one axis."""
    middles = bin_size * (np.arange(BINS) - (BINS - 1) / 2)
    pixels = middles[:, None] + np.arange(1 - bin_size, bin_size)
    return np.exp(-0.5 * (pixels / (WINDOW * bin_size)) ** 2).mean(axis=1).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _split_gradients(across: np.ndarray, down: np.ndarray, planes: np.ndarray) -> None:
    height, width = across.shape
    magnitude, direction = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        for x in range(width):  # apart from the scattering below, so that it vectorises
            magnitude[x] = np.sqrt(across[y, x] ** 2 + down[y, x] ** 2)
            direction[x] = _eighths_of_turn(across[y, x], down[y, x])
        for x in range(width):
            below = np.int32(direction[x])
            share = direction[x] - np.float32(below)
            planes[y, x, below & (ORIENTATIONS - 1)] = (np.float32(1) - share) * magnitude[x]
            planes[y, x, (below + 1) & (ORIENTATIONS - 1)] = share * magnitude[x]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _eighths_of_turn(x: np.float32, y: np.float32) -> np.float32:
    """Compute atan2(y, x) on a scale of 0 to 8, by the cubic approximation that VLFeat uses."""
    rise, run = abs(y) + TINY, abs(x)
    r = (run - rise) / (run + rise)
    radians = (np.float32(0.1821) * r * r - np.float32(0.9675)) * r
    angle = max(np.float32(1) + radians * np.float32(4 / np.pi), np.float32(0))
    angle = np.float32(4) - angle if x < 0 else angle
    return np.float32(8) - angle if y < 0 else angle


@njit(cache=True, nogil=True, fastmath=True)
def _pool(planes: np.ndarray, lines: np.ndarray, bin_size: int) -> np.ndarray:
    """Filter the first axis with a triangle of height 1 at `lines`, and swap the first two axes."""
    count, length, _ = planes.shape
    flat = planes.reshape(count, length * ORIENTATIONS)
    pooled = np.empty((length, len(lines), ORIENTATIONS), np.float32)
    total = np.empty(length * ORIENTATIONS, np.float32)
    for place, line in enumerate(lines):
        middle = flat[line]
        for i in range(len(total)):
            total[i] = middle[i]
        for distance in range(1, bin_size):
            weight = np.float32(1 - distance / bin_size)
            before, after = flat[max(line - distance, 0)], flat[min(line + distance, count - 1)]
            for i in range(len(total)):
                total[i] += weight * (before[i] + after[i])
        for i in range(length):
            for k in range(ORIENTATIONS):
                pooled[i, place, k] = total[i * ORIENTATIONS + k]
    return pooled


@njit(cache=True, nogil=True, fastmath=True)
def _gather(
    pooled: np.ndarray, row_of_bin: np.ndarray, column_of_bin: np.ndarray, window: np.ndarray
) -> np.ndarray:
    bins = np.empty((len(row_of_bin), len(column_of_bin), BINS, BINS, ORIENTATIONS), np.float32)
    for y in range(len(row_of_bin)):
        for x in range(len(column_of_bin)):
            for i in range(BINS):
                for j in range(BINS):
                    weight = window[i] * window[j]
                    source = pooled[row_of_bin[y, i], column_of_bin[x, j]]
                    for k in range(ORIENTATIONS):
                        bins[y, x, i, j, k] = weight * source[k]
    return bins.reshape(len(row_of_bin) * len(column_of_bin), LENGTH)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _normalise(descriptors: np.ndarray) -> np.ndarray:
    """L2-normalise, clip and renormalise each row in place. Returns the sums it had before."""
    sums = np.empty(len(descriptors), np.float32)
    for n in range(len(descriptors)):
        row = descriptors[n]
        total = energy = clipped_energy = np.float32(0)
        for i in range(len(row)):
            total += row[i]
            energy += row[i] * row[i]
        scale = np.float32(1) / (np.sqrt(energy) + TINY)
        for i in range(len(row)):
            row[i] = min(row[i] * scale, np.float32(CLIP))
            clipped_energy += row[i] * row[i]
        scale = np.float32(1) / (np.sqrt(clipped_energy) + TINY)
        for i in range(len(row)):
            row[i] *= scale
        sums[n] = total
    return sums
