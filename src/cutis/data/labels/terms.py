"""Annotation truth, from a column of terms or of free-text reports."""

import logging
import tomllib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cutis.data.labels.term_lists import separated
from cutis.data.reports import Findings, check_language, read_report
from cutis.data.tables.cells import is_blank
from cutis.data.tables.table import Table
from cutis.data.vocabulary import ENGLISH, Vocabulary
from cutis.errors import CutisError

log = logging.getLogger(__name__)

SEPARATOR = ";"
MOST_TERMS = 500
NO_TERM = ("", "none", "nil", "-", "–", "—", "[]")


def read_reports(table: Table, column: str, vocabulary: Vocabulary) -> list[Findings | None]:
    """None for a blank report. Stops if the vocabulary does not suit the reports."""
    reports = table.cells[column].tolist()
    check_language(reports, vocabulary, f'{table.name}, column "{column}",')
    findings = {text: read_report(text, vocabulary) for text in set(reports) if not is_blank(text)}
    read = [findings.get(text) for text in reports]
    written = [found for found in read if found]
    illegible = sum(not found.legible and not found.mentions for found in written)
    silent = sum(not found.mentions for found in written)
    if silent - illegible > (len(written) - illegible) / 2 or 0 < illegible == len(written):
        raise CutisError(
            f'{table.name}: {silent:,} of the {len(written):,} reports in "{column}" mention no '
            "term of the vocabulary. If they use another language or other words, give your own "
            "with --vocabulary; if this is the wrong column, name another with --report-column."
        )
    if foreign := sum(not found.legible for found in written):
        log.warning(
            "%s: %d of %d reports are not in the vocabulary's script, so they are unlabelled.",
            *(table.name, foreign, len(written)),
        )
    return read


def truth_from_reports(findings: Sequence[Findings | None], terms: Sequence[str]) -> pd.DataFrame:
    present = [found.present if found else () for found in findings]
    return _truth(terms, present, [found.uncertain if found else terms for found in findings])


def truth_from_terms(table: Table, column: str, report: str | None) -> pd.DataFrame:
    """An empty cell is an image with no term, unless its report is blank too."""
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
        lists = separated({*present, *uncertain}, _usual_terms())
    except CutisError as error:
        advice = "If the column holds free text, name it with --report-column."
        raise CutisError(f'{table.name}, column "{column}": {error} {advice}') from error
    if (count := len({term for cell in set(present) for term in lists[cell]})) > MOST_TERMS:
        raise CutisError(
            f'{table.name}, column "{column}" has {count:,} different terms, over the limit of '
            f"{MOST_TERMS}. If it holds free text, name it with --report-column."
        )
    return [lists[cell] for cell in present], [lists[cell] for cell in uncertain]


def _usual_terms() -> list[str]:
    """The names in the built-in vocabulary, without the cost of compiling its phrases."""
    return [name.lower() for name in tomllib.loads(ENGLISH.read_text("utf-8"))["terms"]]


def _truth(
    terms: Sequence[str], present: Sequence[Sequence[str]], uncertain: Sequence[Sequence[str]]
) -> pd.DataFrame:
    column = {term: k for k, term in enumerate(terms)}
    y = np.zeros((len(present), len(terms)))
    for row, named, doubted in zip(y, present, uncertain, strict=True):
        row[[column[term] for term in doubted if term in column]] = np.nan
        row[[column[term] for term in named]] = 1
    return pd.DataFrame(y, columns=list(terms))
