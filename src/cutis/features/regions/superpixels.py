"""SLIC superpixels (Achanta et al. 2012), and the merging of stray pieces."""

import numpy as np
from numba import njit

from cutis.features.regions.appearance import label_means

ROUNDS = 6
SMALLEST_SPACING = 4
BLUR = 1 / 7
"""Of the spacing. Unblurred, superpixels break up around single nuclei and fibres."""


def superpixels(luv: np.ndarray, count: int, compactness: float) -> np.ndarray:
    """Label about `count` connected patches of like colour, as (height, width)."""
    from scipy.ndimage import gaussian_filter

    height, width = luv.shape[:2]
    spacing = max(np.sqrt(height * width / count), SMALLEST_SPACING)
    down, across = (max(1, round(side / spacing)) for side in (height, width))
    rows = np.arange(height, dtype=np.int32) * down // height
    columns = np.arange(width, dtype=np.int32) * across // width
    labels = rows[:, None] * across + columns
    luv = gaussian_filter(luv, BLUR * spacing, axes=(0, 1), truncate=2)
    planes = np.ascontiguousarray(luv.transpose(2, 0, 1))
    for _ in range(ROUNDS):
        _assign(planes, _centres(planes, labels, down * across), spacing, compactness, labels)
    return merge_strays(labels, luv, floor=spacing**2 / 8)


def merge_strays(labels: np.ndarray, luv: np.ndarray, floor: float) -> np.ndarray:
    """Renumber labels so that each is one piece of at least `floor` pixels, or the whole picture.

    A label keeps its largest piece. Every other piece joins its closest-coloured neighbour.
    """
    from skimage.measure import label

    pieces, count = label(labels, background=-1, connectivity=1, return_num=True)
    pieces = pieces.astype(np.int32) - 1
    sizes = np.bincount(pieces.ravel())
    owners = np.empty(count, labels.dtype)
    owners[pieces] = labels
    by_size = np.argsort(-sizes, kind="stable")
    largest = by_size[np.unique(owners[by_size], return_index=True)[1]]
    kept = largest[sizes[largest] >= floor] if sizes.max() >= floor else by_size[:1]
    return _absorb(np.sort(kept), touching(pieces), label_means(luv, pieces, count)).take(pieces)


@njit(cache=True, nogil=True)
def touching(labels: np.ndarray) -> np.ndarray:
    """List the labels on either side of every pixel edge that parts two, as (pairs, 2)."""
    pairs = np.empty((2 * labels.size, 2), np.int32)
    count = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            for other in (labels[max(y - 1, 0), x], labels[y, max(x - 1, 0)]):
                if other != labels[y, x]:
                    pairs[count, 0], pairs[count, 1] = labels[y, x], other
                    count += 1
    return pairs[:count]


@njit(cache=True, nogil=True)
def _absorb(kept: np.ndarray, pairs: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Grow the `kept` pieces a ring a round, and return which of them each piece joins."""
    homes = np.full(len(colours), -1, np.int32)
    homes[kept] = np.arange(len(kept))
    gaps = np.full(len(colours), np.inf)
    while homes.min() < 0:
        settled = homes.copy()
        for pair in range(len(pairs)):
            for side in range(2):
                stray, home = pairs[pair, side], settled[pairs[pair, 1 - side]]
                if settled[stray] < 0 <= home:
                    gap = 0.0
                    for channel in range(3):
                        gap += (colours[stray, channel] - colours[kept[home], channel]) ** 2
                    if gap < gaps[stray]:
                        gaps[stray], homes[stray] = gap, home
    return homes


@njit(cache=True, nogil=True)
def _centres(planes: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Compute the mean L, U, V, y and x of each label in use."""
    sums = np.zeros((count, 6))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            for channel in range(3):
                sums[label, channel] += planes[channel, y, x]
            sums[label, 3] += y
            sums[label, 4] += x
            sums[label, 5] += 1
    sums = sums[sums[:, 5] > 0]
    return (sums[:, :5] / sums[:, 5:]).astype(np.float32)


@njit(cache=True, nogil=True)
def _assign(
    planes: np.ndarray, centres: np.ndarray, spacing: float, compactness: float, labels: np.ndarray
) -> None:
    """Give each pixel the centre within reach of least ‖Δcolour‖² + (m / S)² ‖Δplace‖²."""
    height, width = labels.shape
    nearest = np.full((height, width), np.inf, np.float32)
    weight = np.float32((compactness / spacing) ** 2)
    for label in range(len(centres)):
        light, u, v, cy, cx = centres[label]
        left, right = max(0, int(cx - spacing)), min(width, int(cx + spacing) + 2)
        across = weight * (np.arange(left, right).astype(np.float32) - cx) ** 2
        for y in range(max(0, int(cy - spacing)), min(height, int(cy + spacing) + 2)):
            down = (np.float32(y) - cy) ** 2
            ls, us, vs = (
                planes[0, y, left:right],
                planes[1, y, left:right],
                planes[2, y, left:right],
            )
            owners, gaps = labels[y, left:right], nearest[y, left:right]
            for x in range(right - left):
                colour = (ls[x] - light) ** 2 + (us[x] - u) ** 2 + (vs[x] - v) ** 2
                distance = colour + weight * down + across[x]
                owners[x] = np.int32(label) if distance < gaps[x] else owners[x]
                gaps[x] = min(distance, gaps[x])
