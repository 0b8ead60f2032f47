"""Whole slides, which are only ever read a region at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from itertools import product
from math import prod
from pathlib import Path

from PIL import Image

from cutis.data.images.decoding import decoding
from cutis.data.slides.multi_file import Stamp, companions, head_of, is_dicom_slide, stamp
from cutis.data.slides.reader import Slide
from cutis.errors import CutisError, UnreadableImage
from cutis.parallel.threads import in_parallel

UNREAD_SUFFIXES = frozenset({".vsi", ".isyntax", ".i2syntax", ".kfb", ".sdpc"})
"""Scanners' formats that OpenSlide does not open. A .vsi is a TIFF, but of previews only."""
SLIDE_SUFFIXES = UNREAD_SUFFIXES | {
    ".svs", ".ndpi", ".scn", ".bif", ".mrxs", ".vms", ".vmu", ".svslide", ".czi", ".avs", ".qptiff",
}  # fmt: skip
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
SLIDE_STARTS = (b"ZISRAWFILE", b"[Virtual Microscope Specimen]", b"[Uncompressed Virtual Micro")
"""Zeiss's CZI, and Hamamatsu's VMS and VMU."""
LARGEST_FIELD = 50_000_000
"""Pixels. A TIFF with more is streamed as a slide, whatever its layout."""
MOST_SLIDE_PIXELS = 10**11
OVERVIEW_SIDE = 2048
PIECE = 2048
"""The side, in the file's own pixels, of the largest piece that is decoded at once."""
INSTALL = 'whole slides need an extra. Install it with: pip install "cutis[slides]"'
EXPORT = "Export the scan as a pyramidal OME-TIFF, such as with QuPath"


def as_tiff(source: object) -> Path | BytesIO | None:
    """What tifffile can open, if the source is a TIFF."""
    if not head_of(source).startswith(TIFF_STARTS):
        return None
    return BytesIO(source) if isinstance(source, bytes) else source  # type: ignore[return-value]


def is_slide(source: object) -> bool:
    """Whether it is a scanner's file, or a TIFF that is pyramidal or too large for a field.

    OpenSlide is not asked: without it, a slide's label must still not pass for a picture.
    """
    if isinstance(source, Path) and source.suffix.lower() in SLIDE_SUFFIXES:
        return True
    head = head_of(source)
    if is_dicom_slide(head) or head.startswith(SLIDE_STARTS):
        return True
    tiff = as_tiff(source) if head.startswith(TIFF_STARTS) else None
    return tiff is not None and _is_tiff_slide(tiff)


def _is_tiff_slide(tiff: Path | BytesIO) -> bool:
    from cutis.data.images.tiff_pages import is_from_scanner, open_tiff, pictures_in, size_of

    # Whatever is wrong with it is said when it is read as a field.
    with suppress(UnreadableImage), open_tiff(tiff) as file:
        if is_from_scanner(file):
            return True
        for series in pictures_in(file):
            page = series.keyframe
            sparse = 0 in page.databytecounts
            if page.is_tiled and (series.is_pyramidal or len(file.series) > 1 or sparse):
                return True
            with decoding():
                has_every_strip = len(page.dataoffsets) >= prod(page.chunked)
            if has_every_strip and prod(size_of(series)) > LARGEST_FIELD:
                return True
    return False


@contextmanager
def open_slide(path: Path) -> Iterator[Slide]:
    """Open a slide. A failure to open it or to read a region becomes an UnreadableImage."""
    if not path.is_file():
        raise UnreadableImage("no such file")
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise UnreadableImage(f"a {path.suffix} slide, which OpenSlide does not open. {EXPORT}")
    try:
        import openslide
    except ImportError as error:
        raise CutisError(INSTALL) from error
    try:
        with ExitStack() as files, closing(_reader(path, files)) as slide:
            if prod(slide.size) > MOST_SLIDE_PIXELS:
                raise UnreadableImage(f"over the limit of {MOST_SLIDE_PIXELS // 10**9} gigapixels")
            if min(slide.size) < 1:
                raise UnreadableImage("damaged or truncated slide (it has no pixels)")
            yield slide
    except openslide.OpenSlideError as error:
        raise UnreadableImage(f"damaged, truncated or unsupported slide ({error})") from error


def _reader(path: Path, files: ExitStack) -> Slide:
    """Choose OpenSlide, unless it knows no maker's format here and would misread the bare TIFF."""
    import openslide

    from cutis.data.images.tiff_pages import (
        Planes,
        is_from_scanner,
        main_series,
        open_tiff,
        pictures_in,
    )
    from cutis.data.slides.scanners import ScannerSlide
    from cutis.data.slides.tiff_slides import TiffSlide

    maker = openslide.OpenSlide.detect_format(path)
    if maker not in (None, "generic-tiff"):
        return ScannerSlide(path)
    if path.suffix.lower() == ".mrxs":
        raise UnreadableImage(
            f'only the preview of a MIRAX slide. Put its scan, the folder "{path.stem}" with '
            f'Slidedat.ini, beside "{path.stem}.mrxs"'
        )
    if not as_tiff(path):
        raise UnreadableImage("damaged, or not a slide in a format that cutis reads")
    file = files.enter_context(open_tiff(path))
    if is_from_scanner(file):  # Its remaining pages may be only the label.
        raise UnreadableImage(f"a scanner's slide that is damaged, or new to OpenSlide. {EXPORT}")
    scans = sum(series.kind == "ome" and series.is_pyramidal for series in pictures_in(file))
    if scans > 1:
        raise UnreadableImage(f"holds {scans} scans. Export each to a file of its own")
    series = main_series(file)
    planes = Planes.of(series)
    if maker and planes.is_plain and planes.first.index == 0:
        with suppress(openslide.OpenSlideError):  # It lacks some compressions.
            return ScannerSlide(path)
    return TiffSlide(series)


def overview(path: Path) -> tuple[Image.Image, tuple[int, int]]:
    """The whole slide, small, and its full size. Never its label, which can name the patient."""
    stamps = tuple(map(stamp, [path, *companions(path)])) if path.is_file() else ()
    picture, size = _overview(path, stamps)
    return picture.copy(), size


@lru_cache(maxsize=4)
def _overview(path: Path, stamps: tuple[Stamp, ...]) -> tuple[Image.Image, tuple[int, int]]:
    """Draw the whole slide small, and remember it: without a pyramid, that decodes all of it."""
    with open_slide(path) as slide:
        shrink = max(max(slide.size) / OVERVIEW_SIDE, 1)
        width, height = (max(round(side / shrink), 1) for side in slide.size)
        across, down = slide.size[0] / width, slide.size[1] / height
        step = max(int(PIECE / shrink), 1)
        tall = step if slide.is_tiled else max(step // 8, 1)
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
