"""A field or a slide as a bag of square cells, each described by an encoder."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis.data.bags import RegionBag


@dataclass(frozen=True, eq=False)
class CellBag(RegionBag):
    """`instances` are bytes, to spare the cache; `np.asarray(bag)` is `low + step * instances`.

    `regions` is the grid of cells, with -1 on glass.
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
        """Overwrites `cells`, which is (instances, features) float32."""
        low = cells.min(axis=0)
        step = np.maximum(cells.max(axis=0) - low, 1e-12) / 255
        cells -= low
        cells /= step
        return cls(
            np.rint(cells, out=cells).astype(np.uint8), regions, low, step, nuisance, overlapping
        )

    def thinned(self) -> Self:
        """Without overlap: a quarter of the cells, which pool to much the same score."""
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
