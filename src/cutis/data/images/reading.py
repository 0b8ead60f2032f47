"""Any image file as the upright sRGB picture that a person sees."""

import hashlib
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image

from cutis.data.images.colours import as_seen, eight_bit
from cutis.data.images.decoding import check_pixels, decoding
from cutis.data.images.jpeg import END, with_end_marker
from cutis.data.slides.feature_files import (
    FEATURE_SUFFIXES,
    FeatureFile,
    holds_other_data,
    is_feature_file,
)
from cutis.data.slides.multi_file import (
    HEAD,
    Stamp,
    companions,
    head_of,
    is_dicom,
    one_file_per_slide,
    stamp,
)
from cutis.data.slides.slide import SLIDE_STARTS, SLIDE_SUFFIXES, TIFF_STARTS, is_slide, overview
from cutis.errors import CutisError, UnreadableImage

Source = Path | bytes | Image.Image | np.ndarray
"""Bytes are a file's content, and are decoded exactly as that file is."""

READING = 2
"""Keys the cache: raise it when some file starts to be read as another picture."""
SLIDE_NEEDS_PATH = "a whole slide: give its path to cutis annotate"
NOT_A_PHOTO = "a whole slide, which only cutis annotate reads, with a deep-miml model"
NOT_A_PICTURE = "stored features, which only a model that was trained on such files reads"

DICOM_SUFFIXES = frozenset((".dcm", ".dicom"))
SUFFIXES = DICOM_SUFFIXES | SLIDE_SUFFIXES | FEATURE_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif",
    ".avif", ".btf",
}  # fmt: skip
FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "AVIF", "HEIF")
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


def as_source(given: Source | str | PathLike[str]) -> Source:
    """Turn a path in any spelling into a Path, and refuse what is no image at all."""
    if isinstance(given, Path | bytes | Image.Image | np.ndarray):
        return given
    if isinstance(given, str | PathLike):
        return Path(given)
    raise CutisError(
        f"an image is a path, bytes, a PIL image or an array, not {type(given).__name__}."
    )


def read_image(source: Source | str, side_needed: int | None = None) -> Image.Image:
    """Decode a file, or adopt a picture or an array, as 8-bit RGB. Of a slide, an overview.

    A JPEG is decoded at the smallest of its built-in scales that keeps `side_needed` pixels.
    """
    return read_with_size(as_source(source), side_needed)[0]


def read_photo(source: Source | str, side_needed: int | None = None) -> Image.Image:
    """Decode as `read_image` does, but refuse a slide, whose overview must not be scored."""
    source = as_source(source)
    if is_slide(source):
        raise UnreadableImage(NOT_A_PHOTO)
    if is_feature_file(source):
        raise UnreadableImage(NOT_A_PICTURE)
    return _read_whole(source, side_needed)[0]


def read_with_size(source: Source, side_needed: int | None) -> tuple[Image.Image, tuple[int, int]]:
    """Decode as `read_image` does, and give the width and height as stored too.

    Of a slide, an overview; of its stored features, a plan of the patches.
    """
    if isinstance(source, Path) and is_feature_file(source):
        file = FeatureFile.open(source)
        return file.plan(), file.size
    if not is_slide(source):
        return _read_whole(source, side_needed)
    if not isinstance(source, Path):
        raise UnreadableImage(SLIDE_NEEDS_PATH)
    return overview(source)


def content_digest(source: Source) -> str:
    """The SHA-256 of a file's bytes, or of an in-memory picture's pixels."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if isinstance(source, Path):
        with _opened(source) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    picture = read_image(source)
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def cache_key(source: Source, digest: str) -> str:
    """Extend a source's digest to cover the other files of its slide, if it has any.

    Models and seals keep the plain digest, so a slide stays known by the file that names it.
    """
    parts = [_part_digest(stamp(part)) for part in companions(source)]
    return hashlib.sha256("".join([digest, *parts]).encode()).hexdigest() if parts else digest


def looks_like_image(path: Path) -> bool:
    """Tell an image by its name, or else by its first bytes, as DICOM often has no extension."""
    if is_feature_file(path):
        return not holds_other_data(path)
    if path.suffix.lower() in SUFFIXES:
        return True
    head = head_of(path)
    if is_dicom(head) or head.startswith(TIFF_STARTS + SLIDE_STARTS):
        return True
    try:
        with _opened(path) as file:
            return bool(Image.open(file))
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def images_among(files: Sequence[Path]) -> list[Path]:
    """The files that are images.

    A slide of several files counts once, and its tiles and label are no images of their own.
    """
    return one_file_per_slide(filter(looks_like_image, files), files)


@lru_cache(maxsize=4096)
def _part_digest(part: Stamp) -> str:
    with decoding("slide"), part[0].open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_whole(source: Source, side_needed: int | None) -> tuple[Image.Image, tuple[int, int]]:
    with ExitStack() as files:
        picture = _open(source, files)
        size = picture.size
        check_pixels(*size)
        try:
            with decoding():
                if side_needed and isinstance(source, Path | bytes):
                    picture.draft(None, (side_needed, side_needed))
                picture.load()  # TIFF and HEIC are turned as they load, and lose the tag.
        except UnreadableImage:
            if picture.format not in ("JPEG", "MPO"):
                raise
            content = source.read_bytes() if isinstance(source, Path) else source
            if not isinstance(content, bytes) or content.endswith(END):
                raise
            return _read_whole(with_end_marker(content), side_needed)
        turn = UPRIGHTING.get(_orientation(picture))
        seen = as_seen(picture)
    return (seen if turn is None else seen.transpose(turn)), size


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


def _open(source: Source, files: ExitStack) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    file = io.BytesIO(source) if isinstance(source, bytes) else files.enter_context(_opened(source))
    with decoding():
        head = file.read(HEAD)
        file.seek(0)
    if is_dicom(head):
        from cutis.data.images.dicom import read_dicom

        return read_dicom(file)
    if head.startswith(TIFF_STARTS):
        from cutis.data.images.tiff import read_tiff

        return read_tiff(file)
    with decoding():
        return Image.open(file, formats=FORMATS)


def _orientation(picture: Image.Image) -> int:
    with suppress(UnreadableImage), decoding():
        return int(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return 1  # Damaged tags do not spoil the pixels.


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise UnreadableImage(f"an array of shape {pixels.shape} is not (height, width, channels)")
    if pixels.dtype.kind not in "buif":
        raise UnreadableImage(f"an array of {pixels.dtype} holds no pixels")
    return Image.fromarray(eight_bit(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))
