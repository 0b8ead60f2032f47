"""Whole slides, which are only ever read a region at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from io import BytesIO
from itertools import product
from math import ceil, floor
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from cutis.errors import CutisError, UnreadableImage
from cutis.workers import in_parallel

SLIDE_SUFFIXES = frozenset({".svs", ".ndpi"})
TIFF_SUFFIXES = frozenset({".tif", ".tiff", ".btf"})
LARGEST_FIELD = 50_000_000
"""Pixels. A TIFF with more is streamed as a slide, whatever its layout."""
MOST_SLIDE_PIXELS = 10**11
OVERVIEW_SIDE = 2048
PIECE = 2048
"""The side, in the file's own pixels, of the largest piece that is decoded at once."""
INSTALL = 'whole slides need an extra. Install it with: pip install "cutis[slides]"'

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels at full resolution."""


class Slide(Protocol):
    size: tuple[int, int]

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        """A box of the slide as an RGB picture of this size. Threads may share a slide."""

    def close(self) -> None: ...


class TiledSlide:
    """Any format that OpenSlide reads, from the coarsest level that needs no enlarging."""

    def __init__(self, path: Path) -> None:
        import openslide

        self._file = openslide.OpenSlide(path)
        self.size = self._file.dimensions

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        # Levels are a little off their nominal reduction: 4.0003 will do for 4.
        level = self._file.get_best_level_for_downsample(1.01 * (box[2] - box[0]) / size[0])
        shrink = self._file.level_downsamples[level]
        x, y = floor(box[0]), floor(box[1])
        left, top, right, bottom = (
            (edge - at) / shrink for edge, at in zip(box, (x, y) * 2, strict=True)
        )
        region = self._file.read_region((x, y), level, (ceil(right), ceil(bottom)))
        picture = Image.new("RGB", region.size, "white")  # What was not scanned is transparent.
        picture.paste(region, mask=region)
        return resample(picture, (left, top, right, bottom), size)

    def close(self) -> None:
        self._file.close()


def resample(picture: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    return picture.resize(size, Image.Resampling.BICUBIC, box=box, reducing_gap=3)


def as_tiff(source: object) -> Path | BytesIO | None:
    """What tifffile can open: a file by its suffix, and bytes by their start."""
    if isinstance(source, bytes):
        return BytesIO(source) if source.startswith((b"II", b"MM")) else None
    suffixes = SLIDE_SUFFIXES | TIFF_SUFFIXES
    return source if isinstance(source, Path) and source.suffix.lower() in suffixes else None


def is_slide(source: object) -> bool:
    """A scanner's file, or a TIFF that is pyramidal or too large for a field."""
    if isinstance(source, Path) and source.suffix.lower() in SLIDE_SUFFIXES:
        return True
    if not (tiff := as_tiff(source)):
        return False
    import tifffile

    try:
        with tifffile.TiffFile(tiff) as file:
            page = file.pages.first
            pyramidal = page.is_tiled and (len(file.pages) > 1 or bool(page.subifds))
            return pyramidal or page.imagewidth * page.imagelength > LARGEST_FIELD
    except Exception:  # Whatever is wrong with it is said when it is read as a field.
        return False


@contextmanager
def open_slide(path: Path) -> Iterator[Slide]:
    """A failure to open it or to read a region becomes an UnreadableImage."""
    try:
        import openslide
    except ImportError as error:
        raise CutisError(INSTALL) from error
    from cutis.data.strips import StripSlide

    if not path.is_file():
        raise UnreadableImage("no such file")
    kind: Any = TiledSlide if openslide.OpenSlide.detect_format(path) else StripSlide
    try:
        with closing(kind(path)) as slide:
            if slide.size[0] * slide.size[1] > MOST_SLIDE_PIXELS:
                raise UnreadableImage(f"over the limit of {MOST_SLIDE_PIXELS // 10**9} gigapixels")
            yield slide
    except openslide.OpenSlideError as error:
        raise UnreadableImage(f"damaged or truncated slide ({error})") from error


def overview(path: Path) -> tuple[Image.Image, tuple[int, int]]:
    """The whole slide, small, and its full size. Never its label, which can name the patient."""
    stamp = (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None
    picture, size = _overview(path.resolve(), stamp)
    return picture.copy(), size


@lru_cache(maxsize=4)
def _overview(path: Path, stamp: object) -> tuple[Image.Image, tuple[int, int]]:
    """Remembered, as a slide without a pyramid has to be decoded from end to end for it."""
    with open_slide(path) as slide:
        shrink = max(max(slide.size) / OVERVIEW_SIDE, 1)
        width, height = (max(round(side / shrink), 1) for side in slide.size)
        across, down = slide.size[0] / width, slide.size[1] / height
        step = max(int(PIECE / shrink), 1)
        tall = max(step // 8, 1) if not isinstance(slide, TiledSlide) else step
        corners = list(product(range(0, height, tall), range(0, width, step)))

        def read(corner: tuple[int, int]) -> Image.Image:
            y, x = corner
            right, bottom = min(x + step, width), min(y + tall, height)
            box = (x * across, y * down, right * across, bottom * down)
            return slide.read(box, (right - x, bottom - y))

        whole = Image.new("RGB", (width, height))
        for (y, x), piece in zip(corners, in_parallel(read, corners), strict=True):
            whole.paste(piece, (x, y))
    return whole, slide.size
