"""The commands that check data and results: audit, seal, rerun and compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import cutis
from cutis.cli import options as o
from cutis.cli.output import check_destination, show
from cutis.cli.records import with_flags
from cutis.data.options import DataOptions
from cutis.model.training_request import MOVED_WEIGHTS
from cutis.options import Scheduled, one, several
from cutis.progress import log
from cutis.runs.request import AuditRequest, SealRequest

DIFFERS = 1
MOVED = "Where it now lies, if moved."


@dataclass(frozen=True, eq=False, kw_only=True)
class Moved(Scheduled):
    """The arguments of a recorded run that `rerun` can replace from the command line."""

    data: Sequence[Path] = several(Path, "DATA", MOVED)
    test: Sequence[Path] = several(Path, "DATA", MOVED)
    also_train: Sequence[Path] = several(Path, "DATA", MOVED)
    model: Path | None = one(Path, "FILE", MOVED)
    predictions: Path | None = one(Path, "FILE", MOVED)
    images: Path | None = DataOptions.shared("images")
    group_column: str | None = DataOptions.shared("group_column")
    encoder: str | None = MOVED_WEIGHTS.field(None)


@with_flags(without=("target", "bag_column", "mpp"))
def seal(request: SealRequest) -> None:
    """Bar training on a test set, and count evaluations on it."""
    print(cutis.seal.run(request))


@with_flags()
def rerun(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder from `cutis evaluate`.")],
    out: Annotated[Path, Option(metavar="RUN2", help="The run folder to write.")],
    request: Moved,
    force: o.Force = False,
) -> None:
    """Repeat a run from its record, and say what differs."""
    again = cutis.rerun(run, out, force, **request.given())
    print(again)
    log.info("Report: %s", out / "report.html")
    if not again.matches:
        raise Exit(DIFFERS)


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Run folders.")],
    out: o.Csv = None,
    force: o.Overwrite = False,
) -> None:
    """Compare saved runs, with paired tests on shared images."""
    check_destination(out, runs, force)
    show(cutis.compare(*runs), out, force=force)


@with_flags(without=("bag_column", "mpp"))
def audit(request: AuditRequest) -> None:
    """Find duplicates, conflicts, leaks and shortcuts in datasets."""
    findings = cutis.audit.run(request)
    if request.out:
        log.info("Report: %s", Path(request.out, "report.html"))
    else:
        show(findings)
