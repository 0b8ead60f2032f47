"""One table from the sheets of a workbook."""

from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest

import pandas as pd

from cutis.data.labels.taxonomy import classify
from cutis.data.tables.cells import column_key
from cutis.data.tables.headers import HEADER_WITHIN, Header, Kind, Rows, kind_of
from cutis.errors import CutisError
from cutis.progress import log


def stack_sheets(
    file: str, sheets: Mapping[str, pd.DataFrame], main: str, keys: set[str]
) -> pd.DataFrame:
    """The rows of every sheet with the same expected columns (`keys`) as the `main` one.

    Where there are several, a row's label also says which sheet it is on.
    """
    wanted = _expected(sheets[main], keys) or set(map(column_key, sheets[main].columns))
    alike = [name for name, cells in sheets.items() if _expected(cells, keys | wanted) == wanted]
    others = [name for name, cells in sheets.items() if name not in alike and len(cells)]
    stacked = _stacked(sheets, alike) if len(alike) > 1 else sheets[main]
    for name in others:
        if _adds_cases(sheets[name], stacked, keys):
            raise CutisError(
                f'{file}: sheet "{name}" lists cases too, but has other columns '
                f'({", ".join(sheets[name].columns)}) than sheet "{main}" '
                f"({', '.join(sheets[main].columns)}). "
                "Give them the same columns, or hide the sheet that is not to be read."
            )
    if others or len(alike) > 1:
        passed = f"; passed over {', '.join(others)}" if others else ""
        log.info("Sheets of %s: read %s%s", file, ", ".join(alike), passed)
    return stacked


def data_dictionaries(heads: Mapping[str, Rows], headers: Mapping[str, Header]) -> list[str]:
    """The sheets whose first rows (`heads`) explain another sheet's columns, one to a row."""

    owners = Counter(key for h in headers.values() for key in set(map(column_key, h.names)))

    def explains_others(sheet: str) -> bool:
        own = set(map(column_key, headers[sheet].names))
        for column in zip_longest(*heads[sheet], fillvalue=""):
            entries = list(filter(None, map(column_key, column)))
            names = {key for key in entries if owners[key] > (key in own) and not classify(key)}
            if len(names) > max(1, len(entries) / 2):
                return True
        return False

    found = list(filter(explains_others, heads))
    return found if len(found) < len(heads) else []


def _expected(cells: pd.DataFrame, keys: set[str]) -> set[str]:
    return keys.intersection(map(column_key, cells.columns))


def _stacked(sheets: Mapping[str, pd.DataFrame], chosen: list[str]) -> pd.DataFrame:
    spelling: dict[str, str] = {}
    parts = [
        cells.rename(columns=lambda name: spelling.setdefault(column_key(name) or name, name))
        # By number, as a sheet may be named after a patient.
        .set_axis([f"{row} of sheet {number}" for row in cells.index])
        for number, (sheet, cells) in enumerate(sheets.items(), start=1)
        if sheet in chosen
    ]
    return pd.concat(parts).fillna("")


def _adds_cases(sheet: pd.DataFrame, read: pd.DataFrame, keys: set[str]) -> bool:
    """Whether passing over the sheet would lose cases, or an expected column about those read."""
    expected = [name for name in read.columns if column_key(name) in keys]
    if not expected:
        return False
    identifier = max(expected, key=lambda name: (_has_pictures(read[name]), read[name].nunique()))
    listings = [
        cells
        for name, cells in sheet.items()
        if column_key(name) == column_key(identifier) or _has_pictures(cells)
    ]
    if not listings:
        return False
    known = {"", *read[identifier]}
    has_more_columns = not _expected(sheet, keys) <= _expected(read, keys)
    return has_more_columns or not any(known.issuperset(cells) for cells in listings)


def _has_pictures(cells: pd.Series) -> bool:
    """Whether most of a column's first cells name a picture. Notes may mention one or two."""
    kinds = [kind_of(cell) for cell in cells.iloc[:HEADER_WITHIN] if cell]
    return kinds.count(Kind.PICTURE) > len(kinds) / 2
