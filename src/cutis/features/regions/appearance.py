"""Region features 1-9 of Zhang et al. (2014): colour, texture and shape."""

import numpy as np
from numba import njit

from cutis.data.bags import BLOCK, block_regions

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_STEPS = 4096
_LUMINANCES = np.arange(_STEPS + 2) / _STEPS
_LIGHTNESS = np.where(_LUMINANCES > 0.008856, 116 * np.cbrt(_LUMINANCES) - 16, 903.3 * _LUMINANCES)
_WHITE_U, _WHITE_V = 0.197840, 0.468336
_ORDERS = np.arange(1, 4)


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def to_luv(rgb: np.ndarray) -> np.ndarray:
    """Convert (height, width, 3) uint8 sRGB to float32 CIE L*u*v*, under D65."""
    luv = np.empty(rgb.shape, np.float32)
    for row in range(rgb.shape[0]):
        for column in range(rgb.shape[1]):
            r = _LINEAR[rgb[row, column, 0]]
            g = _LINEAR[rgb[row, column, 1]]
            b = _LINEAR[rgb[row, column, 2]]
            x = 0.412453 * r + 0.357580 * g + 0.180423 * b
            y = 0.212671 * r + 0.715160 * g + 0.072169 * b
            z = 0.019334 * r + 0.119193 * g + 0.950227 * b
            # Interpolating is within 0.001 of the cube root, and several times faster.
            step = np.uint32(y * _STEPS)
            light = _LIGHTNESS[step] + (y * _STEPS - step) * (
                _LIGHTNESS[step + 1] - _LIGHTNESS[step]
            )
            share = 1 / (x + 15 * y + 3 * z + 1e-12)
            luv[row, column, 0] = light
            luv[row, column, 1] = 13 * light * (4 * x * share - _WHITE_U)
            luv[row, column, 2] = 13 * light * (9 * y * share - _WHITE_V)
    return luv


def describe_regions(luv: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Compute each region's mean L, U, V; HH, HL, LH energies; and inertia of orders 1 to 3.

    `regions` numbers every pixel of `luv` from 0, without gaps. The paper pads each region with
    black and drops the blocks that hold any; masks do the same and keep dark pigment.
    """
    count = int(regions.max()) + 1
    colour = label_means(luv, regions, count)
    texture = label_means(wavelet_energies(luv), block_regions(regions), count)
    return np.hstack([colour, texture, normalised_inertia(regions, count)], dtype=np.float32)


@njit(cache=True, nogil=True)
def label_means(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Average (height, width, 3) values by label, to (count, 3). -1 is skipped; unused gives 0."""
    sums = np.zeros((count, 3))
    sizes = np.zeros((count, 1))
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            label = labels[row, column]
            if label >= 0:
                sizes[label, 0] += 1
                for channel in range(3):
                    sums[label, channel] += values[row, column, channel]
    return sums / np.maximum(sizes, 1)


@njit(cache=True, nogil=True)
def cell_means(values: np.ndarray, side: int) -> np.ndarray:
    """Average each square cell, giving (height / side, width / side, 3)."""
    means = np.zeros((values.shape[0] // side, values.shape[1] // side, 3), np.float32)
    share = np.float32(1 / side**2)
    for y in range(values.shape[0]):
        line, cells = values[y], means[y // side]
        for offset in range(side):
            for cell in range(len(cells)):
                for channel in range(3):
                    cells[cell, channel] += share * line[np.uint64(cell * side + offset), channel]
    return means


@njit(cache=True, nogil=True)
def wavelet_energies(luv: np.ndarray) -> np.ndarray:
    """Measure each block's HH, HL and LH in one Haar level of L: (height / 4, width / 4, 3).

    HL is high-pass along the rows. The paper averages signed coefficients, which cancel, so
    this is their root mean square.
    """
    squares = np.empty((luv.shape[0] // 2, luv.shape[1] // 2, 3), np.float32)
    for y in range(squares.shape[0]):
        for x in range(squares.shape[1]):
            a, b = luv[2 * y, 2 * x, 0], luv[2 * y, 2 * x + 1, 0]
            c, d = luv[2 * y + 1, 2 * x, 0], luv[2 * y + 1, 2 * x + 1, 0]
            squares[y, x, 0] = (a - b - c + d) ** 2 / 4
            squares[y, x, 1] = (a - b + c - d) ** 2 / 4
            squares[y, x, 2] = (a + b - c - d) ** 2 / 4
    return np.sqrt(cell_means(squares, BLOCK // 2))


def normalised_inertia(regions: np.ndarray, count: int) -> np.ndarray:
    """Compute Σ‖x − c‖^γ / N^(1 + γ/2) for γ = 1, 2, 3, relative to a disc's: (count, 3)."""
    sizes, moments = _moments(regions, count)
    disc = 2 / ((_ORDERS + 2) * np.pi ** (_ORDERS / 2))
    return moments / sizes[:, None] ** (1 + _ORDERS / 2) / disc


@njit(cache=True, nogil=True, fastmath=True)
def _moments(regions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    runs = _runs(regions)
    sizes, ys, xs = np.zeros(count), np.zeros(count), np.zeros(count)
    for region, y, start, end in runs:
        sizes[region] += end - start
        ys[region] += (end - start) * y
        xs[region] += (end - start) * (start + end - 1) / 2
    ys, xs = ys / sizes, xs / sizes
    moments = np.zeros((count, 3))
    for region, y, start, end in runs:
        first = second = third = 0.0
        for x in range(start, end):
            squared = (y - ys[region]) ** 2 + (x - xs[region]) ** 2
            first += np.sqrt(squared)
            second += squared
            third += squared * np.sqrt(squared)
        moments[region, 0] += first
        moments[region, 1] += second
        moments[region, 2] += third
    return sizes, moments


@njit(cache=True, nogil=True)
def _runs(regions: np.ndarray) -> list[tuple[int, int, int, int]]:
    """List the region, row, first column and end column of each horizontal run."""
    runs = []
    height, width = regions.shape
    for y in range(height):
        start = 0
        for x in range(1, width + 1):
            if x == width or regions[y, x] != regions[y, start]:
                runs.append((int(regions[y, start]), y, start, x))
                start = x
    return runs
