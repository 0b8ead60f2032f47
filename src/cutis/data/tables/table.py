"""Reading tables as people save them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.tables.cells import as_text, column_key
from cutis.data.tables.delimited import SEPARATORS, check_extent, read_text, records, split_lines
from cutis.data.tables.headers import HEADER_WITHIN, Header, find_header
from cutis.errors import CutisError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS)

Row = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table of stripped text, indexed by each row's number, as in 7 or "7 of sheet 2"."""

    path: Path
    cells: pd.DataFrame
    has_header: bool = True
    """False where the columns' names are made up."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, path: Path) -> Self:
        """A data frame as a table, with rows numbered from 0 and a named index as columns."""
        frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
        cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
        rows = ((number - 1, row) for number, row in _filled(map(as_text, row) for row in cells))
        return cls(path, _frame(path.name, [str(name).strip() for name in frame.columns], rows))

    @property
    def name(self) -> str:
        return self.path.name

    def find(self, names: Iterable[str]) -> str | None:
        """The first of `names` that is a column, whatever its capitals and punctuation."""
        keys = map(column_key, names)
        return next((self._columns[key] for key in keys if key in self._columns), None)

    def require(self, name: str) -> str:
        column = self.find([name])
        if column is None:
            listed = ", ".join(self.cells.columns)
            raise CutisError(f'{self.name} has no column "{name}". Its columns: {listed}.')
        return column

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {column_key(column): column for column in reversed(self.cells.columns)}


def rows_of(cells: pd.DataFrame) -> list[tuple[str, ...]]:
    """The rows as tuples. This is several times faster than `itertuples` on text."""
    return list(zip(*(column.tolist() for _, column in cells.items()), strict=True))


def is_table(path: Path) -> bool:
    """Whether the file is named like a table. Dataverse's HAM10000_metadata has no extension."""
    return path.suffix.lower() in TABLES or path.name.lower().endswith("_metadata")


def read_table(path: Path, expected: Iterable[str] = (), header_only: bool = False) -> Table:
    """Read CSV, TSV or a workbook. The header is the row that names most `expected` columns."""
    keys = {column_key(name) for name in expected}
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, keys, header_only)
    header, body = _split_at_header(_delimited(path, keys, quiet=header_only), keys)
    if not header.names:
        raise CutisError(f"{path.name} is empty.")
    return Table(path, _frame(path.name, header.names, () if header_only else body), header.written)


def _delimited(path: Path, keys: set[str], quiet: bool) -> Iterator[Row]:
    lines = split_lines(path.name, read_text(path, quiet))

    def merit(separator: str) -> tuple[int, int]:
        rows = _filled(records(path.name, lines, separator, checked=False))
        return _split_at_header(rows, keys)[0].merit

    merits = {separator: merit(separator) for separator in SEPARATORS}
    separator = max(merits, key=merits.__getitem__)
    check_extent(path.name, len(lines) - 1, merits[separator][1])
    return _filled(records(path.name, lines, separator, checked=True))


def _read_workbook(path: Path, keys: set[str], header_only: bool) -> Table:
    from cutis.data.tables.sheet_stacking import data_dictionaries, stack_sheets
    from cutis.data.tables.workbooks import read_sheets

    headers: dict[str, Header] = {}
    sheets: dict[str, pd.DataFrame] = {}
    errors: dict[str, CutisError] = {}
    heads: dict[str, list[list[str]]] = {}
    size = 0
    for name, rows in read_sheets(path):
        heads[name] = list(islice(rows, HEADER_WITHIN))
        header, body = _split_at_header(_filled(chain(heads[name], rows)), keys)
        headers[name], place = header, f'{path.name} sheet "{name}"'
        try:
            sheets[name] = _frame(place, header.names, () if header_only else body)
        except CutisError as error:
            sheets[name], errors[name] = pd.DataFrame(), error
        check_extent(path.name, size := size + len(sheets[name]), len(header.names))
    if not any(header.names for header in headers.values()):
        raise CutisError(f"{path.name} is empty.")
    for name in data_dictionaries(heads, headers):
        headers[name], sheets[name] = find_header([], keys), pd.DataFrame()
        errors.pop(name, None)
    main = max(headers, key=lambda name: (headers[name].merit[0], headers[name].written))
    for name, failure in errors.items():
        # Notes and summaries need not be tables, but a sheet with expected columns must.
        if headers[name].merit[0] >= min(2, headers[main].merit[0]):
            raise failure
    cells = sheets[main] if header_only else stack_sheets(path.name, sheets, main, keys)
    return Table(path, cells, headers[main].written)


def _split_at_header(rows: Iterator[Row], keys: set[str]) -> tuple[Header, Iterator[Row]]:
    head = list(islice(rows, HEADER_WITHIN))
    header = find_header([cells for _, cells in head], keys)
    return header, chain(head[header.first_record :], rows)


def _filled(rows: Iterable[Iterable[str]]) -> Iterator[Row]:
    for number, row in enumerate(rows, start=1):
        cells = list(map(str.strip, row))
        if any(cells):
            yield number, cells


def _frame(file: str, header: list[str], rows: Iterable[Row]) -> pd.DataFrame:
    numbers, grid = _grid(file, header, rows)
    kept = [k for k, name in enumerate(header) if name or grid[:, k].any()]
    names = [header[k] or f"column {k + 1}" for k in kept]
    _check_distinct(file, names)
    columns = {name: grid[:, k] for name, k in zip(names, kept, strict=True)}
    return pd.DataFrame(columns, index=numbers, dtype=str)


def _grid(file: str, header: list[str], rows: Iterable[Row]) -> tuple[list[int], np.ndarray]:
    width = len(header)
    numbers: list[int] = []
    flat: list[str] = []
    shared: dict[str, str] = {}
    for number, cells in rows:
        if len(cells) != width:
            cells = _fitted(cells, width, f"{file} row {number}")
        if cells != header:
            # Repeated values share one string, which halves the memory of a large table.
            shared = shared if len(shared) < 4096 else {}
            flat += map(shared.setdefault, cells, cells)
            numbers.append(number)
            check_extent(file, len(numbers), width)
    return numbers, np.fromiter(flat, object, len(flat)).reshape(len(numbers), width)


def _fitted(cells: list[str], width: int, place: str) -> list[str]:
    if any(cells[width:]):
        raise CutisError(
            f"{place} has more cells than the header's {width}. "
            "Put quotation marks around text that holds the separator."
        )
    return cells[:width] + [""] * (width - len(cells))


def _check_distinct(file: str, names: list[str]) -> None:
    keys = [column_key(name) or name for name in names]
    for key, count in Counter(keys).items():
        if count > 1:
            name = names[keys.index(key)]
            raise CutisError(f'{file} has {count} columns named "{name}". Rename all but one.')
