"""Which pages of a TIFF hold its picture, and reading them where Pillow would go wrong."""

import logging
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import tifffile
from PIL import ExifTags, Image, TiffImagePlugin
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from cutis.data.channels import Channels, imagej_channels, ome_channels, ome_pixels
from cutis.data.decoding import check_pixels, decoding
from cutis.errors import UnreadableImage

ASIDE = re.compile(r"(\b|_)(label|macro|thumbnail|overview|preview)([ _]image)?$", re.IGNORECASE)
"""How scanners and converters name the pictures that they store beside a scan."""
ALPHAS: dict[int, str] = {EXTRASAMPLE.ASSOCALPHA: "a", EXTRASAMPLE.UNASSALPHA: "A"}
"""As Pillow's modes spell them."""
MOST_CHANNELS = 8
LARGEST_UNPACKED = 1 << 30
DESCRIPTION = 270
ENDS_EARLY = "damaged or truncated image (the TIFF ends too early)"
EXPORT = "Export it as an RGB picture"

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Our errors name what matters.


@contextmanager
def open_tiff(source: Path | BinaryIO) -> Iterator[tifffile.TiffFile]:
    """Other files that its metadata names are never opened: no digest would cover them."""
    with decoding():
        file = tifffile.TiffFile(source, _multifile=False)
    with file:
        yield file


def is_from_scanner(file: tifffile.TiffFile) -> bool:
    """By the marks that OpenSlide looks for, so that the answer does not need OpenSlide."""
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
    """All but labels. Previews count only where there is nothing else: a photo can be a macro."""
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
        """Of a stack in depth or time, the first picture."""
        first, file = series.keyframe, series.keyframe.parent
        grey = first.samplesperpixel == 1 and first.photometric != PHOTOMETRIC.PALETTE
        numbers = _channel_pages(series) if grey else [0]
        if len(numbers) > MOST_CHANNELS:
            raise UnreadableImage(f"a TIFF of {len(numbers)} channels. {EXPORT}")
        with decoding():
            pages: list[Any] = [series[number] for number in numbers]
            undescribed = (file.is_ome or file.is_imagej) and series.kind in ("generic", "uniform")
        if any(page is None for page in pages) or (grey and undescribed):
            raise UnreadableImage(f"its channels are truncated, or lie in other files. {EXPORT}")
        return cls(pages, first)

    @property
    def count(self) -> int:
        """Of channels, with any alpha."""
        return len(self.pages) * self.first.samplesperpixel

    @property
    def is_plain(self) -> bool:
        """Whether it is one page in a layout that Pillow and OpenSlide both read rightly."""
        return len(self.pages) == 1 and not self.first.is_subifd and _pillow_suits(self.first)


def channels_of(series: tifffile.TiffPageSeries) -> Channels:
    """How the samples that tifffile decodes become the colours that a viewer shows."""
    planes = Planes.of(series)
    page, file = planes.first, planes.first.parent
    whole_jpeg = page.compression == COMPRESSION.JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    decoded_as_rgb = whole_jpeg and page.photometric == PHOTOMETRIC.YCBCR
    kind = PHOTOMETRIC.RGB if decoded_as_rgb else page.photometric
    alpha = ALPHAS.get(page.extrasamples[0], "") if page.extrasamples else ""
    modes: dict[Any, str] = {
        PHOTOMETRIC.RGB: f"RGB{alpha}",
        PHOTOMETRIC.YCBCR: "YCbCr",
        PHOTOMETRIC.SEPARATED: "CMYK",
        PHOTOMETRIC.MINISBLACK: "RGB" if planes.count > 1 + len(alpha) else f"L{alpha.upper()}",
    }
    known = kind in modes and page.dtype is not None and page.dtype.kind in "uif"
    mixed = kind == PHOTOMETRIC.MINISBLACK and modes[kind] == "RGB"
    if not known or page.imagedepth > 1 or not (mixed or _has_bands(modes[kind], planes.count)):
        name = getattr(kind, "name", kind)
        raise UnreadableImage(f"a kind of TIFF that cutis does not read ({name}). {EXPORT}")
    stated = Channels(modes[kind], _white(page))
    if series.kind == "ome":
        stated = ome_channels(stated, ome_pixels(series), planes.count if mixed else 0)
    elif series.kind == "imagej" and mixed:
        with decoding():
            metadata = file.imagej_metadata or {}
        stated = imagej_channels(stated, metadata, planes.count)
    if mixed and stated.colours is None and planes.count != 3:
        raise UnreadableImage(f"a TIFF of {planes.count} channels without colours. {EXPORT}")
    return stated


