"""`audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cutis
from cutis.cli import options as o
from cutis.cli.output import show
from cutis.progress import log


def audit(
    data: o.Data,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write findings.csv and report.html here.")
    ] = None,
    fold_column: Annotated[str | None, Option(metavar="COLUMN", help="A split to check.")] = None,
    target: o.Target = None,
    images: o.Images = None,
    image_column: o.ImageColumn = None,
    label_column: o.LabelColumn = None,
    report_column: o.ReportColumn = None,
    group_column: o.GroupColumn = None,
    mapping: o.Map = None,
    where: o.Where = None,
    vocabulary: o.Vocabulary = None,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    force: o.Overwrite = False,
) -> None:
    """Find duplicates, conflicts, leaks and shortcuts in datasets."""
    findings = cutis.audit(**o.api_arguments(locals()))
    if out:
        log.info("Report: %s", out / "report.html")
    else:
        show(findings)
