"""A picture's fingerprint: where its most distinct spots lie, and the texture around each.

Lesion photos share one coarse layout, a dark blob in the middle, which is all that an ordinary
perceptual hash keeps. What tells them apart is their dots, pores and hair crossings. The picture
is squeezed to a grey square, and each of its SPOTS strongest blobs gives eight bytes:

    x, y      its place, from 0 to 255 across the square
    6 bytes   whether the picture is locally light or dark at 48 places around it

Each of those six bytes holds one offset under the square's eight flips and turns, so turning the
picture only permutes the bits of a byte. Unused spots are zero. No colour or brightness is kept.
"""

import numba
import numpy as np
from numba.extending import register_jitable
from PIL import Image

VERSION = 1
"""Model files keep fingerprints: any change to what `fingerprint` returns needs a new version."""

SIDE_NEEDED = SIDE = 112
SPOTS = 32
LENGTH = 8 * SPOTS

SIGMAS = (1.4, 2.4, 3.1, 3.67)
"""Blurs in pixels, evenly spaced in variance. Spots are found in the first."""
MARGIN = 14
"""Keeps every ring of a spot inside the square."""
FAINTEST = 0.01
"""The Hessian determinant, in grey levels, below which a spot may be rounding noise."""
TURNS = np.array(
    [[[a, 0], [0, b]] for a in (1, -1) for b in (1, -1)]
    + [[[0, a], [b, 0]] for a in (1, -1) for b in (1, -1)]
)
"""(8, 2, 2): the flips and quarter turns of a square."""
RINGS = np.array(
    [(3.0, 1.25, 0), (6.0, 1.4, 0), (5.2, 3.3, 0), (9.2, 1.9, 1), (7.8, 5.2, 1), (11.5, 4.8, 1)]
)
"""Per byte: x offset, y offset and band. Far places use the coarse band, as a crop moves them."""


def _blur_matrix(sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal floats are slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_BLURS = np.stack([_blur_matrix(sigma) for sigma in SIGMAS])
_OFFSETS = np.einsum("tij,rj->rti", TURNS, RINGS[:, :2])


def fingerprint(picture: Image.Image) -> np.ndarray:
    """The picture's fingerprint, as LENGTH bytes. One without detail matches nothing."""
    grey = picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    return _spots(_BLURS @ np.asarray(grey, dtype=np.float32) @ _BLURS.transpose(0, 2, 1))


@numba.njit(cache=True, nogil=True)
def _spots(levels: np.ndarray) -> np.ndarray:
    strength = _blob_strength(levels[0])
    peaks = np.zeros((SPOTS + 1, 3))
    for y in range(MARGIN, SIDE - MARGIN):
        for x in range(MARGIN, SIDE - MARGIN):
            if strength[y, x] > FAINTEST and _is_peak(strength, x, y):
                _keep_best(peaks, strength[y, x] * _centrality(x, y), x, y)
    spots = np.zeros(LENGTH, dtype=np.uint8)
    for k in range(SPOTS):
        if peaks[k, 0] > 0:
            _describe(
                spots[8 * k : 8 * k + 8], levels, strength, int(peaks[k, 1]), int(peaks[k, 2])
            )
    return spots


@register_jitable
def _blob_strength(g: np.ndarray) -> np.ndarray:
    """How like a blob a point is: det H - 0.06 (trace H)² - 0.015 |∇g|², positive on one.

    The second term rejects hairs, and the third the rim of a vignette, which photos share.
    """
    strength = np.zeros_like(g)
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            xx = g[y, x - 1] + g[y, x + 1] - 2 * g[y, x]
            yy = g[y - 1, x] + g[y + 1, x] - 2 * g[y, x]
            xy = (g[y + 1, x + 1] + g[y - 1, x - 1] - g[y + 1, x - 1] - g[y - 1, x + 1]) / 4
            slope2 = ((g[y, x + 1] - g[y, x - 1]) ** 2 + (g[y + 1, x] - g[y - 1, x]) ** 2) / 4
            strength[y, x] = xx * yy - xy * xy - 0.06 * (xx + yy) ** 2 - 0.015 * slope2
    return strength


@register_jitable
def _is_peak(strength: np.ndarray, x: int, y: int) -> bool:
    for v in range(y - 2, y + 3):
        for u in range(x - 2, x + 3):
            if strength[v, u] > strength[y, x]:
                return False
    return True


@register_jitable
def _centrality(x: int, y: int) -> float:
    """A weight that favours the middle, which survives a crop and is clear of rulers and frames."""
    radius2 = ((x - (SIDE - 1) / 2) ** 2 + (y - (SIDE - 1) / 2) ** 2) / SIDE**2
    return np.exp(-radius2 / 0.07)


@register_jitable
def _keep_best(peaks: np.ndarray, merit: float, x: int, y: int) -> None:
    """Insert into rows of (merit, x, y), best first; the last row is scratch."""
    k = SPOTS
    while k > 0 and peaks[k - 1, 0] < merit:
        for column in range(3):
            peaks[k, column] = peaks[k - 1, column]
        k -= 1
    peaks[k, 0], peaks[k, 1], peaks[k, 2] = merit, x, y


@register_jitable
def _describe(spot: np.ndarray, levels: np.ndarray, s: np.ndarray, u: int, v: int) -> None:
    x = u + _vertex(s[v, u - 1], s[v, u], s[v, u + 1])
    y = v + _vertex(s[v - 1, u], s[v, u], s[v + 1, u])
    spot[0], spot[1] = round((x + 0.5) * 255 / SIDE), round((y + 0.5) * 255 / SIDE)
    for ring in range(len(RINGS)):
        for turn in range(8):
            across, down = x + _OFFSETS[ring, turn, 0], y + _OFFSETS[ring, turn, 1]
            if _texture(levels, int(RINGS[ring, 2]), across, down) > 0:
                spot[2 + ring] |= 1 << turn


@register_jitable
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples peaks, relative to the middle one."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)


@register_jitable
def _texture(levels: np.ndarray, band: int, x: float, y: float) -> float:
    """The second difference of three successive blurs, interpolated at (x, y).

    A first difference would mostly see the lesion's outline, which many lesions share.
    """
    texture = 0.0
    for v in range(int(y), int(y) + 2):
        for u in range(int(x), int(x) + 2):
            second = levels[band, v, u] - 2 * levels[band + 1, v, u] + levels[band + 2, v, u]
            texture += second * (1 - abs(x - u)) * (1 - abs(y - v))
    return texture
