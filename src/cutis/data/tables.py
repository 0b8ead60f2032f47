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

from cutis.data.cells import as_text, column_key
from cutis.data.delimited import (
    ADVICE,
    CODE_PAGE,
    SEPARATORS,
    beyond_code_page,
    check_extent,
    decode,
    records,
    split_lines,
)
from cutis.errors import CutisError
from cutis.progress import log

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS)
HEADER_WITHIN = 30
"""Rows in which a header is looked for, below any title."""

Row = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells."""


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell is stripped text. The index is the row's number in the file."""

    path: Path
    cells: pd.DataFrame
    assumed_code_page: bool = False
    """Whether its letters beyond ASCII are garbled unless it was saved in CODE_PAGE."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, path: Path) -> Self:
        """Rows are numbered by position from 0, and a named index counts as columns."""
        frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
        cells = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
        rows = ((number - 1, row) for number, row in _filled(map(as_text, row) for row in cells))
        return cls(path, _frame(path, [str(name).strip() for name in frame.columns], rows))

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

    def check_can_spell(self, texts: Iterable[str], what: str) -> None:
        """Refuse to compare cells with `texts` that they could match only in another code page."""
        if self.assumed_code_page and (text := beyond_code_page(texts)):
            raise CutisError(
                f'{self.name} was read as {CODE_PAGE}, which cannot spell {what} "{text}". '
                f"To match it, {ADVICE}."
            )

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {column_key(column): column for column in reversed(self.cells.columns)}


def rows_of(cells: pd.DataFrame) -> list[tuple[str, ...]]:
    """Several times faster than `itertuples`, which fetches text cell by cell."""
    return list(zip(*(column.tolist() for _, column in cells.items()), strict=True))


def is_table(path: Path) -> bool:
    """Harvard Dataverse gives out HAM10000_metadata without an extension."""
    return path.suffix.lower() in TABLES or path.name.lower().endswith("_metadata")


def read_table(path: Path, expected: Iterable[str] = (), header_only: bool = False) -> Table:
    """Read CSV, TSV or a workbook. The header is the row that names most `expected` columns."""
    keys = {column_key(name) for name in expected}
    if path.suffix.lower() in WORKBOOKS:
        rows, assumed = _best_sheet(path, keys), False
    else:
        rows, assumed = _delimited(path, keys, quiet=header_only)
    head = list(islice(rows, HEADER_WITHIN))
    if not head:
        raise CutisError(f"{path.name} is empty.")
    start, _ = _header(head, keys)
    body = () if header_only else chain(head[start + 1 :], rows)
    return Table(path, _frame(path, head[start][1], body), assumed)


def _delimited(path: Path, keys: set[str], quiet: bool) -> tuple[Iterator[Row], bool]:
    """The rows, and whether their code page was assumed."""
    text, warning, assumed = decode(path)
    if warning and not quiet:
        log.warning("%s", warning)
    lines = split_lines(path.name, text)

    def merit(separator: str) -> tuple[int, int]:
        rows = _filled(records(path.name, lines, separator, checked=False))
        return _header(list(islice(rows, HEADER_WITHIN)), keys)[1]

    separator = max(SEPARATORS, key=merit)
    check_extent(path.name, len(lines) - 1, merit(separator)[1])
    return _filled(records(path.name, lines, separator, checked=True)), assumed


def _best_sheet(path: Path, keys: set[str]) -> Iterator[Row]:
    from cutis.data.workbooks import read_sheets

    best: Iterator[Row] = iter(())
    most = -1
    for rows in map(_filled, read_sheets(path)):
        head = list(islice(rows, HEADER_WITHIN))
        named = _header(head, keys)[1][0]
        if named > most:
            best, most = chain(head, rows), named
    return best


def _filled(rows: Iterable[Iterable[str]]) -> Iterator[Row]:
    for number, row in enumerate(rows, start=1):
        cells = list(map(str.strip, row))
        if any(cells):
            yield number, cells


def _header(rows: list[Row], keys: set[str]) -> tuple[int, tuple[int, int]]:
    """The header's position, and its merit: expected names, then width."""
    if not rows:
        return 0, (-1, 0)
    filled = [list(filter(None, cells)) for _, cells in rows]
    usual_width = Counter(map(len, filled)).most_common(1)[0][0]
    merits = [
        (len(keys.intersection(map(column_key, cells))), min(len(cells), usual_width))
        for cells in filled
    ]
    # Data can hold a column's name too, as "melanoma" does, and may have fewer gaps than a header.
    named = max(merits)[0]
    start = next(
        k for k, merit in enumerate(merits) if merit == max(merits) or merit[0] == named > 1
    )
    return start, merits[start]


def _frame(path: Path, header: list[str], rows: Iterable[Row]) -> pd.DataFrame:
    numbers, grid = _grid(path.name, header, rows)
    kept = [k for k, name in enumerate(header) if name or grid[:, k].any()]
    names = [header[k] or f"column {k + 1}" for k in kept]
    _check_distinct(path, names)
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


def _check_distinct(path: Path, names: list[str]) -> None:
    keys = [column_key(name) or name for name in names]
    for key, count in Counter(keys).items():
        if count > 1:
            name = names[keys.index(key)]
            raise CutisError(f'{path.name} has {count} columns named "{name}". Rename all but one.')
