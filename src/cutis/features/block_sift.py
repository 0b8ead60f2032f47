"""Representations D2 and D3 of Zhang et al. (2014): a SIFT descriptor on every 4x4 block."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cutis.data.bags import RegionBag
from cutis.data.tissue import BLOCK
from cutis.features.field import FieldExtractor
from cutis.features.sift import dense_sift

BYTE_SCALE = 512
"""Lowe's scale for storing a unit descriptor as bytes."""


@dataclass(frozen=True)
class BlockSift(FieldExtractor):
    """A bag of (blocks, 128) uint8 descriptors, row by row, with the grid of their blocks."""

    descriptors: int = 0
    """How many blocks to keep, as a sample that depends only on the field's size. 0 keeps all."""

    @property
    def most_instances(self) -> int:
        blocks = self.working_area // BLOCK**2
        return min(self.descriptors or blocks, blocks)

    def prepare(self) -> None:
        super().prepare()
        self.check_range("descriptors", 0)

    def __call__(self, picture: Image.Image) -> RegionBag:
        grey = np.asarray(self.working_field(picture).convert("L"), np.float32) / 255
        # A descriptor spans four blocks, so mirrored margins let one sit on every block.
        descriptors = dense_sift(np.pad(grey, (BLOCK, 2 * BLOCK), "reflect"), BLOCK, BLOCK)[0]
        shuffled = np.random.default_rng(0).permutation(len(descriptors))
        kept = np.sort(shuffled[: self.descriptors or None])
        grid = np.full(np.floor_divide(grey.shape, BLOCK), -1, np.min_scalar_type(-len(kept)))
        grid.flat[kept] = np.arange(len(kept))
        return RegionBag(np.minimum(descriptors[kept] * BYTE_SCALE, 255).astype(np.uint8), grid)


@dataclass(frozen=True)
class SampledSift(BlockSift):
    """D3: the descriptors themselves are the instances, so only a sample is kept."""

    descriptors: int = 256
