"""Where the tiles of a field or a slide lie, and which cells each of them describes."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from cutis.data.slides.reader import Box

FINEST = 16
"""Cells along a tile's side, where there are few tiles: one per token of the usual encoders."""
FEW_TILES = 8
MOST_CELLS = 16_384
"""Cells grow, up to one per tile, to stay within this. So memory does not follow a slide's size."""
LEAST_TISSUE = 0.02


class Tile(NamedTuple):
    rows: slice
    columns: slice
    """The cells of the picture's grid that it covers."""
    fresh: tuple[slice, slice]
    """Among its own cells, those that no earlier tile covers."""


@dataclass(frozen=True)
class Tiling:
    """A grid of cells that spans the picture exactly. The last tiles overlap, to end with it."""

    size: tuple[int, int]
    shape: tuple[int, int]
    """Rows and columns of cells."""
    per_tile: int

    @classmethod
    def of(cls, size: tuple[int, int], span: float, tissue: np.ndarray) -> tuple[Self, list[Tile]]:
        """Lay a grid over a picture, and list the tiles that hold tissue, from the top row down.

        `span` is a tile's side in the picture's pixels; `tissue` is a mask at any resolution.
        """
        for per_tile in (FINEST, 8, 4, 2, 1):
            columns, rows = (max(round(side * per_tile / span), 1) for side in size)
            tiling = cls(size, (rows, columns), per_tile)
            tiles = tiling.tiles_on(tissue)
            if len(tiles) <= (FEW_TILES if per_tile == FINEST else MOST_CELLS // per_tile**2):
                break
        return tiling, tiles

    def tiles_on(self, tissue: np.ndarray) -> list[Tile]:
        down, across = (self._spans(cells) for cells in self.shape)
        counts = np.pad(tissue.cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32), (1, 0))
        (top, bottom), (left, right) = (
            _in_pixels([own for own, _ in spans], pixels / cells, pixels)
            for spans, pixels, cells in zip((down, across), tissue.shape, self.shape, strict=True)
        )
        bands = counts[bottom] - counts[top]
        share = (bands[:, right] - bands[:, left]) / np.outer(bottom - top, right - left)
        return [
            Tile(down[y][0], across[x][0], (down[y][1], across[x][1]))
            for y, x in np.argwhere(share >= LEAST_TISSUE)
        ]

    def box(self, tile: Tile) -> Box:
        (width, height), (rows, columns) = self.size, self.shape
        return (
            tile.columns.start * width / columns,
            tile.rows.start * height / rows,
            tile.columns.stop * width / columns,
            tile.rows.stop * height / rows,
        )

    def number(self, tiles: list[Tile]) -> np.ndarray:
        """Number the fresh cells tile by tile and row by row, as (rows, columns); -1 elsewhere."""
        grid, count = np.full(self.shape, -1, dtype=np.int32), 0
        for tile in tiles:
            fresh = grid[tile.rows, tile.columns][tile.fresh]
            fresh[:] = count + np.arange(fresh.size).reshape(fresh.shape)
            count += fresh.size
        return grid

    def _spans(self, cells: int) -> list[tuple[slice, slice]]:
        spans = []
        for first in range(0, cells, self.per_tile):
            end = min(first + self.per_tile, cells)
            start = max(end - self.per_tile, 0)
            spans.append((slice(start, end), slice(first - start, end - start)))
        return spans


def pool(tokens: np.ndarray, cells: int) -> np.ndarray:
    """Average (rows, columns, features) tokens into (cells, cells, features)."""
    down, across = (_pooling(count, cells) for count in tokens.shape[:2])
    return across @ (down @ tokens.reshape(len(tokens), -1)).reshape(cells, *tokens.shape[1:])


@cache
def _pooling(tokens: int, cells: int) -> np.ndarray:
    """Weigh each token's share of each cell, widened to at least two tokens: (cells, tokens).

    One token alone is too noisy to be evidence, and cells of 1 and 2 tokens then score alike.
    """
    reach = max(tokens / cells, 2) / 2
    shares = np.empty((cells, tokens), dtype=np.float32)
    for cell, token in product(range(cells), range(tokens)):
        centre = (cell + 0.5) * tokens / cells
        shares[cell, token] = max(min(centre + reach, token + 1) - max(centre - reach, token), 0)
    return shares / shares.sum(axis=1, keepdims=True)


def _in_pixels(spans: list[slice], ratio: float, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    starts, stops = ratio * np.array([(span.start, span.stop) for span in spans]).T
    return np.floor(starts).astype(int), np.minimum(np.ceil(stops).astype(int), pixels)
