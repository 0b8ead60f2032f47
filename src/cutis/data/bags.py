"""The shapes that features take: bags of instances, of cells, of regions and of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cutis.data.slides.feature_files import FeatureFile
from cutis.storage.archive import Stored

BLOCK = 4
"""Side of a block, in pixels of the working size."""
READINGS = 6
"""The class token and the mean patch token after each of three frozen blocks."""


@dataclass(frozen=True, eq=False)
class Bag(Stored, kind="Bag"):
    """One image's instances. `np.asarray(bag)` gives them, so a learner takes arrays alike."""

    instances: np.ndarray
    """(instances, features)"""

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.instances, dtype=dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class RegionBag(Bag, kind="RegionBag"):
    """A bag whose instances are regions of the picture."""

    regions: np.ndarray
    """(rows, columns) integers spanning the whole picture: the instance at each place, or -1."""


PlacedBag = RegionBag | FeatureFile
"""The bags that have `regions`, and so a map of evidence."""


@dataclass(frozen=True, eq=False)
class PatchBag(Bag, kind="PatchBag"):
    """A bag whose instances are local descriptors."""

    centres: np.ndarray
    """(instances, 2): x and y as fractions of the described picture's width and height."""


@dataclass(frozen=True, eq=False)
class CellBag(RegionBag, kind="CellBag"):
    """A bag whose instances are the cells of a grid, stored as bytes to spare the cache.

    `np.asarray(bag)` is `low + step * instances`. `regions` is the grid of cells, with -1 on glass.
    """

    low: np.ndarray
    step: np.ndarray
    nuisance: np.ndarray
    """(probes, features): how some cells change when they are stained and turned otherwise."""
    overlapping: bool = True
    """Whether each cell's features reach half way into its neighbours."""

    @classmethod
    def of(
        cls, cells: np.ndarray, regions: np.ndarray, nuisance: np.ndarray, overlapping: bool
    ) -> Self:
        """Quantise (instances, features) float32 `cells`, overwriting them."""
        low = cells.min(axis=0)
        step = np.maximum(cells.max(axis=0) - low, 1e-12) / 255
        cells -= low
        cells /= step
        return cls(
            np.rint(cells, out=cells).astype(np.uint8), regions, low, step, nuisance, overlapping
        )

    def thinned(self) -> Self:
        """Drop the overlapping cells. The quarter that stay pool to much the same score."""
        if not self.overlapping:
            return self
        regions = self.regions[::2, ::2]
        kept = regions >= 0
        numbers = np.where(kept, kept.cumsum().reshape(kept.shape) - 1, -1)
        instances = self.instances[regions[kept]]
        return replace(self, instances=instances, regions=numbers, overlapping=False)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        cells = self.instances.astype(np.float32)
        cells *= self.step
        cells += self.low
        return np.asarray(cells, dtype=dtype)


@dataclass(frozen=True, eq=False)
class TissueBag(RegionBag, kind="TissueBag"):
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


@dataclass(frozen=True, eq=False)
class TokenViews(Stored, kind="TokenViews"):
    """A photo's tokens in each of several views, at half precision. View 0 is the plain photo."""

    readings: np.ndarray
    """(views, 6 × width)"""
    tokens: np.ndarray
    """(views, 1 + cells, width): the class token, then a square grid row by row."""

    @classmethod
    def of(cls, outputs: np.ndarray) -> Self:
        outputs = outputs.astype(np.float16)
        return cls(outputs[:, :READINGS].reshape(len(outputs), -1), outputs[:, READINGS:])


@dataclass(frozen=True, eq=False)
class Subset(Sequence):
    """Keeps features that stream from the cache lazy when a fold selects among them."""

    source: Sequence | np.ndarray
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Subset(self.source, self.rows[index])
        return self.source[int(self.rows[index])]
