"""Scores per instance as a map over the picture."""

import numpy as np
from PIL import Image

from cutis.data.tissue import stretch


def paint(
    regions: np.ndarray, scores: np.ndarray, shape: tuple[int, ...], smooth: bool
) -> np.ndarray:
    """(height, width). What no instance covers gets the lowest score.

    `smooth` interpolates between the centres of a grid's cells.
    """
    grid = np.append(scores, scores.min()).astype(np.float32)[regions]
    if not smooth:
        return stretch(grid, shape)
    size = (shape[1], shape[0])
    return np.asarray(Image.fromarray(grid).resize(size, Image.Resampling.BILINEAR))
