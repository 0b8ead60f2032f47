"""The commands that make and describe models: train, evaluate, recalibrate and card."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cutis
from cutis.cli import options as o
from cutis.cli.output import show
from cutis.cli.records import with_flags
from cutis.model.training_request import RecalibrateRequest, TrainRequest
from cutis.progress import log
from cutis.runs.request import Request

ModelOut = Annotated[Path, Option(metavar="FILE.cutis", help="The model file to write.")]


@with_flags()
def train(out: ModelOut, request: TrainRequest, force: o.Force = False) -> None:
    """Train a model on labelled images."""
    from cutis.model.trained import check_model_destination

    check_model_destination(out, force)
    model = cutis.train.run(request)
    model.save(out, force)
    log.info("Wrote %s, a model for %s", out, ", ".join(model.labels))


@with_flags()
def evaluate(request: Request) -> None:
    """Test methods on held-out images, and write a report."""
    run = cutis.evaluate.run(request)
    show(run.summary)
    if run.evaluation.dataset.exclusive:
        from cutis.report.run.differential import finding

        for result in run.evaluation.main_results:
            log.info("%s: %s", f"{result.method} {result.trial}".strip(), finding(result))
    for found in run.evaluation.evidence:
        log.info("%s, evidence for %s: pixel AUC %.3f", found.method, found.label, found.pixel_auc)
    log.info("Report: %s", Path(str(request.out), "report.html"))


@with_flags(without=("target", "report_column", "bag_column", "mpp", "vocabulary"))
def recalibrate(out: ModelOut, request: RecalibrateRequest, force: o.Force = False) -> None:
    """Fit a screening model to a clinic's labelled cases.

    Only its probabilities and thresholds change, so photos keep their order.
    """
    from cutis.model.trained import check_model_destination
    from cutis.storage.atomic import check_not_input

    if isinstance(request.model, Path):
        check_not_input(out, [request.model])
    check_model_destination(out, force)
    cutis.recalibrate.run(request).save(out, force)
    log.info("Wrote %s", out)


def card(
    model: Annotated[
        Path | None, Argument(metavar="[FILE]", help="By default, the starter.")
    ] = None,
) -> None:
    """Show what a model was trained on, and its limits."""
    trained = cutis.load_model(model)
    paragraphs = [
        f"{trained.name}: {trained.method}, for {', '.join(trained.labels)}.",
        *trained.card.text(),
    ]
    print("\n\n".join(textwrap.fill(paragraph, 100) for paragraph in paragraphs))
