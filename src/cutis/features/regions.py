"""Representation D1 of Zhang et al. (2014): a field as a bag of normalized-cut regions."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cutis.data.tissue import BLOCK, TissueBag, stretch
from cutis.features.appearance import cell_means, describe_regions, label_means, to_luv
from cutis.features.field import FieldExtractor
from cutis.features.normalized_cut import colour_affinities, normalized_cut
from cutis.features.superpixels import merge_strays, superpixels, touching

CELL = 2
"""Regions are cut on cells of this many pixels a side; features use every pixel."""
PALETTE_SAMPLE = (56, 42)


@dataclass(frozen=True)
class Regions(FieldExtractor):
    """Cuts a field into regions and gives features 1-9. `TissueGraph` adds the other 17."""

    regions: int = 11
    """The k of the cut. Merging may leave fewer."""
    smallest_region: int = 1500
    """Pixels, in a field of the working area. Smaller pictures scale it by their area."""
    superpixels: int = 600
    compactness: float = 20.0
    """The LUV distance that counts as much as one superpixel's width."""
    affinity_width: float = 0.6
    """σ, in median colour distances. At 1, epidermis often fuses with a dense dermis."""

    @property
    def most_instances(self) -> int:
        return self.regions

    def prepare(self) -> None:
        super().prepare()
        self.check_range("regions", 1, 100)
        self.check_range("smallest_region", 0)
        self.check_range("superpixels", max(self.regions, 16), 4000)
        self.check_range("compactness", 1, 1000)
        self.check_range("affinity_width", 0.01, 100)

    def __call__(self, picture: Image.Image) -> TissueBag:
        field = self.working_field(picture)
        luv = to_luv(np.asarray(field))
        regions = self._cut(cell_means(luv, CELL))
        pixels = _palette_indices(field)
        return TissueBag(
            instances=describe_regions(luv, stretch(regions, luv.shape)),
            regions=regions,
            pixels=pixels,
            palette=label_means(luv, pixels, 256).astype(np.float32),
        )

    def _cut(self, cells: np.ndarray) -> np.ndarray:
        patches = superpixels(cells, self.superpixels, self.compactness)
        if not patches.any():
            return patches.astype(np.int8)
        colours = label_means(cells, patches, patches.max() + 1)
        weights = colour_affinities(colours, touching(patches), self.affinity_width)
        parts = normalized_cut(weights, self.regions)
        floor = max(self.smallest_region * patches.size / self.working_area, (BLOCK / CELL) ** 2)
        return merge_strays(parts.take(patches), cells, floor).astype(np.int8)


def _palette_indices(field: Image.Image) -> np.ndarray:
    """(height, width) uint8. The palette comes from a sample, as median cut is slow."""
    palette = field.resize(PALETTE_SAMPLE, Image.Resampling.NEAREST).quantize(256)
    return np.array(field.quantize(palette=palette, dither=Image.Dither.NONE))
