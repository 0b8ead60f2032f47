"""Where in a section or a photo its scores come from."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cutis.data.bags import stretch


def paint(
    regions: np.ndarray, scores: np.ndarray, shape: tuple[int, ...], smooth: bool
) -> np.ndarray:
    """Spread instances' scores over a picture. What no instance covers gets the lowest.

    `smooth` interpolates between the centres of a grid's cells.
    """
    grid = np.append(scores, scores.min()).astype(np.float32)[regions]
    if not smooth:
        return stretch(grid, shape)
    size = (shape[1], shape[0])
    return np.asarray(Image.fromarray(grid).resize(size, Image.Resampling.BILINEAR))


@dataclass(frozen=True, eq=False)
class Heat:
    cells: np.ndarray
    """(rows, columns, labels): how each cell of `place` moves each label's score."""
    place: np.ndarray
    """Left, top, right and bottom, as shares of the photo's width and height."""
    outline: np.ndarray | None = None
    """The probability that each of `place`'s finer cells is lesion, if the model outlines it."""

    def box_in(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """Give `place` in the pixels of a copy of the photo with this width and height."""
        left, top, right, bottom = np.rint(self.place * np.tile(size, 2)).astype(int).tolist()
        return left, top, max(right, left + 1), max(bottom, top + 1)
