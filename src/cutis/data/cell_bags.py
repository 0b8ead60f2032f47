"""A field or a slide as a bag of square cells, each described by an encoder."""

from dataclasses import dataclass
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

    @classmethod
    def of(cls, cells: np.ndarray, regions: np.ndarray, nuisance: np.ndarray) -> Self:
        """Overwrites `cells`, which is (instances, features) float32."""
        low = cells.min(axis=0)
        step = np.maximum(cells.max(axis=0) - low, 1e-12) / 255
        cells -= low
        cells /= step
        return cls(np.rint(cells, out=cells).astype(np.uint8), regions, low, step, nuisance)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        cells = self.instances.astype(np.float32)
        cells *= self.step
        cells += self.low
        return np.asarray(cells, dtype=dtype)
