"""The commands that check data and results: audit, seal, rerun and compare."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import cutis
from cutis.cli import options as o
from cutis.cli.output import check_destination, show
from cutis.progress import log

DIFFERS = 1
Moved = Annotated[list[Path] | None, Option(metavar="DATA", help="Where it now lies, if moved.")]
MovedFile = Annotated[Path | None, Option(metavar="FILE", help="Where it now lies, if moved.")]


def seal(
    data: Annotated[Path, Argument(metavar="DATA", help="A table or a dataset folder.")],
    images: o.Images = None,
    image_column: o.ImageColumn = None,
    label_column: o.LabelColumn = None,
    report_column: o.ReportColumn = None,
    group_column: o.GroupColumn = None,
    mapping: o.Map = None,
    where: o.Where = None,
    vocabulary: o.Vocabulary = None,
    skip_unreadable: o.Skip = False,
) -> None:
    """Fix a test set: refuse to train on it, and count every evaluation against it."""
    print(cutis.seal(**o.api_arguments(locals())))


def rerun(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder from `cutis evaluate`.")],
    out: Annotated[Path, Option(metavar="RUN2", help="The run folder to write.")],
    data: Moved = None,
    test: Moved = None,
    also_train: Moved = None,
    model: MovedFile = None,
    predictions: MovedFile = None,
    images: o.Images = None,
    group_column: o.GroupColumn = None,
    encoder: o.Weights = None,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Repeat a run from its record, and say whether the result matches or what differs."""
    again = cutis.rerun(**o.api_arguments(locals()))
    print(again)
    log.info("Report: %s", out / "report.html")
    if not again.matches:
        raise Exit(DIFFERS)


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Run folders.")],
    out: o.Csv = None,
    force: o.Overwrite = False,
) -> None:
    """Set saved runs side by side, with paired tests on the images that they share."""
    check_destination(out, runs, force)
    show(cutis.compare(*runs), out, force=force)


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
