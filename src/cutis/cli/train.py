"""The commands that make and describe models: train, evaluate, recalibrate and card."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cutis
from cutis.cli import options as o
from cutis.cli.output import show
from cutis.progress import log


def train(
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.cutis", help="The model file to write.")],
    method: Annotated[str | None, Option(metavar="NAME", help="By default, the job's own.")] = None,
    encoder: o.Encoder = None,
    precision: o.Precision = None,
    sensitivity: o.Sensitivity = None,
    settings: o.Set = None,
    target: o.Target = None,
    images: o.Images = None,
    image_column: o.ImageColumn = None,
    label_column: o.LabelColumn = None,
    report_column: o.ReportColumn = None,
    group_column: o.GroupColumn = None,
    bag_column: o.BagColumn = None,
    mpp: o.Mpp = None,
    mapping: o.Map = None,
    where: o.Where = None,
    vocabulary: o.Vocabulary = None,
    skip_unreadable: o.Skip = False,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Train a model on labelled images."""
    arguments = o.api_arguments(locals())
    from cutis.model.trained import check_model_destination

    del arguments["out"], arguments["force"]
    check_model_destination(out, force)
    model = cutis.train(**arguments)
    model.save(out, force)
    log.info("Wrote %s, a model for %s", out, ", ".join(model.labels))


def evaluate(
    data: o.Data,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to write.")],
    method: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat to compare.")] = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Results per subgroup.")] = None,
    folds: Annotated[int | None, Option(metavar="N", help="Cross-validation folds (5).")] = None,
    fold_column: Annotated[str | None, Option(metavar="COLUMN", help="Your own folds.")] = None,
    train_fraction: Annotated[
        list[float] | None, Option(metavar="F", help="One split; repeat for a learning curve.")
    ] = None,
    test: Annotated[list[Path] | None, Option(metavar="DATA", help="A separate test set.")] = None,
    separate_ids: Annotated[
        bool, Option("--separate-ids", help="The test set's ids are other people than training's.")
    ] = False,
    model: Annotated[Path | None, Option(metavar="FILE", help="Test a saved model.")] = None,
    subset: Annotated[
        list[str] | None, Option(metavar="NAME", help="A subset of derm7pt: lm, lm+ or lmh.")
    ] = None,
    fold_lists: Annotated[
        Path | None, Option(metavar="DIR", help="Fornaciali et al.'s published folds.")
    ] = None,
    exclude: Annotated[
        Path | None, Option(metavar="FILE", help="Hairy images, for lm and lmh without fold lists.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="CSV", help="Score this file against DATA's truth.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="From which a score in --predictions is positive.")
    ] = None,
    also_train: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Add this to every fold's training.")
    ] = None,
    supersedes: Annotated[
        Path | None, Option(metavar="RUN", help="Mark an earlier run as corrected by this one.")
    ] = None,
    prevalence: Annotated[
        list[float] | None, Option(metavar="P", help="For predictive values (0.01, 0.05, 0.2).")
    ] = None,
    encoder: o.Encoder = None,
    precision: o.Precision = None,
    sensitivity: o.Sensitivity = None,
    settings: o.Set = None,
    target: o.Target = None,
    images: o.Images = None,
    image_column: o.ImageColumn = None,
    label_column: o.LabelColumn = None,
    report_column: o.ReportColumn = None,
    group_column: o.GroupColumn = None,
    bag_column: o.BagColumn = None,
    mpp: o.Mpp = None,
    mask_values: o.MaskValue = None,
    mapping: o.Map = None,
    where: o.Where = None,
    vocabulary: o.Vocabulary = None,
    skip_unreadable: o.Skip = False,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Test methods on images that they were not fitted on, and write a report."""
    run = cutis.evaluate(**o.api_arguments(locals()))
    show(run.summary)
    for found in run.evaluation.evidence:
        log.info("%s, evidence for %s: pixel AUC %.3f", found.method, found.label, found.pixel_auc)
    log.info("Report: %s", out / "report.html")


def recalibrate(
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.cutis", help="The model file to write.")],
    model: o.ModelOrStarter = None,
    sensitivity: o.Sensitivity = None,
    encoder: o.Weights = None,
    images: o.Images = None,
    image_column: o.ImageColumn = None,
    label_column: o.LabelColumn = None,
    group_column: o.GroupColumn = None,
    mapping: o.Map = None,
    where: o.Where = None,
    skip_unreadable: o.Skip = False,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Refit a screening model's probabilities and thresholds on a clinic's labelled cases."""
    arguments = o.api_arguments(locals())
    from cutis.model.trained import check_model_destination
    from cutis.storage.atomic import check_not_input

    del arguments["out"], arguments["force"]
    check_not_input(out, [model])
    check_model_destination(out, force)
    cutis.recalibrate(**arguments).save(out, force)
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
