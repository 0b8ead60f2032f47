"""Auditing a dataset, and writing down what was found."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.labels.diagnoses import BLANK, CONTRADICTED, UNMAPPED
from cutis.data.loading import as_dataset, load_listings
from cutis.data.options import DataOptions
from cutis.data.tables.cells import value_key
from cutis.data.tables.writing import write_results
from cutis.errors import CutisError
from cutis.evaluation.audit.findings import CONFLICT, UNREADABLE, Finding
from cutis.evaluation.audit.summary import Audit, audit_of
from cutis.model.preparation import surveyed
from cutis.options import with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.progress import counted, log
from cutis.runs.request import AuditRequest
from cutis.storage.atomic import check_writable
from cutis.storage.receipts import check_replaceable, keep_receipt

FINDINGS, PAGE = "findings.csv", "report.html"
FINDINGS_HEADER = re.compile(rb"\W*kind\W+image\W+other\W+detail")
"""Also as a spreadsheet saves it, with a byte-order mark or another separator."""
MOST_UNMAPPED = 20
"""How many diagnoses outside the taxonomy become labels. Free text could give one per row."""


@with_keywords(AuditRequest)
def audit(request: AuditRequest) -> pd.DataFrame:
    """Find duplicates, conflicts, leaks across a split, unreadable files and shortcuts.

    The result has a row per finding: `kind`, `image`, `other` and `detail`. The split is
    `fold_column`, and the datasets if there are several.

    Parameters:
        data: A `Dataset`, or whatever `load_dataset` reads. No diagnosis need be known or mapped.

    Example:
        >>> findings = cutis.audit("lesions")
        >>> duplicates = findings[findings["kind"] == "duplicate"]
    """
    data, options, out, force = request.data, request.reading, request.out, request.force
    if out:
        _check_destination(Path(out), force)
    # Every listing is kept: one image named on both sides of a split is the plainest leak.
    if not isinstance(data, Dataset):
        data, options = _with_written_labels(load_listings(data, options)), DataOptions()
    given = as_dataset(data, options)
    if request.fold_column:
        given.column(request.fold_column)  # Refuses now, rather than after the images are read.
    with on_cluster(request.scheduler):
        dataset, failures = surveyed(given)
    images, places = given.cases["image"], given.cases["place"]
    unreadable = [
        Finding(UNREADABLE, images[row], "", f"{why} ({places[row]})")
        for row, why in failures.items()
    ]
    found = audit_of(
        dataset, request.fold_column, request.seed, sources_are_split=True, unreadable=unreadable
    )
    found = _with_contradictions(found, given)
    for sentence in found.sentences:
        log.info("%s", sentence)
    if out:
        from cutis.report.audit_page import audit_page
        from cutis.report.pages import write_page

        page = audit_page(given.name, dataset, found)
        write_results(found.to_frame(), Path(out, FINDINGS), force)
        write_page(page, Path(out, PAGE))
        keep_receipt(Path(out, PAGE))
    return found.to_frame()


def _with_written_labels(dataset: Dataset) -> Dataset:
    """Add a label for each diagnosis outside the taxonomy, and drop those that no row settles."""
    if not dataset.job.labels_from_diagnosis:
        return dataset
    diagnoses, written = dataset.cases["diagnosis"], dataset.cases["written"].map(value_key)
    unmapped = written[diagnoses == UNMAPPED].value_counts().index[:MOST_UNMAPPED]
    unsaid = diagnoses.isin([BLANK, CONTRADICTED])
    own = {f'"{text}"': (written == text).astype(float).mask(unsaid) for text in unmapped}
    return replace(dataset, truth=dataset.truth.dropna(axis=1, how="all").assign(**own))


def _with_contradictions(found: Audit, dataset: Dataset) -> Audit:
    """Add the rows whose truth columns contradict each other, whether kept or left out."""
    kept = dataset.cases.loc[dataset.cases["diagnosis"] == CONTRADICTED, ["image", "place"]]
    left_out = [(row.image, row.place) for row in dataset.left_out if row.reason == CONTRADICTED]
    rows = [*kept.itertuples(index=False, name=None), *left_out]
    if not rows:
        return found
    findings = [Finding(CONFLICT, image, "", f"{CONTRADICTED} ({place})") for image, place in rows]
    sentence = f"In {counted(len(rows), 'row')}, the {CONTRADICTED}."
    return replace(
        found, findings=[*found.findings, *findings], sentences=[*found.sentences, sentence]
    )


def _check_destination(folder: Path, force: bool) -> None:
    """Refuse to replace anything but an earlier audit. A run folder has a report.html too."""
    table = folder / FINDINGS
    earlier = table.is_file() and FINDINGS_HEADER.match(table.read_bytes())
    for path in (table, folder / PAGE):
        if path.exists() and not earlier:
            raise CutisError(
                f"{path} is not from an audit, and would be lost. Name another folder."
            )
        check_replaceable(path, force)
    check_writable(table)
