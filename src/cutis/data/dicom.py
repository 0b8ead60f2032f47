"""DICOM photos."""

import io
import zlib
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom.encaps import generate_frames
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import (
    apply_color_lut,
    apply_modality_lut,
    apply_voi_lut,
    get_decoder,
    pixel_array,
)
from pydicom.uid import DeflatedExplicitVRLittleEndian

from cutis.data.images import check_pixels
from cutis.errors import UnreadableImage

LARGEST_UNPACKED = 384 << 20
"""Enough for the largest picture that is read, in 8-bit colour."""


def read_dicom(file: BinaryIO) -> Image.Image:
    """The first frame, with its palette, window and colour profile, and none of its other tags."""
    _check_unpacked_size(file)
    record = pydicom.dcmread(file, defer_size="1 MB")
    if "PixelData" not in record:
        raise UnreadableImage("DICOM file holds no picture, or is truncated")
    check_pixels(record.Columns, record.Rows)
    syntax = record.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise UnreadableImage(f"DICOM compressed as {syntax.name}: install python-gdcm to read it")
    if syntax.is_encapsulated:
        _check_frame(record)
    pixels = pixel_array(record, index=0)  # YBR comes back as RGB.
    kind = record.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, record)
        shade = pixels / np.iinfo(pixels.dtype).max
    elif kind.startswith("MONOCHROME"):
        shade = _grey(pixels, record)
        shade = 1 - shade if kind == "MONOCHROME1" else shade
    else:
        shade = pixels / np.float32(2**record.BitsStored - 1)
    picture = Image.fromarray(np.rint(255 * shade.clip(0, 1)).astype(np.uint8))
    picture.info["icc_profile"] = record.get("ICCProfile")
    return picture


def _check_unpacked_size(file: BinaryIO) -> None:
    """pydicom unpacks a deflated file whole, before any of its tags can be checked."""
    read_preamble(file, force=False)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
        stream, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not stream.eof and (packed := file.read(1 << 14)):  # At most 17 MB each.
            size += len(stream.decompress(packed))
            if size > LARGEST_UNPACKED:
                raise UnreadableImage(
                    f"DICOM file unpacks to over the limit of {LARGEST_UNPACKED >> 20} MB"
                )
    file.seek(0)


def _check_frame(record: pydicom.Dataset) -> None:
    """A compressed frame is decoded at its own size, whatever the tags say."""
    count = int(record.get("NumberOfFrames") or 1)
    frame = io.BytesIO(next(generate_frames(record.PixelData, number_of_frames=count)))
    with suppress(Image.UnidentifiedImageError):  # A compression that Pillow leaves to others.
        check_pixels(*Image.open(frame, formats=("JPEG", "JPEG2000")).size)


def _grey(pixels: np.ndarray, record: pydicom.Dataset) -> np.ndarray:
    """0 to 1 between what the lowest and the highest storable values are shown as."""
    if record.BitsStored > 8 and "WindowCenter" not in record and "VOILUTSequence" not in record:
        # With no window, viewers spread the picture's own range.
        shown = apply_modality_lut(pixels, record).astype(np.float32)
        return (shown - shown.min()) / (np.ptp(shown) or 1)
    lowest = -(2 ** (record.BitsStored - 1)) if record.PixelRepresentation else 0
    extremes = np.array([lowest, lowest + 2**record.BitsStored - 1], dtype=pixels.dtype)
    shown, (black, white) = (
        apply_voi_lut(apply_modality_lut(values, record), record).astype(np.float32)
        for values in (pixels, extremes)
    )
    return (shown - black) / (white - black)
