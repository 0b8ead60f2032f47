"""Bringing a microscope field to the size at which Zhang et al. describe it."""

import math
from dataclasses import dataclass

from PIL import Image

from cutis.data.bags import BLOCK
from cutis.errors import CutisError, UnusableImage
from cutis.features.extractor import Extractor
from cutis.features.frames import SMALLEST_SIDE

FLAT = 2
"""A picture is blank if no channel spans more levels than this, which JPEG rounding gives."""


@dataclass(frozen=True)
class FieldExtractor(Extractor):
    """An extractor that works on a whole field, reduced to a set area, as D1 to D4 do."""

    working_area: int = 800 * 600
    """Larger fields are reduced to this many pixels. Smaller ones are never enlarged."""

    @property
    def side_needed(self) -> int:
        return math.ceil(math.sqrt(self.working_area))

    def prepare(self) -> None:
        self.check_range("working_area", 64 * 64, 4000 * 3000)

    def check_range(self, setting: str, least: float, most: float = math.inf) -> None:
        value = getattr(self, setting)
        if not least <= value <= most:
            allowed = f"{least} or more" if most == math.inf else f"from {least} to {most}"
            raise CutisError(f"{setting} is {value}. Set it to a value {allowed}.")

    def working_field(self, picture: Image.Image) -> Image.Image:
        """Reduce the whole picture to the working area, with sides of whole blocks."""
        scale = math.sqrt(
            self.working_area / max(picture.width * picture.height, self.working_area)
        )
        width, height = (round(side * scale) // BLOCK * BLOCK for side in picture.size)
        if min(width, height) < SMALLEST_SIDE:
            raise UnusableImage(
                f"too small: {picture.width} x {picture.height} pixels leave a side"
                f" under {SMALLEST_SIDE} at the working size"
            )
        field = picture.resize((width, height), Image.Resampling.BICUBIC)
        ranges = (band.getextrema() for band in field.split())
        if all(high - low <= FLAT for low, high in ranges):  # type: ignore[operator]
            raise UnusableImage("blank: the picture shows no detail")
        return field
