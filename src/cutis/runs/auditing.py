"""Auditing a dataset, and writing down what was found."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from cutis.cluster import on_cluster
from cutis.data.dataset import Dataset
from cutis.data.export import write_csv
from cutis.data.loading import Data, load_listings
from cutis.errors import CutisError
from cutis.evaluation.audit import audit_of
from cutis.evaluation.findings import UNREADABLE, Finding
from cutis.files import check_writable
from cutis.model.preparation import surveyed
from cutis.model.training import as_dataset
from cutis.progress import log

FINDINGS, PAGE = "findings.csv", "report.html"


def audit(
    data: Dataset | Data,
    *,
    fold_column: str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Duplicates, conflicts, leaks across a split, unreadable files and shortcuts.

    One row per finding: `kind`, `image`, `other` and `detail`. The split is `fold_column`, and the
    datasets if there are several. The folder `out` gets findings.csv and report.html. The remaining
    arguments go to `load_dataset`.
    """
    if out:
        _check_destination(Path(out))
    # Every listing is kept: one image named on both sides of a split is the plainest leak.
    if not isinstance(data, Dataset):
        data, options = load_listings(data, **options), {}
    given = as_dataset(data, options)
    if fold_column:
        given.column(fold_column)  # Refuses now, rather than after the images are read.
    with on_cluster(scheduler):
        dataset, failures = surveyed(given)
    images, places = given.cases["image"], given.cases["place"]
    unreadable = [
        Finding(UNREADABLE, images[row], "", f"{why} ({places[row]})")
        for row, why in failures.items()
    ]
    found = audit_of(dataset, fold_column, seed, sources_are_split=True, unreadable=unreadable)
    for sentence in found.sentences:
        log.info("%s", sentence)
    if out:
        from cutis.report.audit import audit_page
        from cutis.report.pages import write_page

        page = audit_page(given.name, dataset, found)
        write_csv(found.to_frame(), Path(out, FINDINGS))
        write_page(page, Path(out, PAGE))
    return found.to_frame()


def _check_destination(folder: Path) -> None:
    """Only an earlier audit is replaced. A run folder has a report.html too."""
    table = folder / FINDINGS
    earlier = table.is_file() and table.read_bytes().startswith(b"kind,image,other,detail")
    for path in (table, folder / PAGE):
        if path.exists() and not earlier:
            raise CutisError(
                f"{path} is not from an audit, and would be lost. Name another folder."
            )
    check_writable(table)
