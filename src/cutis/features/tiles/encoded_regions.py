"""Zhang et al.'s regions, described by an encoder instead of their 26 features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image

from cutis.data.bags import RegionBag, stretch
from cutis.features.regions.extractor import Regions
from cutis.features.tiles.extractor import TissueTiles


@dataclass(frozen=True)
class EncodedRegions(TissueTiles, kind="EncodedRegions"):
    """Describes each region by the mean of the encoder's cells, weighted by the area they share."""

    reads_slides: ClassVar[bool] = False

    stain_probes: bool = False
    regions: int = Regions.regions

    def prepare(self) -> None:
        Regions(regions=self.regions).prepare()
        super().prepare()

    def of_field(self, picture: Image.Image, zoom: float, with_glass: bool = True) -> RegionBag:
        regions = Regions(regions=self.regions)(picture).regions
        bag = super().of_field(picture, zoom, with_glass)
        cells, count = stretch(bag.regions, regions.shape), len(bag.instances)
        shared = np.bincount(
            regions.ravel().astype(int) * count + cells.ravel(),
            minlength=(int(regions.max()) + 1) * count,
        ).reshape(-1, count)
        means = (shared / shared.sum(axis=1, keepdims=True)).astype(np.float32) @ np.asarray(bag)
        return RegionBag(means, regions)
