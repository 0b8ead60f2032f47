"""Which pages of a TIFF hold its picture, and which a label, a preview or a channel."""

import logging
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, Self

import tifffile
from PIL import TiffImagePlugin
from tifffile import PHOTOMETRIC, PLANARCONFIG

from cutis.data.images.decoding import check_pixels, decoding
from cutis.errors import UnreadableImage

ASIDE = re.compile(r"(\b|_)(label|macro|thumbnail|overview|preview)([ _]image)?$", re.IGNORECASE)
"""How scanners and converters name the pictures that they store beside a scan."""
MOST_CHANNELS = 8
DESCRIPTION = 270
ENDS_EARLY = "damaged or truncated image (the TIFF ends too early)"
EXPORT = "Export it as an RGB picture"

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Our errors name what matters.


@contextmanager
def open_tiff(source: Path | BinaryIO) -> Iterator[tifffile.TiffFile]:
    """Open a TIFF, but never other files that its metadata names: no digest would cover them."""
    with decoding():
        file = tifffile.TiffFile(source, _multifile=False)
    with file:
        yield file


def is_from_scanner(file: tifffile.TiffFile) -> bool:
    """Whether a slide scanner wrote the file, by OpenSlide's marks but without OpenSlide."""
    with decoding():
        page = file.pages.first
        ventana = "<iScan" in str(page.tags.valueof("XMP", ""))
        maker = page.software.startswith("MedScan") or page.is_svs or page.is_scn or page.is_philips
        huron_or_argos = str(page.tags.valueof("Make")).startswith("Huron") or (
            "Argos.Scan" in str(page.tags.valueof(65000))
        )
        return ventana or page.is_ndpi or (page.is_tiled and (maker or huron_or_argos))


def main_series(file: tifffile.TiffFile) -> tifffile.TiffPageSeries:
    """The largest picture that is no label or preview. Of plain frames, the first."""
    pictures = pictures_in(file)
    if any(series.keyframe.is_tiled or series.kind == "ome" for series in pictures):
        return max(pictures, key=lambda series: prod(size_of(series)))
    return pictures[0]


def pictures_in(file: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """The file's pictures, without labels.

    Previews count only where there is nothing else, as a photo can be called a macro.
    """
    _check_directories(file)
    with decoding():
        found = file.series
    for level in (level for series in found for level in series.levels):
        _check_layout(level.keyframe)
    roles = [(series, _role(series)) for series in found]
    others = [series for series, role in roles if role != "label"]
    if not others:
        raise UnreadableImage("the TIFF holds no picture, or only a slide's label")
    return [series for series, role in roles if not role] or others


def size_of(series: tifffile.TiffPageSeries) -> tuple[int, int]:
    return series.keyframe.imagewidth, series.keyframe.imagelength


@dataclass(frozen=True, eq=False)
class Planes:
    """One picture at one resolution: a page, or a page per channel."""

    pages: list[Any]
    """tifffile's pages, or its frames, which leave their tags to `first`."""
    first: tifffile.TiffPage

    @classmethod
    def of(cls, series: tifffile.TiffPageSeries) -> Self:
        """The planes of a series' picture, or of the first one in a stack in depth or time."""
        first, file = series.keyframe, series.keyframe.parent
        grey = first.samplesperpixel == 1 and first.photometric != PHOTOMETRIC.PALETTE
        numbers = _channel_pages(series) if grey else [0]
        if len(numbers) > MOST_CHANNELS:
            raise UnreadableImage(f"a TIFF of {len(numbers)} channels. {EXPORT}")
        with decoding():
            pages: list[Any] = [series[k] if k < len(series) else None for k in numbers]
            undescribed = (file.is_ome or file.is_imagej) and series.kind in ("generic", "uniform")
        if any(page is None for page in pages) or (grey and undescribed):
            raise UnreadableImage(
                f"some of its channels are truncated or not in its pages. {EXPORT}"
            )
        return cls(pages, first)

    @property
    def count(self) -> int:
        """The number of channels, with any alpha."""
        return len(self.pages) * self.first.samplesperpixel

    @property
    def is_plain(self) -> bool:
        """Whether it is one page in a layout that Pillow and OpenSlide both read rightly."""
        return len(self.pages) == 1 and not self.first.is_subifd and _pillow_suits(self.first)


def _role(series: tifffile.TiffPageSeries) -> str:
    """What a picture stored beside a scan is, such as `label`. Empty for any other picture."""
    page = series.keyframe
    named = ASIDE.search(series.name) or ASIDE.match(page.description)
    return named[2].lower() if named else "thumbnail" if page.is_reduced else ""


def _check_directories(file: tifffile.TiffFile) -> None:
    """Refuse a TIFF that has lost pages or its description.

    tifffile passes over lost pages and tags, which could leave a label or one channel.
    """
    handle, form = file.filehandle, file.tiff
    with decoding():
        first, last_link = file.pages.first, file.pages.next_page_offset
        handle.seek(last_link or 0)
        (next_page,) = struct.unpack(form.offsetformat, handle.read(form.offsetsize))
        handle.seek(first.offset)
        (count,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
        tags = handle.read(count * form.tagsize)
        codes = struct.iter_unpack(f"{form.byteorder}H{form.tagsize - 2}x", tags)
        described = (DESCRIPTION,) in codes
    if next_page >= handle.size or (described and DESCRIPTION not in first.tags):
        raise UnreadableImage(ENDS_EARLY)


def _check_layout(page: tifffile.TiffPage) -> None:
    """Refuse a page of impossible sizes.

    tifffile hands on whatever a damaged tag holds, and OpenSlide trusts a tile's size.
    """
    counts = (page.imagewidth, page.imagelength, page.imagedepth, page.samplesperpixel)
    pieces = (page.tilewidth, page.tilelength, page.tiledepth, page.rowsperstrip)
    if not all(isinstance(number, int) for number in counts + pieces) or min(counts) < 1:
        raise UnreadableImage("damaged or truncated image (a TIFF with impossible sizes)")
    check_pixels(page.tilewidth, page.tilelength)


def _channel_pages(series: tifffile.TiffPageSeries) -> range:
    """The pages that hold the first picture's channels.

    Three grey pages that are not said to be depths or times are red, green and blue.
    """
    pages = series.size // max(series.keyframe.size, 1)
    stride = pages
    for axis, length in zip(series.axes, series.shape, strict=True):
        if stride > 1 and (axis in "CS" or (axis in "IQ" and length == pages == 3)):
            return range(0, stride, max(stride // length, 1))
        stride //= max(length, 1)
    return range(1)


def _pillow_suits(page: tifffile.TiffPage) -> bool:
    if page.compression not in TiffImagePlugin.COMPRESSION_INFO or page.compression == 50001:
        return False  # Pillow lists WebP, but is built without it.
    if page.samplesperpixel == 1:
        return True
    interleaved_bytes = page.bitspersample == 8 and page.planarconfig == PLANARCONFIG.CONTIG
    return interleaved_bytes and page.photometric != PHOTOMETRIC.MINISBLACK
