"""Any image file as the upright sRGB picture that a person sees."""

import hashlib
import io
import os
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps

from cutis.errors import UnreadableImage

Source = Path | Image.Image | np.ndarray

SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .tif .tiff .bmp .webp .heic .heif .dcm .dicom".split()  # noqa: SIM905
)
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF")
MOST_PIXELS = 120_000_000
LARGEST_FILE = 1 << 30

pillow_heif.register_heif_opener(thumbnails=False)
# MOST_PIXELS takes this warning's place.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(source: Source, side_needed: int | None = None) -> Image.Image:
    """Decode a file, or adopt a picture or an array, as 8-bit RGB.

    A JPEG is decoded at the smallest of its built-in scales that keeps `side_needed` pixels.
    """
    try:
        picture = _open(source)
        check_pixels(*picture.size)
        if side_needed and isinstance(source, Path):
            picture.draft(None, (side_needed, side_needed))
        return _as_seen(ImageOps.exif_transpose(picture))
    except UnreadableImage:
        raise
    except Image.UnidentifiedImageError as error:
        raise UnreadableImage("not an image in a format that cutis reads") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"over the limit of {MOST_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        raise UnreadableImage(f"damaged or truncated image ({error})") from error


def content_digest(source: Source) -> str:
    """The SHA-256 of a file's bytes, or of an in-memory picture's pixels."""
    if isinstance(source, Path):
        return hashlib.sha256(_read_bytes(source)).hexdigest()
    picture = read_image(source)
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise UnreadableImage(
            f"{width} x {height} pixels is over the limit of {MOST_PIXELS // 10**6} megapixels"
        )


def files_under(folder: Path) -> list[Path]:
    """Every file below a folder, in order, through links, less the hidden ones."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and Path(parent, name).resolve() not in visited
        ]
        found += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(found)


def looks_like_image(path: Path) -> bool:
    """By its name, or else by its first bytes: DICOM files often have no extension."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            return _is_dicom(file.read(132)) or bool(Image.open(file))
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def _read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableImage("no such file")
        if path.stat().st_size > LARGEST_FILE:
            raise UnreadableImage(f"file is over the limit of {LARGEST_FILE >> 20:,} MB")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableImage(f"cannot be read ({error.strerror})") from error


def _is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM"


def _open(source: Source) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return Image.fromarray(_eight_bit(source))
    content = _read_bytes(source)
    if _is_dicom(content):
        from cutis.data.dicom import read_dicom

        return read_dicom(content)
    return Image.open(io.BytesIO(content), formats=FORMATS)


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Floats span 0 to 1 and integers 0 to 65,535, unless their values say 0 to 255."""
    if pixels.dtype == np.uint8:
        return pixels
    peak = pixels.max()
    white = 65535 if peak > 255 else 1 if peak <= 1 and pixels.dtype.kind in "fb" else 255
    return np.rint(np.clip(pixels.astype(np.float32) * (255 / white), 0, 255)).astype(np.uint8)


def _as_seen(picture: Image.Image) -> Image.Image:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith(("I", "F")):
        picture = Image.fromarray(_eight_bit(np.asarray(picture)))
    opacity = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if picture.mode not in ("RGB", "L", "CMYK"):
        picture = picture.convert("L" if picture.mode == "LA" else "RGBA" if opacity else "RGB")
    picture = _in_srgb(picture, profile)
    if opacity:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), opacity)
    picture.info = {}
    return picture


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            assert converted is not None
            return converted
        except ImageCms.PyCMSError:
            pass  # Viewers, too, ignore a profile that is broken or made for another colour space.
    return picture if picture.mode == "RGB" else picture.convert("RGB")
