"""A TIFF as a viewer shows it, also in the layouts that Pillow misreads."""

from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from cutis.data.images.channels import Channels, imagej_channels, ome_channels, ome_pixels
from cutis.data.images.decoding import check_pixels, decoding
from cutis.data.images.tiff_pages import (
    ENDS_EARLY,
    EXPORT,
    MOST_CHANNELS,
    Planes,
    main_series,
    open_tiff,
    size_of,
)
from cutis.errors import UnreadableImage

ALPHAS: dict[int, str] = {EXTRASAMPLE.ASSOCALPHA: "a", EXTRASAMPLE.UNASSALPHA: "A"}
"""As Pillow's modes spell them."""
LARGEST_UNPACKED = 1 << 30


def read_tiff(source: BinaryIO) -> Image.Image:
    """Open the main picture, with its colour profile and orientation. It may not be loaded yet."""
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


def _has_bands(mode: str, count: int) -> bool:
    return Image.getmodebands(mode) <= count <= MOST_CHANNELS


def _white(page: tifffile.TiffPage) -> float | None:
    """What a camera of 10 to 14 bits writes for white, if the tags tell."""
    if isinstance(page.bitspersample, int) and page.bitspersample % 8:
        return 2**page.bitspersample - 1
    with decoding():
        highest = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    return 2 ** highest.bit_length() - 1 if highest > 255 else None
