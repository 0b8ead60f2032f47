"""Which columns of a screening table hold its truth."""

from dataclasses import dataclass

import pandas as pd

from cutis.data.labels.one_hot import (
    check_marks,
    marked_columns,
    marked_diagnoses,
    ticks_as_answers,
)
from cutis.data.layouts.known import DIAGNOSIS, Layout
from cutis.data.tables.table import Table
from cutis.errors import CutisError

MARKS = "one-hot columns"
"""The name of the one column that stands for all the marked ones."""
SECOND_OPINIONS = (
    "histology", "histopathology", "pathology", "histo", "histologie", "histopathologic_diagnosis",
    "histopathological_diagnosis", "histologic_diagnosis", "path_diagnosis", "path_dx", "final_dx",
    "biopsy_result", "biopsy_diagnosis", "ground_truth", "truth", "gold_standard",
)  # fmt: skip
"""Columns that are read as the truth only if named, but whose disagreement is worth a warning."""


@dataclass(frozen=True, eq=False)
class TruthColumns:
    written: pd.DataFrame
    """The columns that give the diagnosis, finest first."""
    checks: pd.DataFrame
    """Beside a column that the user named: the truth that it must not contradict."""
    rivals: pd.DataFrame
    """Other columns of diagnoses, such as a clinical one beside histology. They may differ."""


def truth_columns(table: Table, layout: Layout, named: str | None, needed: bool) -> TruthColumns:
    """The truth as written. Unless it is `needed`, a table may have none, or unclear marks."""
    marked = [column for name in layout.one_hot if (column := table.find([name]))]
    marked = marked or marked_columns(table)
    if needed and not named:
        check_marks(table, marked)
    found = _recognised(table, layout, marked)
    if named:
        column = table.require(named)
        # A named column of diagnoses takes the place of the recognised one. A flag does not.
        replaced = (
            None if column in (*found, *marked) or not layout.truth else table.find(layout.truth[0])
        )
        written = table.cells[[column]]
        if column in marked:
            written = ticks_as_answers(table, column, found[MARKS]).to_frame()
        checks = found[[name for name in found if name not in (column, replaced)]]
    elif not found.columns.empty:
        written, checks = found, found[[]]
    elif not needed:
        written, checks = found.assign(none=""), found
    else:
        raise CutisError(
            f"{table.name} has no diagnosis, terms or report column among "
            f"{', '.join(table.cells.columns)}. Name it with --label-column or --report-column."
        )
    synonyms = (*DIAGNOSIS, *SECOND_OPINIONS, *(name for names in layout.truth for name in names))
    others = dict.fromkeys(filter(None, (table.find([name]) for name in synonyms)))
    rivals = [name for name in others if name not in written and name not in checks]
    return TruthColumns(written, checks, table.cells[rivals])


def _recognised(table: Table, layout: Layout, marked: list[str]) -> pd.DataFrame:
    """The layout's truth columns, with any marked ones as a single column after the finest."""
    levels = [] if layout.one_hot else [table.find(synonyms) for synonyms in layout.truth]
    found = table.cells[[column for column in levels if column and column not in marked]].copy()
    if marked:
        position = 1 if levels and levels[0] else 0
        found.insert(position, MARKS, marked_diagnoses(table, marked, layout.unmarked))
    return found
