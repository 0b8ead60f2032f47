"""A DICOM photo as a viewer shows it."""

import zlib
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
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
from cutis.data.images.dicom_codecs import decompress_first_frame
from cutis.errors import UnreadableImage

LARGEST_UNPACKED = 384 << 20
"""Enough for the largest picture that is read, in 8-bit colour."""
NUMBERS = ("Columns", "Rows", "BitsStored", "PixelRepresentation")
SAMPLES = {
    **dict.fromkeys(("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"), ()),
    **dict.fromkeys(("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"), (3,)),
}
"""The shape of one pixel, by photometric interpretation."""


def read_dicom(file: BinaryIO) -> Image.Image:
    """Read the first frame, with its palette, window and colour profile, and no other tags."""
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
    """Decode the first frame, and say whether it is still YCbCr."""
    with decoding():
        syntax = record.file_meta.TransferSyntaxUID
        if syntax == RLELossless or (syntax.is_transfer_syntax and not syntax.is_encapsulated):
            return pixel_array(record, index=0), False
    return decompress_first_frame(record)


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
    """Scale grey pixels as a viewer shows them, from 0 for the lowest storable value to 1."""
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
