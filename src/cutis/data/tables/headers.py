"""Finding a table's header among its first rows, or naming the columns of one that has none."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from cutis.data.images.reading import SUFFIXES
from cutis.data.labels.taxonomy import classify
from cutis.data.tables.cells import column_key, is_blank, yes_or_no

HEADER_WITHIN = 30
"""Rows in which a header is looked for, below any title."""
LONGEST_NAME = 100
"""Of a diagnosis or an id. Anything longer is prose."""
ISIC_NAME = re.compile(r"isic_\d{7}\w*", re.IGNORECASE)
FIGURES = re.compile(r"[-+]?[\d.,:/ -]*\d(?:e[-+]?\d+)?%?", re.IGNORECASE)

Rows = Sequence[Sequence[str]]


class Kind(Enum):
    """What a cell looks like. Names are words, so a column's other kinds show where data starts."""

    BLANK = auto()
    WORDS = auto()
    PICTURE = auto()
    FIGURES = auto()
    """A number or a date."""
    CODE = auto()
    """Letters and digits, as in an id."""


DATA_KINDS = (Kind.PICTURE, Kind.FIGURES, Kind.CODE)


class Header(NamedTuple):
    names: list[str]
    first_record: int
    """The position of the row where the data starts."""
    merit: tuple[int, int]
    """Expected names, then width: the better of two readings of a file has more."""
    written: bool = True
    """False where the names are made up."""


def find_header(rows: Rows, keys: set[str]) -> Header:
    """The row that names most of the expected `keys`, else the first below any title.

    A row of data is never taken for it, though data can hold a column's name, as "melanoma" does.
    """
    if not rows:
        return Header([], 0, (-1, 0))
    widths = [sum(map(bool, row)) for row in rows]
    usual = Counter(widths).most_common(1)[0][0]
    widths = [min(width, usual) for width in widths]
    top = widths.index(usual)
    named = [_expected_names(row, rows[k + 1 :], keys) for k, row in enumerate(rows)]
    candidates = [k for k in range(len(rows)) if named[k] and _may_be_header(rows, k, top, keys)]
    if candidates:
        # A header may have more gaps than its data, but one name alone may be a title.
        start = max(candidates, key=lambda k: (named[k], named[k] > 1 or widths[k]))
        start = _lowest_tier(rows, start, keys)
        return Header(list(rows[start]), start + 1, (named[start], widths[start]))
    if not _is_record(rows[top], rows[top + 1 :]):
        return Header(list(rows[top]), top + 1, (0, usual))
    while top and _is_record(rows[top - 1], rows[top:]):
        top -= 1
    if top and widths[top - 1] > 1:
        return Header(list(rows[top - 1]), top, (0, widths[top - 1]))
    names = _made_up_names(rows[top:])
    return Header(names, top, (len(keys.intersection(names)), usual), written=False)


def kind_of(cell: str) -> Kind:
    if is_blank(cell):
        return Kind.BLANK
    if cell.lower().endswith(tuple(SUFFIXES)) or ISIC_NAME.fullmatch(cell):
        return Kind.PICTURE
    if len(cell) > LONGEST_NAME or not re.search(r"\d", cell):
        return Kind.WORDS
    return Kind.FIGURES if FIGURES.fullmatch(cell) else Kind.CODE


def _expected_names(row: Sequence[str], below: Rows, keys: set[str]) -> int:
    """Count the expected column names in a row.

    Diagnoses count as names only above numbers, or beside a name that is no diagnosis.
    """
    names = [cell if column_key(cell) in keys else "" for cell in row]
    if all(map(_is_diagnosis, filter(None, names))) and not _heads_data(names, below):
        return 0
    return len(set(map(column_key, filter(None, names))))


def _may_be_header(rows: Rows, position: int, top: int, keys: set[str]) -> bool:
    """Whether a row could be the header, unlike `12,photo` or `a.jpg,clinic`, which are data."""
    row = rows[position]
    if Kind.PICTURE in map(kind_of, row):
        return False
    if position <= top:
        return True
    unnamed = ["" if column_key(cell) in keys else cell for cell in row]
    above = [
        name if kind_of(cell) in DATA_KINDS else ""
        for name, cell in zip(rows[top], unnamed, strict=False)
    ]
    if _heads_data(above, rows[top + 1 :]):
        return False
    neighbours = [rows[position - 1], *rows[position + 1 : position + 2]]
    return not _is_record(unnamed, neighbours) or _heads_data(row, rows[position + 1 :])


def _lowest_tier(rows: Rows, start: int, keys: set[str]) -> int:
    """The last row of a header of several rows, in each of which its merged names stand."""

    def names(row: Sequence[str]) -> set[tuple[int, str]]:
        return {(k, cell) for k, cell in enumerate(row) if column_key(cell) in keys}

    while start + 1 < len(rows) and names(rows[start]) == names(rows[start + 1]):
        start += 1
    return start


def _is_record(row: Sequence[str], others: Rows) -> bool:
    """Whether it names a picture, or has an id or a number where the other rows have one."""
    kinds = list(map(kind_of, row))
    return Kind.PICTURE in kinds or (
        any(kind in DATA_KINDS and kind in _kinds(others, k) for k, kind in enumerate(kinds))
        and not _heads_data(row, others)
    )


def _heads_data(row: Sequence[str], below: Rows) -> bool:
    """Whether it has words above a column of nothing but pictures, ids or numbers."""
    columns = (_kinds(below, k) for k, cell in enumerate(row) if kind_of(cell) is Kind.WORDS)
    return any(kinds and Kind.WORDS not in kinds for kinds in columns)


def _made_up_names(records: Rows) -> list[str]:
    """Name headerless columns: `image` and `diagnosis` where just one fits, and else a number."""
    width = max(k + 1 for row in records for k, cell in enumerate(row) if cell)
    images = [k for k in range(width) if Kind.PICTURE in _kinds(records, k)]
    diagnoses = [
        k for k in range(width) if k not in images and any(map(_is_diagnosis, _column(records, k)))
    ]
    if width == 2 and diagnoses == [1]:
        images = [0]
    elif width == 2 and images == [0] and None not in map(yes_or_no, _column(records, 1)):
        diagnoses = [1]
    names = [""] * width
    for name, columns in (("image", images), ("diagnosis", diagnoses)):
        if len(columns) == 1:
            names[columns[0]] = name
    return names


def _column(rows: Rows, position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and not is_blank(row[position])]


def _kinds(rows: Rows, position: int) -> set[Kind]:
    return set(map(kind_of, _column(rows, position)))


def _is_diagnosis(cell: str) -> bool:
    return len(cell) <= LONGEST_NAME and bool(classify(cell))
