"""Annotation truth, from a column of terms or of free-text reports."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cutis.data.labels.term_lists import separated
from cutis.data.language.vocabulary_file import shipped_terms
from cutis.data.reports import Findings, read_report
from cutis.data.tables.cells import is_blank, number_id
from cutis.data.tables.table import Table
from cutis.data.vocabulary import Vocabulary
from cutis.errors import CutisError

log = logging.getLogger(__name__)

SEPARATOR = ";"
MOST_TERMS = 500
NO_TERM = ("", "none", "nil", "-", "–", "—", "[]")
PART = ("part", "specimen_part", "part_id", "part_label", "part_letter", "part_number")
NAMING_A_PART = ("specimen", "specimen_id", "block", "block_id", "slide", "slide_id")
"""Columns whose cells may be a part's letter, or an accession number that ends in it."""
_PART_CELL = re.compile(r"(?:part|specimen)?\W*(?:([a-z])\W?\d{0,2}|0?(\d{1,2}))\W*", re.IGNORECASE)
_PART_IN_ID = re.compile(r"(?:\d\d|(?i:part))[-_ .]?([A-T])\d{0,2}(?![^\W_]|&)")


def read_reports(
    table: Table, column: str, vocabulary: Vocabulary, image: str | None
) -> list[Findings | None]:
    """Each row's findings, of its own part of the report. None for a blank report."""
    reports = table.cells[column].tolist()
    uses = Counter(reports)
    rows = list(zip(reports, _parts(table, reports, image), strict=True))
    findings = {
        (text, part): read_report(text, vocabulary, part, shared=uses[text] > 1)
        for text, part in set(rows)
        if not is_blank(text)
    }
    read = [findings.get(row) for row in rows]
    written = [found for found in read if found]
    foreign = sum(not found.legible for found in written)
    if vocabulary.borrows_english and foreign > len(written) / 2:
        raise CutisError(
            f'{table.name}, column "{column}", does not seem to be English, and the vocabulary has '
            'no negators for its language. Add [negators] to it, with before = ["..."].'
        )
    if foreign:
        log.warning(
            "%s: %d of %d reports are not in the vocabulary's language, so they are unlabelled. "
            "--vocabulary zh reads Chinese, and a file of your own any other language.",
            *(table.name, foreign, len(written)),
        )
    if unplaced := sum(not found.part_is_known for found in written):
        log.warning(
            "%s: %d of %d rows do not say which of their report's specimens they show, so terms "
            'that not all of those have are uncertain. Add a column "part", with A, B or C.',
            *(table.name, unplaced, len(written)),
        )
    return read


def why_unsuited(table: Table, column: str, findings: Sequence[Findings | None]) -> str | None:
    """A message if most reports mention no term, as the vocabulary or the column may be wrong."""
    written = [found for found in findings if found]
    legible = [found for found in written if found.legible]
    silent = sum(not found.mentions for found in legible)
    if not written or (legible and silent <= len(legible) / 2):
        return None
    return (
        f"{table.name}: {silent + len(written) - len(legible):,} of the {len(written):,} reports "
        f'in "{column}" mention no term of the vocabulary. If they use other words or another '
        "language, give --vocabulary dermpath, zh or a file of your own; if this is the wrong "
        "column, name another with --report-column."
    )


def _parts(table: Table, reports: Sequence[str], image: str | None) -> list[str | None]:
    """The specimen that each row shows: "" if it does not say, None if it stands for them all."""
    if column := table.find(PART):
        return [_part_named(cell) for cell in table.cells[column]]
    naming = [column for name in NAMING_A_PART if (column := table.find([name]))]
    said = [[_letter_in(cell) for cell in table.cells[column]] for column in naming]
    if image:
        names = (re.split(r"[/\\]", cell)[-1] for cell in table.cells[image])
        said.append([_letter_in_id(name) for name in names])
    if not said:
        rows = Counter(reports)
        return ["" if rows[report] > 1 else None for report in reports]
    letters = (set(row) - {""} for row in zip(*said, strict=True))
    return [agreed.pop() if len(agreed) == 1 else "" for agreed in letters]


def _part_named(cell: str) -> str:
    match = _PART_CELL.fullmatch(number_id(unicodedata.normalize("NFKC", cell)))
    return match[1] or match[2] if match else _letter_in_id(cell)


def _letter_in(cell: str) -> str:
    """Read a part's letter from a cell.

    A number alone may count the lab's specimens, and not the report's.
    """
    part = _part_named(cell).upper()
    return part if part.isalpha() else ""


def _letter_in_id(name: str) -> str:
    letters = set(_PART_IN_ID.findall(name))
    return letters.pop() if len(letters) == 1 else ""


def truth_from_reports(findings: Sequence[Findings | None], terms: Sequence[str]) -> pd.DataFrame:
    present = [found.present if found else () for found in findings]
    return _truth(terms, present, [found.uncertain if found else terms for found in findings])


def truth_from_terms(table: Table, column: str, report: str | None) -> pd.DataFrame:
    """Turn a column of terms into truth.

    An empty cell is an image with no term, unless its report is blank too.
    """
    present, uncertain = _present_and_uncertain(table, column)
    terms = sorted({term for row in present for term in row})
    # "none" says that there is no term; "N/A" or "unknown" says nothing.
    unknown = [is_blank(cell) and cell.casefold() not in NO_TERM for cell in table.cells[column]]
    uncertain = [terms if u else doubt for u, doubt in zip(unknown, uncertain, strict=True)]
    if report:
        blank = table.cells[report].map(is_blank)
        rows = zip(present, uncertain, blank, strict=True)
        uncertain = [terms if unsaid and not named else doubt for named, doubt, unsaid in rows]
    return _truth(terms, present, uncertain)


def _present_and_uncertain(table: Table, column: str) -> tuple[list[list[str]], list[list[str]]]:
    """Each row's terms in `column`, and those in the column `uncertain` if there is one."""
    present, masked = table.cells[column].tolist(), table.find(["uncertain"])
    uncertain = table.cells[masked].tolist() if masked else [""] * len(present)
    try:
        lists = separated({*present, *uncertain}, shipped_terms())
    except CutisError as error:
        advice = "If the column holds free text, name it with --report-column."
        raise CutisError(f'{table.name}, column "{column}": {error} {advice}') from error
    if (count := len({term for cell in set(present) for term in lists[cell]})) > MOST_TERMS:
        raise CutisError(
            f'{table.name}, column "{column}" has {count:,} different terms, over the limit of '
            f"{MOST_TERMS}. If it holds free text, name it with --report-column."
        )
    return [lists[cell] for cell in present], [lists[cell] for cell in uncertain]


def _truth(
    terms: Sequence[str], present: Sequence[Sequence[str]], uncertain: Sequence[Sequence[str]]
) -> pd.DataFrame:
    column = {term: k for k, term in enumerate(terms)}
    y = np.zeros((len(present), len(terms)))
    for row, named, doubted in zip(y, present, uncertain, strict=True):
        row[[column[term] for term in doubted if term in column]] = np.nan
        row[[column[term] for term in named]] = 1
    return pd.DataFrame(y, columns=list(terms))
