"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from cutis.data.tables.cells import as_text
from cutis.data.tables.delimited import LARGEST_TABLE, check_extent
from cutis.errors import CutisError
from cutis.storage.atomic import check_size

CELL_ADDRESS = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})["'](?:[^>]{0,200}[^/>])?>""")
"""Of a cell with content. One that is only formatted closes itself."""
SHARED_TEXT = re.compile(rb"""t=["']s["'][^>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""")
"""The number of a text that is stored once, and copied into each cell that names it."""
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
SPACES = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}c"
DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, OSError, EOFError,
    RuntimeError,
)  # fmt: skip


class Extent(NamedTuple):
    """The size of the part of a sheet that has been measured so far."""

    rows: int
    columns: int
    letters: int


def read_sheets(path: Path) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """The name and the rows of each visible sheet."""
    check_size(path, LARGEST_TABLE)
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        # From the content, as a file's extension often names another Excel format.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                grid = _grid(book, sheet.name, merges=path.suffix.lower() != ".ods")
                yield sheet.name, (list(map(as_text, row)) for row in grid)
    except DAMAGE as error:
        raise CutisError(
            f"{path.name} is not a readable workbook ({error}). Save it again, or as CSV."
        ) from error


def _grid(book: CalamineWorkbook, name: str, merges: bool) -> list[list]:
    """A sheet's cells. One merged down several rows, such as a patient's id, counts in each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    grid = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in grid[top + 1 : bottom + 1]:
            row[column : column + 1] = grid[top][column : column + 1]
    return grid


def _check_archive(path: Path) -> None:
    """Refuse a workbook that would be too large once unpacked.

    The reader unpacks a sheet whole and fills its rectangle, so both are measured first.
    """
    with zipfile.ZipFile(path) as archive:
        _check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        lengths = _shared_lengths(archive)
        for name in archive.namelist():
            with archive.open(name) as part:
                extents = _open_document(part) if name == "content.xml" else _excel(part, lengths)
                for rows, columns, letters in extents:
                    check_extent(path.name, rows, columns)
                    _check_unpacked(path, letters)


def _check_unpacked(path: Path, size: int) -> None:
    if size > LARGEST_TABLE:
        raise CutisError(
            f"{path.name} unpacks to over the limit of {LARGEST_TABLE >> 20:,} MB. "
            "Save the sheet as CSV."
        )


def _shared_lengths(archive: zipfile.ZipFile) -> list[int]:
    lengths = []
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml") and archive.getinfo(name).file_size:
            with archive.open(name) as part:
                for _, element in ElementTree.iterparse(part):
                    if element.tag.rpartition("}")[2] == "si":
                        lengths.append(sum(map(len, element.itertext())))
                        element.clear()
    return lengths


def _excel(part: IO[bytes], lengths: list[int]) -> Iterator[Extent]:
    rows, columns, letters, rest = 0, 0, 0, b""
    while chunk := part.read(1 << 22):
        if addresses := CELL_ADDRESS.findall(rest + chunk):
            names, numbers = map(set, zip(*addresses, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column, names))
        letters += sum(lengths[k] for k in map(int, SHARED_TEXT.findall(chunk)) if k < len(lengths))
        yield Extent(rows, columns, letters)
        rest = chunk[-256:]


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _open_document(part: IO[bytes]) -> Iterator[Extent]:
    rows = columns = letters = 0
    for _, element in ElementTree.iterparse(part):
        if element.tag == f"{TABLE}table":
            rows = columns = 0
        elif element.tag == f"{TABLE}table-row":
            down, column = _count(element, f"{TABLE}number-rows-repeated"), 0
            rows += down
            for cell in element:
                column += (across := _count(cell, f"{TABLE}number-columns-repeated"))
                if len(cell) or any("value" in name for name in cell.attrib):
                    columns, letters = max(columns, column), letters + down * across * _length(cell)
                    yield Extent(rows, columns, letters)
            element.clear()


def _count(element: ElementTree.Element, attribute: str) -> int:
    count = element.get(attribute, "")
    return int(count) if count.isdecimal() else 1


def _length(cell: ElementTree.Element) -> int:
    """An upper bound on the length of a cell's text, wherever in its XML that is written."""
    written = sum(map(len, (*cell.itertext(), *cell.attrib.values())))
    return written + sum(_count(part, SPACES) for part in cell.iter())
