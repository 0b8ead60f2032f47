"""An image as a bag of instances, each with its place."""

from dataclasses import dataclass

import numpy as np

from cutis.stored import Stored


@dataclass(frozen=True, eq=False)
class Bag(Stored):
    """`np.asarray(bag)` is its instances, so learners take bags and plain arrays alike."""

    instances: np.ndarray
    """(instances, features)"""

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.instances, dtype=dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class RegionBag(Bag):
    """A bag whose instances are regions of the picture."""

    regions: np.ndarray
    """(rows, columns) integers spanning the whole picture: the instance at each place, or -1."""


@dataclass(frozen=True, eq=False)
class PatchBag(Bag):
    """A bag whose instances are local descriptors."""

    centres: np.ndarray
    """(instances, 2): x and y as fractions of the described picture's width and height."""
