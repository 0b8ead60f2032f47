"""A slide in any format that OpenSlide reads."""

from math import ceil, floor
from pathlib import Path

import openslide
from PIL import Image

from cutis.data.slides.reader import LEVEL_SLACK, MPP_AT_1X, Box, resample


class ScannerSlide:
    """A slide that OpenSlide reads, from the coarsest level that needs no enlarging.

    It is cut to the bounds of what was scanned, as in QuPath, so their coordinates agree.
    """

    is_tiled = True

    def __init__(self, path: Path) -> None:
        self._file = openslide.OpenSlide(path)
        self._properties = dict(self._file.properties)
        whole = zip(("x", "y", "width", "height"), (0, 0, *self._file.dimensions), strict=True)
        x, y, width, height = (
            int(self._property(f"bounds-{name}") or all_) for name, all_ in whole
        )
        self._origin, self.size = (x, y), (width, height)

    @property
    def mpp(self) -> float | None:
        if self._properties["openslide.vendor"] == "generic-tiff":
            return None  # OpenSlide would give its resolution tags, which OME's size overrules.
        power = self._property("objective-power")
        return self._property("mpp-x") or (MPP_AT_1X / power if power else None)

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        level = self._file.get_best_level_for_downsample(LEVEL_SLACK * (box[2] - box[0]) / size[0])
        shrink = self._file.level_downsamples[level]
        x, y = floor(box[0]), floor(box[1])
        left, top, right, bottom = (
            (edge - at) / shrink for edge, at in zip(box, (x, y) * 2, strict=True)
        )
        corner = (self._origin[0] + x, self._origin[1] + y)
        region = self._file.read_region(corner, level, (ceil(right), ceil(bottom)))
        picture = Image.new("RGB", region.size, "white")  # What was not scanned is transparent.
        picture.paste(region, mask=region)
        return resample(picture, (left, top, right, bottom), size)

    def close(self) -> None:
        self._file.close()

    def _property(self, name: str) -> float:
        return float(self._properties.get(f"openslide.{name}", 0))
