"""Each row's diagnosis, from whichever truth columns its table has."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from cutis.data.cells import column_key, is_blank, value_key, yes_or_no
from cutis.data.layouts import FLAGS, Layout
from cutis.data.options import DataOptions
from cutis.data.policies import POLICIES, policy_name
from cutis.data.tables import Table, rows_of
from cutis.data.taxonomy import TAXONOMY, classify, contradict, plain
from cutis.errors import CutisError

BLANK, SKIPPED, CONTRADICTED, UNMAPPED = (
    "no diagnosis",
    "diagnosis mapped to skip",
    "truth columns contradict each other",
    "diagnosis not in the taxonomy",
)
REASONS = (BLANK, SKIPPED, CONTRADICTED)
"""These stand in the place of a diagnosis for rows that are to be left out."""
_FLAGS = {column_key(name): meanings for name, meanings in FLAGS.items()}


def truth_columns(table: Table, layout: Layout, named: str | None) -> pd.DataFrame:
    """The written truth, finest column first."""
    if named:
        return table.cells[[table.require(named)]]
    if layout.one_hot:
        return _from_marks(table, layout)
    columns = [column for synonyms in layout.truth if (column := table.find(synonyms))]
    if not columns:
        raise CutisError(
            f"{table.name} has no diagnosis, terms or report column among "
            f"{', '.join(table.cells.columns)}. Name it with --label-column or --report-column."
        )
    return table.cells[columns]


def read_diagnoses(
    written: pd.DataFrame, file: str, layout: Layout, options: DataOptions
) -> list[str]:
    """Names in the taxonomy, or one of REASONS."""
    meanings = {text: name or BLANK for text, name in layout.meanings.items()}
    meanings |= {value_key(str(text)): _meaning(name) for text, name in options.mapping.items()}
    rows = rows_of(written)
    keys = [column_key(column) for column in written.columns]
    readings = {
        row: _read_row(dict(zip(keys, row, strict=True)), meanings, layout) for row in set(rows)
    }
    diagnoses = [readings[row] for row in rows]
    if UNMAPPED in diagnoses and policy_name(options.target) in POLICIES:
        unknown = Counter(first_said(row) for row in rows if readings[row] == UNMAPPED)
        listed = ", ".join(f'"{text}" ({count})' for text, count in unknown.most_common(20))
        raise CutisError(
            f"{file} row {written.index[diagnoses.index(UNMAPPED)]}: cannot tell what these "
            f"diagnoses are: {listed}. {_advice(list(unknown))}"
        )
    return diagnoses


def _advice(unknown: list[str]) -> str:
    answers = {yes_or_no(text): text for text in unknown}
    if None not in answers:
        yes, no = answers.get(True, "1"), answers.get(False, "0")
        return f"Say what they mean, as in --map {yes}=melanoma --map {no}=non-melanoma."
    return f'Map each with --map "{unknown[0]}=NAME", to one of: {", ".join(TAXONOMY)}, skip.'


def first_said(cells: tuple[str, ...]) -> str:
    return next((cell for cell in cells if not is_blank(cell)), "")


def _meaning(name: str) -> str:
    meaning = SKIPPED if plain(name) == "skip" else classify(name)
    if meaning is None:
        raise CutisError(f'--map: "{name}" is not one of: {", ".join(TAXONOMY)}, skip.')
    return meaning


def _read_cell(column: str, cell: str, meanings: Mapping[str, str]) -> str:
    if value_key(cell) in meanings:
        return meanings[value_key(cell)]
    if is_blank(cell):
        return BLANK
    if column in _FLAGS and (answer := yes_or_no(cell)) is not None:
        return _FLAGS[column][not answer]
    return classify(cell) or UNMAPPED


def _read_row(cells: dict[str, str], meanings: Mapping[str, str], layout: Layout) -> str:
    # The user's meaning of 0 or 1 is for the first column, not for a flag beside it.
    read = {
        column: _read_cell(column, cell, {} if k and column in _FLAGS else meanings)
        for k, (column, cell) in enumerate(cells.items())
    }
    said = [name for name in read.values() if name != BLANK]
    if not said or said[0] == SKIPPED:
        return said[0] if said else BLANK
    # What a bare `target` means varies, so it counts only where nothing else speaks.
    known = [name for column, name in read.items() if name in TAXONOMY and column != "target"]
    known = known or [name for name in said if name in TAXONOMY]
    if not known or (said[0] == UNMAPPED and not layout.complete):
        return UNMAPPED
    if any(contradict(known[0], other) for other in known):
        return CONTRADICTED
    if "indeterminate" in known and not TAXONOMY[known[0]].referable:
        return "indeterminate"
    if set(known) == {"malignant", "non-melanoma"}:
        return "other malignant"
    return min(known, key=lambda name: (TAXONOMY[name].coarse, name == "non-melanoma"))


def _from_marks(table: Table, layout: Layout) -> pd.DataFrame:
    columns = [column for name in layout.one_hot if (column := table.find([name]))]
    rows = rows_of(table.cells[columns])
    diagnoses = {}
    for cells in dict.fromkeys(rows):
        marks = [yes_or_no(cell) if cell else False for cell in cells]
        if None in marks or marks.count(True) > 1:
            raise CutisError(
                f"{table.name} row {table.cells.index[rows.index(cells)]}: {', '.join(columns)} "
                f"must hold 0 or 1, with at most one 1, but hold {', '.join(cells)}."
            )
        unmarked = layout.unmarked if all(cells) else ""
        diagnoses[cells] = columns[marks.index(True)] if any(marks) else unmarked
    return pd.DataFrame({"diagnosis": [diagnoses[row] for row in rows]}, index=table.cells.index)
