"""A table of free-text reports as a table of terms."""

from pathlib import Path

import pandas as pd

from cutis.data.labels.terms import SEPARATOR, read_reports, why_unsuited
from cutis.data.layouts import known
from cutis.data.tables.table import Table, read_table
from cutis.data.tables.writing import made_distinct
from cutis.data.vocabulary import load_vocabulary
from cutis.errors import CutisError
from cutis.options import with_keywords
from cutis.progress import log
from cutis.report.pages import check_page_destination, write_page
from cutis.report.terms_page import terms_page
from cutis.runs.request import TermsRequest


@with_keywords(TermsRequest)
def terms(request: TermsRequest) -> pd.DataFrame:
    """Read a table's free-text reports into terms.

    The result has the table's columns, and `terms` and `uncertain`. A blank report leaves every
    term uncertain, so that training never takes it for a negative.

    Parameters:
        reports: The path of the table, or a data frame.
        page: An HTML file to write, which shows each report with its matches highlighted.

    Example:
        >>> labels = cutis.terms("biopsies/labels.csv")[["image", "terms"]]
    """
    reports, report_column, page = request.reports, request.report_column, request.page
    if page:
        check_page_destination(Path(page))
    if isinstance(reports, pd.DataFrame):
        table = Table.from_frame(reports, Path("data frame"))
    else:
        table = read_table(Path(reports), [*known.KNOWN_COLUMNS, *filter(None, [report_column])])
    column = table.require(report_column) if report_column else table.find(known.REPORT)
    if column is None:
        listed = ", ".join(table.cells.columns)
        raise CutisError(f"{table.name} has no report column among {listed}. Give --report-column.")
    words = load_vocabulary(request.vocabulary)
    image = table.find(known.IMAGE)
    findings = read_reports(table, column, words, image)
    if unsuited := why_unsuited(table, column, findings):
        log.warning("%s The page lists the phrases that they use instead.", unsuited)
    if page:
        names = list(table.cells[image]) if image else [f"row {n}" for n in table.cells.index]
        write_page(terms_page(names, list(table.cells[column]), findings, words), Path(page))
    return made_distinct(table.cells.reset_index(drop=True), ["terms", "uncertain"]).assign(
        terms=[SEPARATOR.join(found.present) if found else "" for found in findings],
        uncertain=[SEPARATOR.join(found.uncertain if found else words.terms) for found in findings],
    )
