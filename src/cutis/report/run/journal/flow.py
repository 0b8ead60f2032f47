"""The flow diagram: from the rows that were given, past each exclusion, to those scored."""

from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from cutis.data.decisions import REFER, ROUTINE
from cutis.evaluation.evaluation import TESTED, TRAINED, UNUSED, Evaluation
from cutis.progress import counted
from cutis.report.run.curves import Plot
from cutis.report.run.summary import left_out

WIDTH, BOX, MARGIN, LINE, GAP = 7.0, 3.2, 0.05, 0.16, 0.22
"""In inches."""
LETTERS = 46
LETTERING: dict[str, Any] = {"ha": "center", "va": "center", "size": 9, "parse_math": False}
ARROW: dict[str, Any] = {"markevery": [1], "markersize": 5, "color": "black", "lw": 0.8}
LABELS_COUNTED = 3


class Stage(NamedTuple):
    """A box of the main column, and the box that branches off before it, if any."""

    lines: list[str]
    aside: list[str]


def flow_stages(evaluation: Evaluation) -> list[Stage]:
    """Count the cases at each stage, with those that leave on the way."""
    dataset, uses = evaluation.dataset, evaluation.uses
    images = int(np.maximum(dataset.cases["members"].map(len), 1).sum())
    rows, groups = images + len(dataset.left_out), dataset.count_groups()
    joined = [f"as {counted(len(dataset), dataset.unit)}"] * (dataset.unit != "image")
    included = [f"Included: {counted(images, 'image')}", *joined, f"in {counted(groups, 'group')}"]
    excluded = [f"Excluded: {counted(len(dataset.left_out), 'row')}", *left_out(dataset)]
    stages = [Stage([f"Given: {counted(rows, 'row')}"], []), Stage(included, excluded)]

    untested = [
        line
        for use in (TRAINED, UNUSED)
        if use in uses
        for line in _set(evaluation, use, uses[use])
    ]
    how = TESTED if TESTED in uses else "tested, each by a model that had not trained on it"
    stages.append(Stage(_set(evaluation, how, evaluation.tested), untested))

    results = evaluation.for_referral.main_results
    if len(results) == 1 and (referral := results[0].referral) and referral.negatives:
        (own,) = evaluation.last_predictions
        assert own.decisions is not None
        retakes = [f"Retakes: {referral.retakes:,}", f"of a cancer: {referral.cancer_retakes:,}"]
        said = [f"{name}: {(own.decisions == name).sum():,}" for name in (REFER, ROUTINE)]
        decided = f"Decided: {counted(len(own.rows) - referral.retakes, dataset.unit)}"
        stages.append(Stage([decided, *said], retakes if referral.retakes else []))
    return stages


def _set(evaluation: Evaluation, use: str, rows: np.ndarray) -> list[str]:
    truth = evaluation.for_referral.dataset.truth.iloc[rows]
    counts = [
        f"{label}: {(own == 1).sum():,} with, {(own == 0).sum():,} without"
        for label, own in truth.items()
    ]
    heading = f"{use.capitalize()}: {counted(len(rows), evaluation.dataset.unit)}"
    return [heading, *(counts if len(counts) <= LABELS_COUNTED else [])]


def flow_plot(evaluation: Evaluation) -> Plot:
    """Draw the stages downwards, and what leaves them to the right."""
    boxes, arrows, top = [], [], MARGIN
    middle, right = MARGIN + BOX / 2, WIDTH - MARGIN - BOX
    for k, stage in enumerate(flow_stages(evaluation)):
        start = top
        if stage.aside:
            text, height = _wrapped(stage.aside)
            boxes.append((right, top + GAP / 2, height, text))
            level = top + (GAP + height) / 2
            arrows.append(([middle, right - 0.04], [level, level], ">"))
            top += height
        if k:
            top += GAP
            arrows.append(([middle, middle], [start, top - 0.04], "v"))
        text, height = _wrapped(stage.lines)
        boxes.append((MARGIN, top, height, text))
        top += height

    total = top + MARGIN
    figure = Figure(figsize=(WIDTH, total))
    inches = figure.dpi_scale_trans
    for left, upper, height, text in boxes:
        frame = Rectangle((left, total - upper), BOX, -height, fill=False, lw=0.8, transform=inches)
        figure.add_artist(frame)
        place = left + BOX / 2, total - upper - height / 2
        figure.text(*place, text, transform=inches, **LETTERING)
    for x, y, head in arrows:
        figure.add_artist(Line2D(x, total - np.array(y), marker=head, transform=inches, **ARROW))
    return Plot.of(
        figure, "Flow of cases. A group is the images that an id or a copy ties together.", "flow"
    )


def _wrapped(lines: list[str]) -> tuple[str, float]:
    """Break the lines to a box's width, and give the height that the box needs."""
    text = "\n".join(fill(line, LETTERS) for line in lines)
    return text, LINE * (text.count("\n") + 2)
