"""The range and the colour of a TIFF's channels, as OME and ImageJ state them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from cutis.data.images.colours import eight_bit
from cutis.data.images.decoding import decoding

if TYPE_CHECKING:
    import tifffile

PRIMARIES = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1)}
IMAGEJ_COLOURS = (*PRIMARIES.values(), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))
"""Those of a composite's channels, where the file has no look-up tables."""


@dataclass(frozen=True, eq=False)
class Channels:
    """How stored samples become the colours that a viewer shows."""

    mode: str
    """Pillow's, of the picture that they make."""
    white: float | np.ndarray | None = None
    """The value of full intensity, for all channels or each. None leaves it to `eight_bit`."""
    black: float | np.ndarray = 0
    colours: np.ndarray | None = None
    """(channels, 3) from 0 to 1, which are added up. None if they are the mode's own bands."""

    def picture(self, samples: np.ndarray) -> Image.Image:
        """Make the picture that samples of shape (height, width, channels) show."""
        if self.white is not None:
            span = np.maximum(self.white - self.black, 1e-9).astype(np.float32)
            samples = ((samples.astype(np.float32) - np.float32(self.black)) / span).clip(0, 1)
        levels = eight_bit(samples)
        if self.colours is not None:
            levels = np.rint(levels @ self.colours).clip(0, 255).astype(np.uint8)
        bands = levels[..., : Image.getmodebands(self.mode)]
        picture = Image.frombytes(self.mode, bands.shape[1::-1], bands.tobytes())
        return picture.convert("RGBA") if self.mode == "RGBa" else picture


def ome_pixels(series: "tifffile.TiffPageSeries") -> ElementTree.Element:
    """Find one picture's OME metadata among its file's: the `Pixels` of its name and size."""
    page = series.keyframe
    with decoding():
        root = ElementTree.fromstring(page.parent.ome_metadata or "")
    described = (
        pixels
        for image in root.iterfind("{*}Image")
        if series.name in ("", image.get("Name"))
        for pixels in image.iterfind("{*}Pixels")
        if pixels.get("SizeX") == str(page.imagewidth)
    )
    return next(described, ElementTree.Element("Pixels"))


def ome_channels(plain: Channels, pixels: ElementTree.Element, count: int) -> Channels:
    """Read the channels' range and colours from OME metadata.

    `count` is that of the channels that need a colour: none, if the pages are RGB.
    """
    bits = pixels.get("SignificantBits", "")
    if pixels.get("Type") == "uint16" and bits.isdecimal() and 8 <= int(bits) < 16:
        plain = replace(plain, white=2 ** int(bits) - 1)
    colours = [_ome_colour(channel) for channel in pixels.iterfind("{*}Channel")]
    return _coloured(plain, colours) if count and len(colours) == count else plain


def imagej_channels(plain: Channels, metadata: dict[str, Any], count: int) -> Channels:
    """Read each channel's display range, and the colour at the end of its look-up table."""
    ranges = np.ravel(metadata.get("Ranges", ())).astype(float)
    if len(ranges) == 2 * count and (ranges[1::2] > ranges[::2]).all():
        plain = replace(plain, black=ranges[::2], white=ranges[1::2])
    tables = metadata.get("LUTs", ())
    if len(tables) == count and all(np.shape(table) == (3, 256) for table in tables):
        return _coloured(plain, [tuple(table[:, -1] / 255) for table in tables])
    composite = metadata.get("mode") == "composite" and count <= len(IMAGEJ_COLOURS)
    return _coloured(plain, list(IMAGEJ_COLOURS[:count])) if composite else plain


def _ome_colour(channel: ElementTree.Element) -> tuple[float, ...] | None:
    """Give an OME channel's colour, if it states one or is named for one.

    `Color` is RGBA in a signed integer, and white (-1) where none was chosen.
    """
    with decoding():
        packed = int(channel.get("Color", -1))
    if packed != -1:
        return tuple((packed >> shift & 255) / 255 for shift in (24, 16, 8))
    name = channel.get("Name", "").strip().lower()
    return next((colour for own, colour in PRIMARIES.items() if name in (own, own[0])), None)


def _coloured(plain: Channels, colours: list[Any]) -> Channels:
    """Give the channels these colours, unless all are the same, which says nothing."""
    if None in colours or len(set(colours)) == 1 or colours == [*PRIMARIES.values()]:
        return plain
    return replace(plain, colours=np.array(colours, dtype=np.float32))
