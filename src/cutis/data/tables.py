"""Reading tables as people save them, and writing ones that are safe to open."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from cutis.errors import CutisError
from cutis.files import check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS)
LARGEST_TABLE = 1 << 30
SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
"""Rows in which a header is looked for, below any title."""
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "gb18030", "cp932"]
PLACEHOLDERS = ("", "na", "n/a", "n.a", "nan", "none", "null", "unknown", "unk", "missing", "tbd")
ANSWERS = dict.fromkeys(("1", "yes", "y", "true", "positive"), True)
ANSWERS |= dict.fromkeys(("0", "no", "n", "false", "negative"), False)

Row = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells."""


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell is stripped text. The index is the row's number in the file."""

    path: Path
    cells: pd.DataFrame

    @property
    def name(self) -> str:
        return self.path.name

    def find(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column, whatever its capitals and punctuation."""
        columns = {column_key(column): column for column in reversed(self.cells.columns)}
        return next((columns[key] for key in map(column_key, names) if key in columns), None)

    def require(self, name: str) -> str:
        column = self.find([name])
        if column is None:
            listed = ", ".join(self.cells.columns)
            raise CutisError(f'{self.name} has no column "{name}". Its columns: {listed}.')
        return column


def column_key(name: str) -> str:
    """`Lesion ID`, `lesion_id` and `LesionID` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_blank(cell: str) -> bool:
    """Empty, or a placeholder for a missing value."""
    return cell.casefold().strip(" -–—?._#") in PLACEHOLDERS


def yes_or_no(cell: str) -> bool | None:
    return ANSWERS.get(re.sub(r"[.,]0+$", "", cell.casefold()))


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLES


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    check_size(path, LARGEST_TABLE)
    match = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=0.5).best()
    if match is None:
        raise CutisError(f"{path.name} is not text in a known encoding. Save it as UTF-8.")
    return str(match)


def read_table(path: Path, expected: Iterable[str] = ()) -> Table:
    """Read CSV, TSV or a workbook. The header is the row that names most `expected` columns."""
    keys = {column_key(name) for name in expected}

    def merit(rows: list[Row]) -> tuple[int, int]:
        return _header(rows[:HEADER_WITHIN], keys)[1] if rows else (-1, 0)

    if path.suffix.lower() in WORKBOOKS:
        rows = max(_sheets(path), key=lambda rows: (merit(rows)[0], bool(rows)), default=[])
    else:
        rows = _delimited(path, merit)
    if not rows:
        raise CutisError(f"{path.name} is empty.")
    start, _ = _header(rows[:HEADER_WITHIN], keys)
    return Table(path, _frame(path, rows[start][1], rows[start + 1 :]))


def _delimited(path: Path, merit: Callable[[list[Row]], tuple[int, int]]) -> list[Row]:
    text = read_text(path)

    def rows(separator: str, limit: int | None = None) -> list[Row]:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        return list(islice(_filled(reader), limit))

    try:
        chosen = rows(max(SEPARATORS, key=lambda mark: merit(rows(mark, HEADER_WITHIN))))
    except csv.Error as error:
        raise CutisError(f"{path.name} is not a readable table: {error}.") from error
    number, last = chosen[-1] if chosen else (0, [""])
    if "\n" in last[-1] and not text.rstrip().endswith('"'):
        raise CutisError(f"{path.name} row {number}: a quotation mark is opened and never closed.")
    return chosen


def _sheets(path: Path) -> list[list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path, LARGEST_TABLE)
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        grids = [sheet.to_python(skip_empty_area=False) for sheet in sheets]
    except CalamineError as error:
        raise CutisError(f"{path.name} is not a readable workbook: {error}.") from error
    return [list(_filled([_as_text(cell) for cell in row] for row in grid)) for grid in grids]


def _as_text(cell: object) -> str:
    # A workbook holds every number as a float, ids included.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _filled(rows: Iterable[list[str]]) -> Iterable[Row]:
    for number, row in enumerate(rows, start=1):
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def _header(rows: list[Row], keys: set[str]) -> tuple[int, tuple[int, int]]:
    """The header's position, and its merit: expected names, then width."""
    usual_width = Counter(sum(map(bool, cells)) for _, cells in rows).most_common(1)[0][0]
    merits = [
        (len(keys.intersection(map(column_key, cells))), min(sum(map(bool, cells)), usual_width))
        for _, cells in rows
    ]
    return merits.index(max(merits)), max(merits)


def _frame(path: Path, header: list[str], rows: list[Row]) -> pd.DataFrame:
    width = len(header)
    for number, cells in rows:
        if any(cells[width:]):
            raise CutisError(
                f"{path.name} row {number} has more cells than the header's {width}. "
                "Put quotation marks around text that holds the separator."
            )
    rows = [(number, cells) for number, cells in rows if cells != header]
    grid = [cells[:width] + [""] * (width - len(cells)) for _, cells in rows]
    frame = pd.DataFrame(
        grid, index=[number for number, _ in rows], columns=range(width), dtype=str
    )
    kept = [k for k, name in enumerate(header) if name or (frame[k] != "").any()]
    names = [header[k] or f"column {k + 1}" for k in kept]
    for key, count in Counter(map(column_key, names)).items():
        if key and count > 1:
            name = next(name for name in names if column_key(name) == key)
            raise CutisError(f'{path.name} has {count} columns named "{name}". Rename all but one.')
    return frame[kept].set_axis(names, axis="columns")
