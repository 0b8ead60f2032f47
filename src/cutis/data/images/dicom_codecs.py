"""Decoding a DICOM frame that is compressed as JPEG, JPEG-LS, JPEG 2000 or JPEG XL.

pydicom's own plugins need a GPL library for lossless JPEG, and its Pillow plugin converts the
colours of a JPEG with an Adobe marker twice. imagecodecs (BSD) decodes every kind.
"""

import io

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames

from cutis.data.images.decoding import check_pixels, decoding
from cutis.data.images.jpeg import END, JpegHeader, with_end_marker
from cutis.errors import UnreadableImage

JPEG_XL = [f"1.2.840.10008.1.2.4.{number}" for number in (110, 111, 112)]
YCBCR = ("YBR_FULL", "YBR_FULL_422")
"""JPEG 2000's YBR_RCT and YBR_ICT are not among them: its decoder undoes those."""


def decompress_first_frame(record: pydicom.Dataset) -> tuple[np.ndarray, bool]:
    """Decode the first frame's samples, and say whether they are still YCbCr.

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
