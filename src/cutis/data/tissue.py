"""A biopsy field cut into regions, and the grid of blocks that its features rest on."""

from dataclasses import dataclass

import numpy as np

from cutis.data.bags import RegionBag

BLOCK = 4
"""Side of a block, in pixels of the working size."""


@dataclass(frozen=True, eq=False)
class TissueBag(RegionBag):
    """Regions with features 1-9, and the pixels from which the graph features are computed.

    Pixels are kept in a palette of the picture's own: a third of the bytes, and sorting them
    into tissue clusters takes one look-up.
    """

    pixels: np.ndarray
    """(height, width) uint8 rows of `palette`, at the working size."""
    palette: np.ndarray
    """(colours, 3) L, U and V."""

    def pixel_regions(self) -> np.ndarray:
        """(height, width): the region of each of `pixels`."""
        return stretch(self.regions, self.pixels.shape)


def stretch(regions: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map of regions at another height and width: each pixel takes what lies at its centre."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(regions.shape, shape[:2], strict=True)
    )
    return regions.take(columns, axis=1).take(rows, axis=0)


def block_regions(regions: np.ndarray) -> np.ndarray:
    """(height / 4, width / 4): the region that holds each block wholly, or -1."""
    corners = regions[::BLOCK, ::BLOCK]
    whole = np.ones(corners.shape, dtype=bool)
    for row, column in np.ndindex(BLOCK, BLOCK):
        whole &= regions[row::BLOCK, column::BLOCK] == corners
    return np.where(whole, corners, -1)
