"""What every reader of a slide offers."""

from typing import Protocol

from PIL import Image

LEVEL_SLACK = 1.01
"""Levels are a little off their nominal reduction: 4.0003 will do for 4."""
MPP_AT_1X = 10.0
"""The scanners' convention: 20x is 0.5 microns per pixel."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels at full resolution."""


class Slide(Protocol):
    size: tuple[int, int]
    is_tiled: bool

    @property
    def mpp(self) -> float | None:
        """Microns per pixel, where a scanner's own format records them."""

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        """A box of the slide as an RGB picture of this size. Threads may share a slide."""

    def close(self) -> None: ...


def resample(picture: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    return picture.resize(size, Image.Resampling.BICUBIC, box=box, reducing_gap=3)
