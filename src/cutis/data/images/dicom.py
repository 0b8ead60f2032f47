"""DICOM photos.

The first frame of a compressed DICOM photo.

pydicom's own plugins need a GPL library for lossless JPEG, and its Pillow plugin converts the
colours of a JPEG with an Adobe marker twice. imagecodecs (BSD) decodes every kind.
"""

import io
import zlib
from typing import BinaryIO

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import (
    apply_color_lut,
    apply_modality_lut,
    apply_voi_lut,
    convert_color_space,
    pixel_array,
)
from pydicom.uid import DeflatedExplicitVRLittleEndian, RLELossless

from cutis.data.images.decoding import check_pixels, decoding
from cutis.data.images.jpeg import END, JpegHeader, with_end_marker
from cutis.errors import UnreadableImage

LARGEST_UNPACKED = 384 << 20
"""Enough for the largest picture that is read, in 8-bit colour."""
NUMBERS = ("Columns", "Rows", "BitsStored", "PixelRepresentation")
SAMPLES = {
    **dict.fromkeys(("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"), ()),
    **dict.fromkeys(("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"), (3,)),
}
"""The shape of one pixel, by photometric interpretation."""
JPEG_XL = [f"1.2.840.10008.1.2.4.{number}" for number in (110, 111, 112)]
YCBCR = ("YBR_FULL", "YBR_FULL_422")
"""JPEG 2000's YBR_RCT and YBR_ICT are not among them: its decoder undoes those."""


def read_dicom(file: BinaryIO) -> Image.Image:
    """The first frame, with its palette, window and colour profile, and none of its other tags."""
    _check_unpacked_size(file)
    with decoding():
        record = pydicom.dcmread(file, defer_size="1 MB")
        if "PixelData" not in record:
            raise UnreadableImage("DICOM file holds no picture, or is truncated")
        width, height, bits, _ = (int(record[name].value) for name in NUMBERS)
        kind, profile = str(record.PhotometricInterpretation), record.get("ICCProfile")
    if "TotalPixelMatrixColumns" in record:
        raise UnreadableImage("the tiles of a slide, in a DICOM file that is not marked as one")
    check_pixels(width, height)
    pixels, ycbcr = _samples(record)
    if pixels.shape[2:] != SAMPLES.get(kind) or not 0 < bits <= 32:
        raise UnreadableImage(f"DICOM pixels of a kind that cutis does not read ({kind})")
    if kind == "PALETTE COLOR":
        with decoding():
            pixels = apply_color_lut(pixels, record)
        shade = pixels / np.iinfo(pixels.dtype).max
    elif kind.startswith("MONOCHROME"):
        shade = _grey(pixels, record)
        shade = 1 - shade if kind == "MONOCHROME1" else shade
    else:
        shade = pixels / np.float32(2 ** min(bits, 8 * pixels.itemsize) - 1)
    shown = np.rint(255 * shade.clip(0, 1)).astype(np.uint8)
    picture = Image.fromarray(convert_color_space(shown, "YBR_FULL", "RGB") if ycbcr else shown)
    picture.info["icc_profile"] = profile
    return picture


def _samples(record: pydicom.Dataset) -> tuple[np.ndarray, bool]:
    """The first frame, and whether it is still YCbCr."""
    with decoding():
        syntax = record.file_meta.TransferSyntaxUID
        if syntax == RLELossless or (syntax.is_transfer_syntax and not syntax.is_encapsulated):
            return pixel_array(record, index=0), False
    return first_frame(record)


def _check_unpacked_size(file: BinaryIO) -> None:
    """Refuse a deflated file that would be too large once unpacked.

    pydicom unpacks a deflated file whole, before any of its tags can be checked.
    """
    with decoding():
        read_preamble(file, force=False)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        deflated = meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian
    stream, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while deflated and not stream.eof and (packed := file.read(1 << 14)):  # At most 17 MB each.
        with decoding():
            size += len(stream.decompress(packed))
        if size > LARGEST_UNPACKED:
            raise UnreadableImage(
                f"DICOM file unpacks to over the limit of {LARGEST_UNPACKED >> 20} MB"
            )
    file.seek(0)


