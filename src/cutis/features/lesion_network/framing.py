"""From the outline that a glance gives to the part of the photo that deserves a close look."""

import numpy as np

PATCH = 14
GLANCE_SIDE, CLOSE_SIDE = 10 * PATCH, 14 * PATCH
MARGIN = 1.7
"""The close look's side, in lesion diameters."""
SMALLEST_VIEW = 0.15
"""Of the photo's shorter side."""
TRUSTED = 0.8
"""An outline whose peak reaches this probability alone decides where to look."""
CENTRE_SPREAD = 0.35
"""Photographers aim at the lesion, so a spot counts less the further it lies from the middle."""


def main_lesion(outline: np.ndarray) -> np.ndarray:
    """Keep the likeliest connected spot of a map of lesion probabilities, and zero the rest."""
    down, across = _cell_centres(outline)
    nearness = np.exp(-((down - 0.5) ** 2 + (across - 0.5) ** 2) / (2 * CENTRE_SPREAD**2))
    support = outline * sum(_neighbours(outline)) * nearness
    seed = np.unravel_index(support.argmax(), outline.shape)
    inside = outline >= 0.4 * outline[seed]
    spot = np.zeros_like(inside)
    spot[seed] = True
    # Importing SciPy for its labelling would take longer than screening the photo.
    while ((grown := np.logical_or.reduce(_neighbours(spot)) & inside) != spot).any():
        spot = grown
    return outline * spot


def lesion_box(spot: np.ndarray) -> np.ndarray:
    """The spot's centre across and down, its width and its height, as shares of the photo's.

    They come from moments, which rounding cannot make jump: a disc is four deviations wide.
    """
    weights = (spot + 1e-12) / (spot + 1e-12).sum()
    axes = _cell_centres(spot)[::-1]
    centre = [(weights * axis).sum() for axis in axes]
    spreads = [(weights * (axis - at) ** 2).sum() for axis, at in zip(axes, centre, strict=True)]
    return np.array([*centre, *(4 * np.sqrt(spreads))])


def likely_box(outline: np.ndarray) -> np.ndarray:
    """The main lesion's `lesion_box`. The fainter its outline, the more of the photo it takes."""
    spot = main_lesion(outline)
    trust = min(spot.max() / TRUSTED, 1)
    return trust * lesion_box(spot) + (1 - trust) * np.array([0.5, 0.5, 0.5, 0.5])


def close_view(
    box: np.ndarray, aspect: np.ndarray | float, margin: np.ndarray | float
) -> np.ndarray:
    """Frame each `lesion_box` in a square, cut down and moved so as to stay within its photo.

    `aspect` is the photo's width over its height. The result is laid out as the boxes are.
    """
    photo = np.stack([aspect, np.ones_like(aspect)], axis=-1)
    side = np.maximum(margin * (box[..., 2:] * photo).max(-1), SMALLEST_VIEW * photo.min(-1))
    size = np.minimum(side[..., None] / photo, 1)
    return np.concatenate([np.clip(box[..., :2], size / 2, 1 - size / 2), size], axis=-1)


def _cell_centres(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    down, across = ((np.arange(count) + 0.5) / count for count in grid.shape)
    return down[:, None], across[None, :]


def _neighbours(grid: np.ndarray) -> list[np.ndarray]:
    """The grid, and the grid shifted by one cell in each direction."""
    padded = np.zeros((len(grid) + 2, grid.shape[1] + 2), grid.dtype)
    padded[1:-1, 1:-1] = grid
    return [grid, padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]]
