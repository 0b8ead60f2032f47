"""Chan-Vese by a level set, in Yue Wu's formulation, which Fornaciali et al. ran.

φ starts as the signed distance to the contour, negative inside, and every pixel moves by

    φ += 0.5 F / max|F|,    F = μ κ / max|κ| - (I - c_out)² + (I - c_in)²

where κ is the curvature of φ and the c are the regions' mean grey levels.
"""

import numpy as np
from numba import njit

SMOOTHNESS = 0.25
ITERATIONS = 2000
TOLERANCE = 0.0162
STEP = 0.5
BAND = 0.5
"""Pixels with |φ| up to this are on the contour."""


def level_set(
    grey: np.ndarray,
    start: np.ndarray,
    smoothness: float = SMOOTHNESS,
    iterations: int = ITERATIONS,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """Evolve the contour until φ's mean change on it is `tolerance` or less; return its mask."""
    from scipy.ndimage import distance_transform_edt as distance

    phi = np.where(start, 0.5 - distance(start), distance(~start) - 0.5).astype(np.float32)
    image = grey.astype(np.float32)
    for _ in range(iterations):
        inside = phi < 0
        if inside.all() or not inside.any():
            break
        force = (image - image[inside].mean()) ** 2 - (image - image[~inside].mean()) ** 2
        force += smoothness * _unit_peak(_curvature(np.pad(phi, 1, mode="edge")))
        change = STEP * _unit_peak(force)
        phi += change
        on_contour = abs(change[abs(phi) <= BAND])
        if on_contour.sum() <= tolerance * len(on_contour):
            break
    return phi <= 0


def _unit_peak(values: np.ndarray) -> np.ndarray:
    return values / (abs(values).max() or 1)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _curvature(padded: np.ndarray) -> np.ndarray:
    """Compute div(∇φ / |∇φ|) by central differences, inside a border of one pixel."""
    curvature = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    for y in range(curvature.shape[0]):
        above, level, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(curvature.shape[1]):
            dx, dy = (level[x + 2] - level[x]) / 2, (below[x + 1] - above[x + 1]) / 2
            dxx = level[x + 2] - 2 * level[x + 1] + level[x]
            dyy = below[x + 1] - 2 * level[x + 1] + above[x + 1]
            dxy = (below[x + 2] - below[x] - above[x + 2] + above[x]) / 4
            slope = dx * dx + dy * dy + 1e-12
            bend = dxx * dy * dy - 2 * dxy * dx * dy + dyy * dx * dx
            curvature[y, x] = bend / (slope * np.sqrt(slope))
    return curvature