def _grey(pixels: np.ndarray, record: pydicom.Dataset) -> np.ndarray:
    """Grey pixels as a viewer shows them, from 0 for the lowest storable value to 1."""
    if record.BitsStored > 8 and "WindowCenter" not in record and "VOILUTSequence" not in record:
        # With no window, viewers spread the picture's own range.
        with decoding():
            shown = apply_modality_lut(pixels, record).astype(np.float32)
        return (shown - shown.min()) / (np.ptp(shown) or 1)
    lowest = -(2 ** (record.BitsStored - 1)) if record.PixelRepresentation else 0
    with decoding():
        extremes = np.array([lowest, lowest + 2**record.BitsStored - 1], dtype=pixels.dtype)
        shown, (black, white) = (
            apply_voi_lut(apply_modality_lut(values, record), record).astype(np.float32)
            for values in (pixels, extremes)
        )
    return (shown - black) / (white - black)


def first_frame(record: pydicom.Dataset) -> tuple[np.ndarray, bool]:
    """The samples, and whether they are still YCbCr.

    A frame is decoded at its own size, whatever the tags say, so that size is checked first.
    """
    with decoding():
        syntax = record.file_meta.TransferSyntaxUID
        count = int(record.get("NumberOfFrames") or 1)
        frame = next(generate_frames(record.PixelData, number_of_frames=count))
        ycbcr = record.PhotometricInterpretation in YCBCR
    if syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes):
        pixels, ycbcr = _jpeg(frame, ycbcr, syntax in uid.JPEGLSTransferSyntaxes)
    elif syntax in uid.JPEG2000TransferSyntaxes:
        with decoding():
            check_pixels(*Image.open(io.BytesIO(frame), formats=["JPEG2000"]).size)
            pixels = imagecodecs.jpeg2k_decode(frame)
    elif syntax in JPEG_XL:
        pixels, ycbcr = _jpeg_xl(frame, record), False
    else:
        raise UnreadableImage(
            f"DICOM compressed as {syntax.name}, which cutis does not read. Export a JPEG or a PNG"
        )
    return _with_sign(pixels, record), ycbcr


def _jpeg(frame: bytes, tagged_ycbcr: bool, is_jpeg_ls: bool) -> tuple[np.ndarray, bool]:
    """Decode a JPEG frame, and say whether it is still YCbCr.

    Where a lossy stream names its colour space, it overrules the tag.
    """
    header = JpegHeader.of(frame)
    check_pixels(*header.size)
    if END not in frame[-8:] and not is_jpeg_ls:
        frame = with_end_marker(frame)
    in_colour = len(header.components) == 3
    ycbcr = tagged_ycbcr or (header.says_ycbcr and not header.lossless)
    ycbcr &= header.components.upper() != b"RGB"
    with decoding():
        if is_jpeg_ls:
            return imagecodecs.jpegls_decode(frame), ycbcr
        if not in_colour:
            return imagecodecs.jpeg8_decode(frame), False
        # libjpeg converts no colours in lossless mode.
        stored = "YCbCr" if ycbcr and not header.lossless else "RGB"
        pixels = imagecodecs.jpeg8_decode(frame, colorspace=stored, outcolorspace="RGB")
    return pixels, ycbcr and header.lossless


def _jpeg_xl(frame: bytes, record: pydicom.Dataset) -> np.ndarray:
    """Decode a JPEG XL frame into the size that the tags give. Any other size is refused."""
    with decoding():
        shape = (record.Rows, record.Columns, record.SamplesPerPixel)
        out = np.empty(shape if shape[2] > 1 else shape[:2], f"u{record.BitsAllocated // 8}")
        return imagecodecs.jpegxl_decode(frame, out=out)


def _with_sign(pixels: np.ndarray, record: pydicom.Dataset) -> np.ndarray:
    """Restore the sign of signed pixels.

    Most compressions know no sign, and hold a negative value as its two's complement.
    """
    if not record.get("PixelRepresentation") or pixels.dtype.kind == "i":
        return pixels
    unused = max(8 * pixels.itemsize - record.BitsStored, 0)
    return (pixels << unused).view(f"i{pixels.itemsize}") >> unused
