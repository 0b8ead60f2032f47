"""Each row's diagnosis, from whichever truth columns its table has."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from cutis.data.labels.taxonomy import TAXONOMY, classify, contradict
from cutis.data.labels.truth_columns import TruthColumns
from cutis.data.layouts.known import COARSE, FLAGS, Layout
from cutis.data.tables.cells import column_key, is_blank, value_key, yes_or_no
from cutis.data.tables.table import rows_of
from cutis.errors import CutisError
from cutis.progress import counted, log

BLANK, SKIPPED, CONTRADICTED, UNMAPPED = (
    "no diagnosis",
    "diagnosis mapped to skip",
    "truth columns contradict each other",
    "diagnosis not in the taxonomy",
)
"""Each stands in the place of a diagnosis."""
REASONS = (BLANK, SKIPPED, CONTRADICTED)
"""For leaving a row out."""
MOST_LISTED = 20
VAGUE_FLAG = "target"
"""What it means varies between datasets, so it counts only where nothing else speaks."""
_CHOICES = ", ".join([*TAXONOMY, "skip"])
_FLAGS = {column_key(name): meanings for name, meanings in FLAGS.items()}
_COARSE = {column_key(name) for name in COARSE} - {VAGUE_FLAG}


class Cell(NamedTuple):
    column: str
    text: str
    reading: str
    """A name in the taxonomy, or BLANK, SKIPPED or UNMAPPED."""

    @property
    def key(self) -> str:
        return column_key(self.column)


class Verdict(NamedTuple):
    diagnosis: str
    unread: Cell | None = None
    """The cell that makes it UNMAPPED."""


def read_diagnoses(
    truth: TruthColumns,
    file: str,
    layout: Layout,
    mapping: Mapping[str, str],
    strict: bool,
    hint: str = "",
) -> list[str]:
    """Each row's name in the taxonomy, or one of REASONS.

    A diagnosis that is not understood is UNMAPPED or, if `strict`, is refused with the `hint`.
    """
    meanings = {text: name or BLANK for text, name in layout.meanings.items()}
    meanings |= {value_key(str(text)): _meaning(name) for text, name in mapping.items()}
    columns, width = [*truth.written, *truth.checks], len(truth.written.columns)
    rows = rows_of(pd.concat([truth.written, truth.checks], axis=1))
    verdicts = {}
    for row in set(rows):
        cells = [_read_cell(column, row[k], k == 0, meanings) for k, column in enumerate(columns)]
        verdicts[row] = _read_row(cells[:width], cells[width:], layout.complete)
    diagnoses = [verdicts[row].diagnosis for row in rows]
    if strict and UNMAPPED in diagnoses:
        place = f"{file} row {truth.written.index[diagnoses.index(UNMAPPED)]}"
        raise _refusal(place, [cell for row in rows if (cell := verdicts[row].unread)], hint)
    _warn_of_rivals(truth.rivals, diagnoses, file, meanings)
    return diagnoses


def first_said(cells: Iterable[str]) -> str:
    return next((cell for cell in cells if not is_blank(cell)), "")


def _meaning(name: str) -> str:
    meaning = SKIPPED if value_key(name) == "skip" else classify(name)
    if meaning is None:
        raise CutisError(f'--map: "{name}" is not one of: {_CHOICES}.')
    return meaning


def _read_cell(column: str, text: str, first: bool, meanings: Mapping[str, str]) -> Cell:
    flag, answer = _FLAGS.get(column_key(column)), yes_or_no(text)
    answered = flag[not answer] if flag and answer is not None else None
    meant = meanings.get(value_key(text))
    # The user's meaning of 0 or 1 is for the first column, not for a flag beside it.
    known = (meant or answered) if first else (answered or meant)
    return Cell(column, text, known or (BLANK if is_blank(text) else classify(text) or UNMAPPED))


def _read_row(written: list[Cell], checks: list[Cell], complete: bool) -> Verdict:
    """Read one row's truth columns into a diagnosis.

    If `complete`, coarser columns stand in for a finer one that is not understood.
    """
    said = [cell for cell in written if cell.reading != BLANK]
    if not said or said[0].reading == SKIPPED:
        return Verdict(SKIPPED if said else BLANK)
    known = _definite(said) or [cell.reading for cell in said if cell.reading in TAXONOMY]
    if not known or (said[0].reading == UNMAPPED and not complete):
        return Verdict(UNMAPPED, said[0])
    for cell in (*said, *checks):
        if cell.reading == UNMAPPED and cell.key in _COARSE:  # It may hide a contradiction.
            return Verdict(UNMAPPED, cell)
    if any(contradict(a, b) for a in known for b in (*known, *_definite(checks))):
        return Verdict(CONTRADICTED)
    return Verdict(_finest(known))


def _definite(cells: list[Cell]) -> list[str]:
    return [cell.reading for cell in cells if cell.reading in TAXONOMY and cell.key != VAGUE_FLAG]


def _finest(known: list[str]) -> str:
    """What names that do not contradict each other say together."""
    if "indeterminate" in known and not TAXONOMY[known[0]].referable:
        return "indeterminate"
    if set(known) == {"malignant", "non-melanoma"}:
        return "other malignant"
    return min(known, key=lambda name: (TAXONOMY[name].coarse, name == "non-melanoma"))


def _refusal(place: str, unread: list[Cell], hint: str) -> CutisError:
    """The error for the first column with cells that are not understood."""
    first = unread[0]
    counts = Counter(cell.text for cell in unread if cell.column == first.column)
    listed = ", ".join(f'"{text}" ({count})' for text, count in counts.most_common(MOST_LISTED))
    if len(counts) > MOST_LISTED:
        listed += f" and {len(counts) - MOST_LISTED:,} more"
    answers = {yes_or_no(text): text for text in counts}
    if None in answers:
        advice = f"Map each with --map {_argument(first.text)}, to one of: {_CHOICES}."
    else:
        yes, no = FLAGS["malignant" if "malignant" in first.key else "melanoma"]
        maps = f"--map {answers.get(True, '1')}={yes} --map {answers.get(False, '0')}={no}"
        advice = f"Say what they mean, as in {maps}."
    if first.key in _COARSE:
        advice += " If that column is not the truth, rename it."
    return CutisError(
        f'{place}: cannot tell what these diagnoses are, in column "{first.column}": '
        f"{listed}. {advice} {hint}".strip()
    )


def _argument(text: str) -> str:
    """Quote `TEXT=NAME` for a shell, with double quotes where possible, as they suit Windows."""
    argument = " ".join(f"{text}=NAME".split())
    return shlex.quote(argument) if re.search(r'["$`\\!]', argument) else f'"{argument}"'


def _warn_of_rivals(
    rivals: pd.DataFrame, diagnoses: list[str], file: str, meanings: Mapping[str, str]
) -> None:
    """Warn where a second column of diagnoses contradicts the truth.

    The rows stay: leaving out those that a clinician got wrong would flatter every model.
    """
    for column, cells in rivals.items():
        pairs = list(zip(diagnoses, cells.tolist(), strict=True))
        disputed = {
            (ours, text)
            for ours, text in set(pairs)
            if (theirs := _read_cell(str(column), text, False, meanings).reading) in TAXONOMY
            and ours in TAXONOMY
            and contradict(ours, theirs)
        }
        if disputed:
            rows = cells.index[[pair in disputed for pair in pairs]]
            log.warning(
                '%s: column "%s" contradicts the truth in %s (first: row %s), and is not used. '
                "If it is the truth, name it with --label-column.",
                *(file, column, counted(len(rows), "row"), rows[0]),
            )
