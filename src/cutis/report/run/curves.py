"""The plots of a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutis.evaluation import metrics
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.intervals import Estimate
from cutis.evaluation.predictions import Predictions
from cutis.report.figures import COLOURS, GREY, new_axes, vector_files
from cutis.report.pictures import data_uri

MOST_POINTS = 300
RARE = 0.05
"""Below this prevalence, the curves of precision and of calibration hug the lower left."""


@dataclass(frozen=True)
class Plot:
    caption: str
    uri: str
    name: str = ""
    """What kind of plot it is, for the names of its files."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """As SVG and PDF, by suffix."""

    @classmethod
    def of(cls, figure: Figure, caption: str, name: str) -> "Plot":
        files = vector_files(figure)
        return cls(caption, data_uri("image/svg+xml", files["svg"]), name, files)


@dataclass(frozen=True, eq=False)
class Curve:
    """One label under one method, on the rows where it is known."""

    name: str
    truth: np.ndarray
    p: np.ndarray
    called: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, name: str, y: np.ndarray, predictions: Predictions, label: int) -> "Curve":
        truth = y[predictions.rows, label]
        known = ~np.isnan(truth + predictions.probabilities[:, label])
        p, called = predictions.probabilities[known, label], predictions.called[known, label]
        return cls(name, truth[known], p, called, predictions.folds[known])

    @property
    def has_both_classes(self) -> bool:
        return 0 < self.truth.sum() < len(self.truth)


def label_plots(curves: Sequence[Curve], with_precision: bool = True) -> list[Plot]:
    """Plot ROC, precision and recall, and calibration."""
    curves = [curve for curve in curves if curve.has_both_classes]
    calibrated = all(metrics.are_probabilities(curve.p) for curve in curves)
    kinds = [_roc, *[_precision_recall] * with_precision, *[_calibration] * calibrated]
    return [draw(curves) for draw in kinds] if curves else []


def _roc(curves: Sequence[Curve]) -> Plot:
    axes = _unit_axes("1 − specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    for curve, colour in zip(curves, cycle(COLOURS)):
        folds = [curve.folds == k for k in np.unique(curve.folds)]
        per_fold = np.array([metrics.roc_curve(curve.truth[f], curve.p[f]) for f in folds])
        if np.isnan(per_fold).all():  # No fold has both classes, as when each is one patient.
            per_fold = metrics.roc_curve(curve.truth, curve.p)[None]
        mean = metrics.mean_of_known(per_fold)
        axes.plot([0, *metrics.RATES], [0, *mean], color=colour, label=curve.name)
        point = [curve.called[curve.truth == value].mean() for value in (0, 1)]
        axes.plot(*point, "o", color=colour, markeredgecolor="white", markersize=7)
    kind = "ROC, averaged over folds" if len(per_fold) > 1 else "ROC"
    return with_legend(axes, f"{kind}. The dot marks the calls made.", "lower right", "roc")


def _precision_recall(curves: Sequence[Curve]) -> Plot:
    axes = _unit_axes("Recall (sensitivity)", "Precision")
    for curve, colour in zip(curves, cycle(COLOURS)):
        recall, precision = metrics.precision_curve(curve.truth, curve.p)
        shown = np.unique(np.linspace(0, len(recall) - 1, MOST_POINTS).astype(int))
        axes.step([0, *recall[shown]], precision[[0, *shown]], color=colour, label=curve.name)
        axes.axhline(curve.truth.mean(), linestyle=":", color=colour, linewidth=0.9)
    corner = "upper right" if curves[0].truth.mean() < RARE else "lower left"
    return with_legend(
        axes, "Precision and recall. The dotted line is the prevalence.", corner, "precision-recall"
    )


def _calibration(curves: Sequence[Curve]) -> Plot:
    axes = _unit_axes("Predicted probability", "Observed share of positives")
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    points = [metrics.reliability_curve(curve.truth, curve.p) for curve in curves]
    for curve, own, colour in zip(curves, points, cycle(COLOURS)):
        axes.plot(*own, "o-", color=colour, markersize=4, label=curve.name)
    if curves[0].truth.mean() < RARE:
        span = 1.1 * max(np.max(own) for own in points) * np.array([-0.02, 1])
        axes.set(xlim=span, ylim=span)
        axes.locator_params(nbins=4)
    return with_legend(
        axes,
        "Calibration, in bins of equal size. The diagonal is ideal.",
        "upper left",
        "calibration",
    )


def learning_plot(
    evaluation: Evaluation, name: str, figures: Sequence[Estimate], caption: str = ""
) -> Plot:
    """Plot one figure of each result against the training fraction, with a line per method."""
    lines: dict[str, list[float]] = {}
    for result, figure in zip(evaluation.results, figures, strict=True):
        lines.setdefault(result.method, []).append(figure.value)
    return against_fractions(evaluation, lines, name, caption or name)


def against_fractions(
    evaluation: Evaluation, lines: Mapping[str, Sequence[float]], name: str, caption: str
) -> Plot:
    fractions = [trial.columns["train_fraction"] for trial in evaluation.trials]
    axes = new_axes("Training fraction", name, (3.9, 3.0))
    for (method, values), colour in zip(lines.items(), cycle(COLOURS)):
        axes.plot(fractions, values, "o-", color=colour, markersize=4, label=method)
    return with_legend(axes, caption, "best", "learning-curve")


def _unit_axes(x_label: str, y_label: str) -> Axes:
    axes = new_axes(x_label, y_label)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def with_legend(axes: Axes, caption: str, corner: str, name: str) -> Plot:
    """Add the legend, and make the plot."""
    legend = axes.legend(loc=corner, fontsize=8.5, edgecolor="none")  # type: ignore[call-overload]
    for text in legend.get_texts():
        text.set_parse_math(False)  # A dollar sign in a term's name is no formula.
    assert isinstance(axes.figure, Figure)
    return Plot.of(axes.figure, caption, name)