def read_tiff(source: BinaryIO) -> Image.Image:
    """The whole picture, with its colour profile and orientation. Pillow's is not yet loaded."""
    with open_tiff(source) as file:
        series = main_series(file)
        check_pixels(*size_of(series))
        planes = Planes.of(series)
        if not planes.is_plain:
            return _assembled(planes, channels_of(series))
        number = planes.pages[0].index
    with decoding():
        picture = Image.open(source, formats=["TIFF"])
        picture.seek(number)
    return picture


def _role(series: tifffile.TiffPageSeries) -> str:
    """Such as `label` for a picture that is stored beside a scan. Empty for any other."""
    page = series.keyframe
    named = ASIDE.search(series.name) or ASIDE.match(page.description)
    return named[2].lower() if named else "thumbnail" if page.is_reduced else ""


def _check_directories(file: tifffile.TiffFile) -> None:
    """tifffile passes over lost pages and tags, which could leave a label or one channel."""
    handle, form = file.filehandle, file.tiff
    with decoding():
        first, last_link = file.pages.first, file.pages.next_page_offset
        handle.seek(last_link or 0)
        (next_page,) = struct.unpack(form.offsetformat, handle.read(form.offsetsize))
        handle.seek(first.offset)
        (count,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
        tags = struct.iter_unpack(form.tagheaderformat, handle.read(count * form.tagsize))
        described = any(code == DESCRIPTION for code, *_ in tags)
    if next_page >= handle.size or (described and DESCRIPTION not in first.tags):
        raise UnreadableImage(ENDS_EARLY)


def _check_layout(page: tifffile.TiffPage) -> None:
    """tifffile hands on whatever a damaged tag holds, and OpenSlide trusts a tile's size."""
    counts = (page.imagewidth, page.imagelength, page.imagedepth, page.samplesperpixel)
    pieces = (page.tilewidth, page.tilelength, page.tiledepth, page.rowsperstrip)
    if not all(isinstance(number, int) for number in counts + pieces) or min(counts) < 1:
        raise UnreadableImage("damaged or truncated image (a TIFF with impossible sizes)")
    check_pixels(page.tilewidth, page.tilelength)


def _assembled(planes: Planes, channels: Channels) -> Image.Image:
    if len(planes.pages) * planes.first.nbytes > LARGEST_UNPACKED:
        raise UnreadableImage(f"TIFF unpacks to over the limit of {LARGEST_UNPACKED >> 20:,} MB")
    with decoding():
        # Each is (planes, depth, height, width, samples).
        stored = [page.asarray(squeeze=False, maxworkers=1) for page in planes.pages]
        profile = planes.first.tags.valueof("InterColorProfile")
        orientation = int(planes.first.tags.valueof("Orientation", 1))
        samples = np.dstack([plane[0] for page in stored for plane in page])
        ends = [np.add(page.dataoffsets, page.databytecounts).max() for page in planes.pages]
    if max(ends) > planes.first.parent.filehandle.size:  # Some decoders would fill the rest in.
        raise UnreadableImage(ENDS_EARLY)
    if samples.shape[2] != planes.count:
        raise UnreadableImage("damaged or truncated image (a TIFF whose channels do not match)")
    picture = channels.picture(samples)
    picture.info["icc_profile"] = profile
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    return picture


def _channel_pages(series: tifffile.TiffPageSeries) -> range:
    """Three grey pages that are not said to be depths or times are red, green and blue."""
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
    if page.photometric == PHOTOMETRIC.MINISBLACK:
        return page.samplesperpixel == 1
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED):
        return page.bitspersample == 8 and page.planarconfig == PLANARCONFIG.CONTIG
    return page.samplesperpixel == 1 or page.bitspersample == 8


def _has_bands(mode: str, count: int) -> bool:
    return Image.getmodebands(mode) <= count <= MOST_CHANNELS


def _white(page: tifffile.TiffPage) -> float | None:
    """What a camera of 10 to 14 bits writes for white, if the tags tell."""
    if isinstance(page.bitspersample, int) and page.bitspersample % 8:
        return 2**page.bitspersample - 1
    with decoding():
        highest = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    return 2 ** highest.bit_length() - 1 if highest > 255 else None
