"""How many spots of two fingerprints agree, both in texture and in place.

Here a spot is one little-endian word: x, y, then 48 bits of texture.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable

from cutis.data.duplicates.fingerprints import SPOTS

MOST_BITS = 14
"""Of 48, by which two views of one spot may differ."""
MOST_SHIFT = 56
"""Of 255, by which a crop or a slight turn may move a spot."""
MOST_STRETCH = 0.45
TOLERANCE = 2.5
"""Of 255, between a spot and where the fitted map puts it."""
ANCHORS = 8
"""The closest textures, from whose triples the maps are drawn."""


@intrinsic
def _popcount(context: Any, word: Any) -> Any:
    return numba.int64(numba.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@register_jitable
def differing_bits(a: int, b: int) -> int:
    return _popcount((a ^ b) & ~0xFFFF)


@register_jitable
def within_reach(a: int, b: int) -> bool:
    across, down = (a & 255) - (b & 255), (a >> 8 & 255) - (b >> 8 & 255)
    return (abs(across) <= MOST_SHIFT) & (abs(down) <= MOST_SHIFT)


@numba.njit(cache=True, nogil=True)
def agreeing_spots(a: np.ndarray, b: np.ndarray, fewest: int, pairs: np.ndarray) -> int:
    """The most look-alike spots that one affine map near the identity takes from `a` to `b`.

    It is 0 where `fewest` is out of reach. `pairs` is (SPOTS, 5) of scratch space.
    """
    count = _pair_spots(a, b, pairs)
    if count < fewest:
        return 0
    best = 0
    for k in range(2, min(count, ANCHORS)):
        for j in range(1, k):
            for i in range(j):
                best = max(best, _inliers(pairs, count, i, j, k))
    return best


@register_jitable
def _pair_spots(a: np.ndarray, b: np.ndarray, pairs: np.ndarray) -> int:
    """Fill rows of (bits, x, y, x shift, y shift), closest textures first; give their number."""
    count = 0
    for i in range(SPOTS):
        spot, closest = a[i], 64 * SPOTS
        for j in range(SPOTS):  # Free of branches, so that it is vectorised.
            bits = differing_bits(spot, b[j]) + 64 * (1 - (within_reach(spot, b[j]) & (b[j] != 0)))
            closest = min(closest, bits * SPOTS + j)
        least, other = closest // SPOTS, b[closest % SPOTS]
        if spot and least <= MOST_BITS:
            row = count
            while row and pairs[row - 1, 0] > least:
                for column in range(5):
                    pairs[row, column] = pairs[row - 1, column]
                row -= 1
            x, y = a[i] & 255, a[i] >> 8 & 255
            pairs[row, 0], pairs[row, 1], pairs[row, 2] = least, x, y
            pairs[row, 3], pairs[row, 4] = (other & 255) - x, (other >> 8 & 255) - y
            count += 1
    return count


@register_jitable
def _inliers(p: np.ndarray, count: int, i: int, j: int, k: int) -> int:
    """Pairs whose shift is within TOLERANCE of the affine field that pairs i, j and k define."""
    x1, y1, x2, y2 = p[j, 1] - p[i, 1], p[j, 2] - p[i, 2], p[k, 1] - p[i, 1], p[k, 2] - p[i, 2]
    u1, v1, u2, v2 = p[j, 3] - p[i, 3], p[j, 4] - p[i, 4], p[k, 3] - p[i, 3], p[k, 4] - p[i, 4]
    area = x1 * y2 - x2 * y1
    if abs(area) < 200:  # Nearly in line, like the ticks of a ruler.
        return 0
    ux, uy = (u1 * y2 - u2 * y1) / area, (u2 * x1 - u1 * x2) / area
    vx, vy = (v1 * y2 - v2 * y1) / area, (v2 * x1 - v1 * x2) / area
    if max(abs(ux), abs(uy), abs(vx), abs(vy)) > MOST_STRETCH:
        return 0
    inliers = 0
    for n in range(count):
        x, y = p[n, 1] - p[i, 1], p[n, 2] - p[i, 2]
        across, down = p[n, 3] - p[i, 3] - ux * x - uy * y, p[n, 4] - p[i, 4] - vx * x - vy * y
        inliers += across**2 + down**2 <= TOLERANCE**2
    return inliers
