"""The commands that give results for new inputs: screen, annotate and terms."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import cutis
from cutis.cli import options as o
from cutis.cli.output import check_destination, show
from cutis.cli.records import with_flags
from cutis.errors import CutisError
from cutis.model.scoring_request import AnnotateRequest, ScreenRequest
from cutis.options import listed
from cutis.progress import counted, log
from cutis.runs.request import TermsRequest

if TYPE_CHECKING:
    import pandas as pd

SOME_FAILED = 1
ModelFile = Annotated[Path, Option(metavar="FILE", help="A model from `cutis train`.")]


@with_flags()
def screen(
    *,
    model: o.ModelOrStarter = None,
    out: o.Csv = None,
    request: ScreenRequest,
    encoder: o.Weights = None,
    force: o.Overwrite = False,
) -> None:
    """Score lesion photos: refer, routine, retake or error."""
    from cutis.model import screening

    check_destination(out, [*listed(request.inputs), model, request.images], force)
    trained = cutis.load_model(model, encoder)
    results = screening.screen(trained, request)
    if request.submission:
        # ISIC's scorer refuses a column of whole numbers, so 0 needs its decimals too.
        texts = {name: results[name].map("{:.8f}".format) for name in results.columns[1:]}
        show(results.assign(**texts), out, None, force)
        return
    # A column for each class of a distribution would not fit a terminal.
    labels = [] if trained.learner.distribution else [f"p_{label}" for label in trained.labels]
    shown = ["image", "decision", *labels, *["diagnoses"] * bool(trained.learner.diagnoses), "note"]
    show(results, out, shown, force)
    counts = ", ".join(f"{n:,} {name}" for name, n in results["decision"].value_counts().items())
    log.info("%s: %s. Triage support, never a diagnosis.", trained.name, counts)
    if request.explain:
        log.info("Heat maps: %s", Path(request.explain, "index.html"))
    _exit_on_failures(results)


@with_flags()
def annotate(
    *,
    model: ModelFile,
    out: o.Csv = None,
    request: AnnotateRequest,
    encoder: o.Weights = None,
    force: o.Overwrite = False,
) -> None:
    """Give biopsy images their pathology terms."""
    from cutis.model import annotation

    read = [*listed(request.inputs), model, request.diagnoses, request.images]
    check_destination(out, read, force)
    trained = cutis.load_model(model, encoder)
    results = annotation.annotate(trained, request)
    shown = [name for name in ("image", "terms", "diagnoses", "note") if name in results]
    show(results, out, shown, force)
    log.info("Scored by %s. Research support, never a diagnosis.", trained.name)
    if request.explain:
        log.info("Evidence: %s", Path(request.explain, "index.html"))
    _exit_on_failures(results)


@with_flags()
def terms(*, out: o.Csv = None, request: TermsRequest, force: o.Overwrite = False) -> None:
    """Read free-text pathology reports into terms."""
    from cutis.storage.receipts import check_replaceable, keep_receipt

    reports, page = Path(request.reports), Path(request.page) if request.page else None
    check_destination(out, [reports, request.vocabulary], force)
    beside = out.with_suffix(".html") if out and not page else None
    page = page or beside
    if page and out and page.resolve() == out.resolve():
        raise CutisError(f"{out} cannot be both the table and the page. End --out in .csv.")
    if beside:
        check_replaceable(beside, force)
    results = cutis.terms.run(replace(request, page=page))
    if page:
        keep_receipt(page)
    show(results, out, list(dict.fromkeys([results.columns[0], "terms", "uncertain"])), force)
    if page:
        log.info("Check the matches in %s", page)
    if out and out.resolve().parent != reports.resolve().parent:
        log.info("Image paths are unchanged: to train on %s, add --images %s", out, reports.parent)


def _exit_on_failures(results: "pd.DataFrame") -> None:
    from cutis.model.prediction import FAILED

    failed = results[results["note"].str.startswith(FAILED)]
    for image, note in zip(failed["image"], failed["note"], strict=True):
        log.error("%s: %s", image, note.removeprefix(FAILED))
    if len(failed):
        log.error("%s could not be scored.", counted(len(failed), "input"))
        raise Exit(SOME_FAILED)
