"""Truth that is given as a column per diagnosis, with a 1 or a tick in one of them."""

from collections.abc import Sequence

import pandas as pd

from cutis.data.labels.taxonomy import TAXONOMY, classify, contradict
from cutis.data.tables.cells import is_blank, yes_or_no
from cutis.data.tables.table import Table, rows_of
from cutis.errors import CutisError

TICKS = ("x", "×", "✓", "✔", "√", "☑", "☒", "+")
UNTICKED = ("", "-")


def marked_columns(table: Table) -> list[str]:
    """The columns, named after diagnoses, among which each row marks its own; or none.

    They must offer both a cancer and a harmless lesion, and no row may deny them all. Otherwise
    they are more likely separate questions, such as a patient's history.
    """
    named = {
        column: name
        for column in table.cells.columns
        if (name := classify(column)) and _holds_marks(table.cells[column])
    }
    fine = [name for name in named.values() if not TAXONOMY[name].coarse]
    # Beside "melanoma", "malignant" sums the other columns up, and "benign" is another choice.
    choices = {
        column: name
        for column, name in named.items()
        if name in fine or all(contradict(name, other) for other in fine)
    }
    if not {True, False} <= {TAXONOMY[name].malignant for name in choices.values()}:
        return []
    rows = set(rows_of(table.cells[list(choices)]))
    denies_all = any({_mark(cell) for cell in row if cell} == {False} for row in rows)
    return [] if denies_all else list(choices)


def check_marks(table: Table, columns: Sequence[str]) -> None:
    """Stop at a row with several marks, or with a cell that is no mark."""
    rows = rows_of(table.cells[columns])
    for cells in dict.fromkeys(rows):
        if not _is_clear(cells):
            raise CutisError(
                f"{table.name} row {table.cells.index[rows.index(cells)]}: {', '.join(columns)} "
                f"must hold 0 or 1, with at most one 1 or X, but hold {', '.join(cells)}."
            )


def marked_diagnoses(table: Table, columns: Sequence[str], unmarked: str = "") -> pd.Series:
    """The name of each row's marked column; `unmarked` for a row of zeros; else blank."""

    def diagnosis(cells: tuple[str, ...]) -> str:
        if not _is_clear(cells):
            return ""
        marked = (column for column, cell in zip(columns, cells, strict=True) if _mark(cell))
        return next(marked, unmarked if all(cells) else "")

    rows = rows_of(table.cells[columns])
    diagnoses = {cells: diagnosis(cells) for cells in set(rows)}
    return pd.Series([diagnoses[row] for row in rows], index=table.cells.index, dtype=str)


def ticks_as_answers(table: Table, column: str, diagnoses: pd.Series) -> pd.Series:
    """One of the marked columns as 1 and 0, where an empty cell beside another's tick is 0."""
    cells = table.cells[column]
    ticked = cells.str.casefold().isin(TICKS)
    return cells.mask(cells.isin(UNTICKED) & (diagnoses != ""), "0").mask(ticked, "1")


def _mark(cell: str) -> bool | None:
    """Whether the cell is marked; None if it holds something else."""
    if cell in UNTICKED:
        return False
    return cell.casefold() in TICKS or yes_or_no(cell)


def _is_clear(cells: tuple[str, ...]) -> bool:
    marks = [_mark(cell) for cell in cells]
    return None not in marks and marks.count(True) <= 1


def _holds_marks(cells: pd.Series) -> bool:
    """Whether most of its filled cells are marks, so that a stray one is refused, not skipped."""
    counts = {cell: count for cell, count in cells.value_counts().items() if not is_blank(cell)}
    marks = sum(count for cell, count in counts.items() if _mark(cell) is not None)
    return marks >= sum(counts.values()) - marks
