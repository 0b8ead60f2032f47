"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from cutis.data.cells import as_text
from cutis.data.delimited import LARGEST_TABLE, check_extent
from cutis.errors import CutisError
from cutis.files import check_size

CELL_ADDRESS = re.compile(rb"""c r=["']([A-Z]{1,3})(\d{1,9})["'](?:[^>]{0,200}[^/>])?>""")
"""Of a cell with content. One that is only formatted closes itself."""
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, OSError, EOFError,
    RuntimeError,
)  # fmt: skip


def read_sheets(path: Path) -> Iterator[Iterator[list[str]]]:
    """The rows of each visible sheet."""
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
                yield (list(map(as_text, row)) for row in grid)
    except DAMAGE as error:
        raise CutisError(
            f"{path.name} is not a readable workbook ({error}). Save it again, or as CSV."
        ) from error


def _grid(book: CalamineWorkbook, name: str, merges: bool) -> list[list]:
    """A cell merged down several rows, such as a patient's id, counts in each."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    grid = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in grid[top + 1 : bottom + 1]:
            row[column : column + 1] = grid[top][column : column + 1]
    return grid


def _check_archive(path: Path) -> None:
    """The reader unpacks a sheet whole and fills its rectangle, so both are measured first."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_TABLE:
            raise CutisError(
                f"{path.name} unpacks to over the limit of {LARGEST_TABLE >> 20:,} MB. "
                "Save the sheet as CSV."
            )
        for name in archive.namelist():
            with archive.open(name) as part:
                extents = _open_document(part) if name == "content.xml" else _excel(part)
                for rows, columns in extents:
                    check_extent(path.name, rows, columns)


def _excel(part: IO[bytes]) -> Iterator[tuple[int, int]]:
    rows, columns, rest = 0, 0, b""
    while chunk := part.read(1 << 22):
        if addresses := CELL_ADDRESS.findall(rest + chunk):
            letters, numbers = map(set, zip(*addresses, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column, letters))
            yield rows, columns
        rest = chunk[-256:]


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _open_document(part: IO[bytes]) -> Iterator[tuple[int, int]]:
    def repeats(element: ElementTree.Element, what: str) -> int:
        count = element.get(f"{TABLE}number-{what}-repeated", "")
        return int(count) if count.isdecimal() else 1

    rows = columns = 0
    for _, element in ElementTree.iterparse(part):
        if element.tag == f"{TABLE}table":
            rows = columns = 0
        elif element.tag == f"{TABLE}table-row":
            rows, column = rows + repeats(element, "rows"), 0
            for cell in element:
                column += repeats(cell, "columns")
                if len(cell) or any("value" in name for name in cell.attrib):
                    columns = max(columns, column)
                    yield rows, columns
            element.clear()
