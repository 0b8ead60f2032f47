"""Finding the file that a table's cell means."""

import filecmp
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from cutis.data.images import SUFFIXES, files_under
from cutis.data.layouts import IMAGE
from cutis.data.tables import Table
from cutis.errors import CutisError

NOT_PHOTOS = re.compile("mask|segmentation|superpixel|thumb", re.IGNORECASE)


def image_column(table: Table, named: str | None) -> str:
    column = table.require(named) if named else table.find(IMAGE)
    if column is None:
        listed = ", ".join(table.cells.columns)
        raise CutisError(
            f"{table.name} has no image column among {listed}. Name it with --image-column."
        )
    return column


@dataclass(frozen=True)
class ImageFinder:
    """Takes paths and bare ids, whatever their letter case, slashes or missing extension."""

    root: Path
    """The folder that is searched."""
    table_folder: Path

    @classmethod
    def of(cls, images: str | Path | None, table_folder: Path) -> Self:
        if images and not Path(images).is_dir():
            raise CutisError(f"--images {images}: no such folder.")
        return cls(Path(images or table_folder), table_folder)

    def __call__(self, cell: str) -> Path:
        """The file; or, if there is none, a path that names where it was expected."""
        written = Path(cell.replace("\\", "/"))
        for folder in (self.root, self.table_folder):
            if _is_file(folder / written):
                return folder / written
        found = self._candidates(written)
        if not all(filecmp.cmp(found[0], other, shallow=False) for other in found[1:]):
            listed = ", ".join(str(file.relative_to(self.root)) for file in found[:4])
            raise CutisError(
                f'"{cell}" could be any of {listed}. Write its path, or give --images.'
            )
        return found[0] if found else self.root / written

    def _candidates(self, written: Path) -> list[Path]:
        found = self._files.get(_id(written), [])
        folders = [_fold(part) for part in written.parent.parts if part not in (".", "..")]
        if folders:
            # A photo of the same name in another folder may be another patient's.
            found = [file for file in found if self._lies_in(file, folders)]
        found = [file for file in found if _fold(file.name) == _fold(written.name)] or found
        photos = [f for f in found if not NOT_PHOTOS.search(str(f.parent.relative_to(self.root)))]
        return found if folders else photos

    def _lies_in(self, file: Path, folders: list[str]) -> bool:
        actual = [
            _fold(part)
            for part in (self.root.resolve().name, *file.parent.relative_to(self.root).parts)
        ]
        shared = min(len(actual), len(folders))
        return actual[-shared:] == folders[-shared:]

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in files_under(self.root):
            files[_id(file)].append(file)
        return files


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # Not a possible name.
        return False


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _id(path: Path) -> str:
    return number_id(_fold(path.stem if path.suffix.lower() in SUFFIXES else path.name))


def number_id(text: str) -> str:
    """A spreadsheet turns 0012 into 12 or 12.0; all three are one id."""
    match = re.fullmatch(r"(\d+)(?:[.,]0+)?", text)
    return (match[1].lstrip("0") or "0") if match else text
