"""Slides that are stored as several files: DICOM, MIRAX, Hamamatsu VMS and Trestle."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cutis.data.images.decoding import decoding
from cutis.errors import UnreadableImage

HEAD = 512
"""Bytes at a file's start that tell its format."""
SLIDE_CLASS = re.compile(rb"1\.2\.840\.10008\.5\.1\.4\.1\.1\.77\.1\.6(?![\d.])")
"""VL Whole Slide Microscopy Image Storage, which a DICOM file names among its first tags."""
NAMED_FILE = re.compile(rb"^(?:\w+File(?:\([\d, ]+\))?|MacroImage)\s*=(.+)$", re.MULTILINE)
LARGEST_KEY_FILE = 1 << 16

Stamp = tuple[Path, int, int]


def head_of(source: object) -> bytes:
    """A file's first bytes. Empty for anything but a file's content or a readable file."""
    if isinstance(source, bytes):
        return source[:HEAD]
    with suppress(OSError, ValueError):
        if isinstance(source, Path) and source.is_file():
            with source.open("rb", buffering=0) as file:
                return file.read(HEAD)
    return b""


def is_dicom(head: bytes) -> bool:
    return head[128:132] == b"DICM"


def is_dicom_slide(head: bytes) -> bool:
    return is_dicom(head) and bool(SLIDE_CLASS.search(head))


def stamp(path: Path) -> Stamp:
    """A key that changes when the file does, so that what was read from it can be remembered."""
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableImage(f"cannot be read ({error.strerror})") from error
    return path.absolute(), status.st_mtime_ns, status.st_size


def companions(source: object) -> list[Path]:
    """The other files that hold part of this slide's scan. Most images have none."""
    if not isinstance(source, Path):
        return []
    if series := _series(source):
        files = (file for file in _files_in(source.parent) if file.name != source.name)
        return [file for file in files if _series(file) == series]
    return _named_companions(source)


def one_file_per_slide(images: Iterable[Path], files: Iterable[Path]) -> list[Path]:
    """The images less the parts of any slide among `files`. A DICOM series keeps its largest."""
    files = list(files)
    parts = {part for file in files for part in _named_companions(file)}
    tiffs = {file.with_suffix("") for file in files if file.suffix.lower() == ".tif"}
    kept: dict[object, Path] = {}
    for image in images:
        is_trestle_macro = image.suffix == ".Full" and image.with_suffix("") in tiffs
        if image not in parts and not is_trestle_macro:
            slide = (image.parent, series) if (series := _series(image)) else image
            if slide not in kept or image.stat().st_size > kept[slide].stat().st_size:
                kept[slide] = image
    return list(kept.values())


def _named_companions(path: Path) -> list[Path]:
    """The other files of a MIRAX or Hamamatsu slide.

    A MIRAX slide's are in a folder of its name. A VMS or VMU file lists its own.
    """
    if path.suffix.lower() == ".mrxs":
        return _files_in(path.with_suffix(""))
    if path.suffix.lower() in (".vms", ".vmu"):
        with suppress(OSError), path.open("rb") as file:
            names = {name.strip() for name in NAMED_FILE.findall(file.read(LARGEST_KEY_FILE))}
            return [other for other in _files_in(path.parent) if bytes(Path(other.name)) in names]
    return []


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*") if file.is_file())


def _series(path: Path) -> str | None:
    """The id that the files of one DICOM slide share, by which OpenSlide gathers them."""
    return _read_series(stamp(path)) if is_dicom_slide(head_of(path)) else None


@lru_cache(maxsize=4096)
def _read_series(file: Stamp) -> str | None:
    from pydicom.filereader import read_partial
    from pydicom.tag import Tag

    last = Tag("SeriesInstanceUID")
    with suppress(UnreadableImage), decoding(), file[0].open("rb") as content:
        return str(read_partial(content, lambda tag, *_: tag > last)[last].value)
    return None  # What is wrong with it is said when it is read.
