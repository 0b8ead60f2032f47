"""Any image file as the upright sRGB picture that a person sees."""

import hashlib
import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image

from cutis.data.colours import as_seen, eight_bit
from cutis.data.slides import SLIDE_SUFFIXES, is_slide, overview
from cutis.errors import UnreadableImage

Source = Path | bytes | Image.Image | np.ndarray
"""Bytes are a file's content, and are decoded exactly as that file is."""

DICOM_SUFFIXES = frozenset((".dcm", ".dicom"))
SUFFIXES = DICOM_SUFFIXES | SLIDE_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif",
}  # fmt: skip
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF")
MOST_PIXELS = 120_000_000
LARGEST_FILE = 1 << 30
UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. Pillow's `exif_transpose` also rewrites the tags, and fails on odd ones."""

pillow_heif.register_heif_opener(thumbnails=False)
# MOST_PIXELS takes this warning's place.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(source: Source, side_needed: int | None = None) -> Image.Image:
    """Decode a file, or adopt a picture or an array, as 8-bit RGB.

    A JPEG is decoded at the smallest of its built-in scales that keeps `side_needed` pixels.
    """
    return read_with_size(source, side_needed)[0]


def read_with_size(source: Source, side_needed: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """The picture, and the width and height at which it is stored. Of a slide, an overview."""
    if is_slide(source):
        if not isinstance(source, Path):
            raise UnreadableImage("a whole slide: give its path to cutis annotate")
        return overview(source)
    try:
        with ExitStack() as files:
            picture = _open(source, files)
            size = picture.size
            check_pixels(*size)
            if side_needed and isinstance(source, Path | bytes):
                picture.draft(None, (side_needed, side_needed))
            picture.load()  # TIFF and HEIC are turned as they load, and lose the tag.
            turn = UPRIGHTING.get(_orientation(picture))
            seen = as_seen(picture)
        return (seen if turn is None else seen.transpose(turn)), size
    except UnreadableImage:
        raise
    except Image.UnidentifiedImageError as error:
        raise UnreadableImage("not an image in a format that cutis reads, or damaged") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"over the limit of {MOST_PIXELS // 10**6} megapixels") from error
    except MemoryError as error:
        raise UnreadableImage("too large for the memory that is free") from error
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        raise UnreadableImage(f"damaged or truncated image ({error})") from error


def content_digest(source: Source) -> str:
    """The SHA-256 of a file's bytes, or of an in-memory picture's pixels."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if isinstance(source, Path):
        with _opened(source) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    picture = read_image(source)
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise UnreadableImage(
            f"{width} x {height} pixels is over the limit of {MOST_PIXELS // 10**6} megapixels"
        )


def looks_like_image(path: Path) -> bool:
    """By its name, or else by its first bytes: DICOM files often have no extension."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with _opened(path) as file:
            return _is_dicom(file) or bool(Image.open(file))
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        if not path.is_file():
            raise UnreadableImage("no such file")
        if path.stat().st_size > LARGEST_FILE and not is_slide(path):
            raise UnreadableImage(f"file is over the limit of {LARGEST_FILE >> 20:,} MB")
        file = path.open("rb")
    except OSError as error:
        raise UnreadableImage(f"cannot be read ({error.strerror})") from error
    with file:
        yield file


def _is_dicom(file: BinaryIO) -> bool:
    start = file.read(132)
    file.seek(0)
    return start[128:] == b"DICM"


def _open(source: Source, files: ExitStack) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    file = io.BytesIO(source) if isinstance(source, bytes) else files.enter_context(_opened(source))
    if _is_dicom(file):
        from cutis.data.dicom import read_dicom

        return read_dicom(file)
    return Image.open(file, formats=FORMATS)


def _orientation(picture: Image.Image) -> int:
    try:
        return picture.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):
        return 1  # Damaged tags do not spoil the pixels.


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise UnreadableImage(f"an array of shape {pixels.shape} is not (height, width, channels)")
    return Image.fromarray(eight_bit(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))
