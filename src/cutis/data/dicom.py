"""DICOM photos."""

import io

import numpy as np
import pydicom
from PIL import Image
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, pixel_array

from cutis.data.images import check_pixels
from cutis.errors import UnreadableImage


def read_dicom(content: bytes) -> Image.Image:
    """The first frame, with its palette, window and colour profile, and none of its other tags."""
    record = pydicom.dcmread(io.BytesIO(content))
    if "PixelData" not in record:
        raise UnreadableImage("DICOM file holds no picture")
    check_pixels(record.Columns, record.Rows)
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


def _grey(pixels: np.ndarray, record: pydicom.Dataset) -> np.ndarray:
    """0 to 1 between what the lowest and the highest storable values are shown as."""
    lowest = -(2 ** (record.BitsStored - 1)) if record.PixelRepresentation else 0
    extremes = np.array([lowest, lowest + 2**record.BitsStored - 1], dtype=pixels.dtype)
    shown, (black, white) = (
        apply_voi_lut(apply_modality_lut(values, record), record).astype(np.float32)
        for values in (pixels, extremes)
    )
    return (shown - black) / (white - black)
