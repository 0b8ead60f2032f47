"""Finding image files: those below a folder, and the one that a table's cell means."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Self

from cutis.data.images.reading import DICOM_SUFFIXES, SUFFIXES
from cutis.data.layouts.known import IMAGE, SLIDE
from cutis.data.tables.cells import fold, number_id
from cutis.data.tables.table import Table
from cutis.errors import CutisError

NOT_PHOTOS = re.compile(
    r"(?<![a-z])(masks?|segmentations?|superpixels?|thumbs|thumbnails?)$", re.IGNORECASE
)
"""How the name of a folder or file of derived pictures ends."""
HIDDEN = (".", "~$", "__MACOSX")
"""How the names of hidden files and folders start."""
ISIC_ID = re.compile(r"(isic_\d{7})(?:_downsampled)?")


class Folder(NamedTuple):
    path: Path
    below_root: list[str]
    """The folders from the root down to it, folded."""
    holds_photos: bool


def image_column(table: Table, named: str | None) -> str:
    column = table.require(named) if named else table.find(IMAGE) or table.find(SLIDE)
    if column is None:
        listed = ", ".join(table.cells.columns)
        raise CutisError(
            f"{table.name} has no image column among {listed}. Name it with --image-column."
        )
    return column


@dataclass(frozen=True)
class ImageFinder:
    """Finds the file that a path or bare id means, whatever its case, slashes or extension."""

    root: Path
    """The folder that is searched."""
    base: Path
    """The folder that paths start from."""
    table: Table
    cells: Sequence[str]
    """The whole column: a file that one row names is not a near match for another."""
    moved: bool = False
    """Whether the user named the root, which then replaces any folder that all rows share."""

    @classmethod
    def of(cls, images: str | Path | None, root: Path, table: Table, column: str) -> Self:
        if images and not Path(images).is_dir():
            raise CutisError(f"--images {images}: no such folder.")
        base = table.path if table.path.is_dir() else table.path.parent
        return cls(Path(images or root), base, table, table.cells[column].tolist(), bool(images))

    def __call__(self, cell: str) -> Path:
        """The file; or, if there is none, a path that names where it was expected."""
        written = cell.replace("\\", "/")
        first, second = (self.root, self.base) if self.moved else (self.base, self.root)
        # Asking the disk about every bare id of an archive is slow, above all over a network.
        may_exist = "." in written or "/" in written or written in self._bare_names
        return (
            (_existing(first, written) if may_exist else None)
            or self._search(written)
            or _existing(second, written)
            or self.root / written
        )

    def _search(self, written: str) -> Path | None:
        name = fold(written).rpartition("/")[2]
        found = self._files.get(_id(name), [])
        if "/" in written and (folders := _folders(written)):
            # A photo of the same name in another folder may be another patient's.
            found = [file for file in found if self._lies_in(file[0].below_root, folders, written)]
        else:
            found = [file for file in found if file[0].holds_photos]
        found = [file for file in found if name in _spellings(file[1])] or [
            file for file in found if self._named.isdisjoint(_spellings(file[1]))
        ]
        files = [folder.path / name for folder, name in found]
        return self._one(files, written) if len(files) > 1 else next(iter(files), None)

    def _one(self, files: list[Path], written: str) -> Path:
        """Choose among files that are the same image, and refuse if they are different ones.

        Kaggle's HAM10000 holds every file twice, and its ISIC 2020 both JPEG and DICOM.
        """
        if ISIC_ID.fullmatch(_id(fold(files[0].name))):
            files = [file for file in files if file.suffix.lower() not in DICOM_SUFFIXES] or files
            same = len({file.stat().st_size for file in files}) == 1
        else:
            same = all(filecmp.cmp(files[0], other, shallow=False) for other in files[1:])
        if not same:
            listed = ", ".join(str(file.relative_to(self.root)) for file in files[:4])
            raise CutisError(
                f'"{written}" could be any of {listed}. Write its path, or give --images.'
            )
        return files[0]

    def _lies_in(self, below: list[str], folders: list[str], written: str) -> bool:
        # The folders that every row starts with say where the dataset once was.
        former = len(folders) - len(below)
        relocated = below or self.moved or PureWindowsPath(written).root
        if relocated and 0 < former <= self._shared_depth and folders[former:] == below:
            return True
        actual = [self._root_name, *below]
        shared = min(len(actual), len(folders))
        return actual[-shared:] == folders[-shared:]

    @cached_property
    def _bare_names(self) -> set[str]:
        _, _, names = next(os.walk(self.root if self.moved else self.base), ("", [], []))
        return {name for name in names if "." not in name}

    @cached_property
    def _root_name(self) -> str:
        return fold(self.root.resolve().name)

    @cached_property
    def _named(self) -> set[str]:
        return {fold(cell).replace("\\", "/").rpartition("/")[2] for cell in self.cells}

    @cached_property
    def _shared_depth(self) -> int:
        return len(shared_start([_folders(cell.replace("\\", "/")) for cell in self.cells if cell]))

    @cached_property
    def _files(self) -> dict[str, list[tuple[Folder, str]]]:
        """Each file's folder and name, by its id."""
        files = defaultdict(list)
        for path, names in walk(self.root):
            parts = path.relative_to(self.root).parts
            folder = Folder(path, list(map(fold, parts)), not any(map(NOT_PHOTOS.search, parts)))
            for name in names:
                files[_id(fold(name))].append((folder, name))
        return files


def shared_start(places: Sequence[Sequence[str]]) -> list[str]:
    """The folders that every place starts with."""
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*places, strict=False))
    return [names[0] for names in levels]


def _existing(folder: Path, written: str) -> Path | None:
    # Unlike pathlib's, this test takes an impossible name as missing, and is several times faster.
    return folder / written if os.path.isfile(os.path.join(folder, written)) else None  # noqa: PTH113, PTH118


def _folders(written: str) -> list[str]:
    return [part for part in fold(written).split("/")[:-1] if part not in ("", ".", "..")]


def _spellings(name: str) -> tuple[str, str]:
    return (folded := fold(name)), _stem(folded)


def _stem(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def _id(name: str) -> str:
    stem = _stem(name)
    return match[1] if (match := ISIC_ID.fullmatch(stem)) else number_id(stem)


def walk(root: Path, depth: int | None = None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder and its files' names, in order, through links, less the hidden ones."""
    visited = set()
    for parent, folders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        visited.add(folder.resolve())
        if len(folder.parts) - len(root.parts) == depth:
            folders.clear()
        shown = sorted(name for name in folders if not name.startswith(HIDDEN))
        folders[:] = [name for name in shown if (folder / name).resolve() not in visited]
        yield folder, sorted(name for name in names if not name.startswith(HIDDEN))


def files_under(root: Path) -> list[Path]:
    return [folder / name for folder, names in walk(root) for name in names]
