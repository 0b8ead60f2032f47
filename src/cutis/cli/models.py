"""`recalibrate` and `card`."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cutis
from cutis.cli import options as o
from cutis.progress import log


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
    from cutis.files import check_not_input
    from cutis.model.trained import check_model_destination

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
