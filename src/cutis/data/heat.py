"""Where in a photo its scores come from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Heat:
    cells: np.ndarray
    """(rows, columns, labels): how each cell of `place` moves each label's score."""
    place: np.ndarray
    """Left, top, right and bottom, as shares of the photo's width and height."""
    outline: np.ndarray | None = None
    """The probability that each of `place`'s finer cells is lesion, if the model outlines it."""

    def box_in(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """`place` in the pixels of a copy of the photo with this width and height."""
        left, top, right, bottom = np.rint(self.place * np.tile(size, 2)).astype(int).tolist()
        return left, top, max(right, left + 1), max(bottom, top + 1)
