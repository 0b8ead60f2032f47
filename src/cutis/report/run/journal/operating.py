"""The tables and plots by which a clinic chooses its operating point."""

from collections.abc import Iterator
from itertools import chain, cycle
from math import isnan

import numpy as np

from cutis.evaluation.clinical.operating_points import (
    LESIONS,
    Answers,
    OperatingPoint,
    TradeOff,
    missed_against_referrals,
)
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.results import Result
from cutis.progress import decimal, percent
from cutis.report.figures import COLOURS, GREY, new_axes
from cutis.report.pages import number
from cutis.report.run.curves import MOST_POINTS, Plot, with_legend
from cutis.report.run.paper_table import BRACKETS, PaperTable, naming

Rivals = list[tuple[Result, TradeOff]]


def operating_tables(evaluation: Evaluation) -> Iterator[PaperTable]:
    """Tabulate cancers missed and referrals, with a table for each label and prevalence."""
    for (label, prevalence), rivals in _rivals(evaluation).items():
        rows = [
            naming(evaluation, result) | _row(point, result.labels[label].threshold)
            for result, trade_off in rivals
            for point in trade_off.points
        ]
        yield PaperTable.of(
            f"Operating points for {label}, per {LESIONS:,} lesions at a prevalence of "
            f"{percent(prevalence)}. {BRACKETS}",
            rows,
        )


def _row(point: OperatingPoint, own_threshold: float) -> dict[str, str]:
    decided = isnan(point.aim)
    threshold = own_threshold if decided else point.threshold
    return {
        "Rule": "as decided" if decided else f"to catch {point.aim:.0%}",
        "Threshold": "–" if isnan(threshold) else decimal(threshold),
        "Sensitivity": number(point.sensitivity, ".1%"),
        "Specificity": number(point.specificity, ".1%"),
        "Missed": number(point.missed, ".1f"),
        "Referrals": number(point.referrals, ".0f"),
        "Retakes": f"{point.retakes:.1f}" if point.retakes else "",
    }


def operating_plots(evaluation: Evaluation) -> dict[str, list[Plot]]:
    """Plot the trade-off and the decision curve at the first prevalence, in rows with titles.

    Several results share a row per label. A single result's labels share one row.
    """
    rivals = _rivals(evaluation)
    first = next((prevalence for _, prevalence in rivals), None)
    rows = {label: own for (label, prevalence), own in rivals.items() if prevalence == first}
    if rows and len(evaluation.main_results) == 1:
        rows = {" and ".join(rows): list(chain(*rows.values()))}
    return {
        title: [_trade_off(evaluation, own), *_decision_curve(evaluation, own)]
        for title, own in rows.items()
    }


def _rivals(evaluation: Evaluation) -> dict[tuple[str, float], Rivals]:
    found: dict[tuple[str, float], Rivals] = {}
    for result in evaluation.main_results:
        for trade_off in result.trade_offs:
            found.setdefault((trade_off.label, trade_off.prevalence), []).append(
                (result, trade_off)
            )
    return found


def _name(evaluation: Evaluation, result: Result, trade_off: TradeOff) -> str:
    return " · ".join(filter(None, naming(evaluation, result).values())) or trade_off.label


def _trade_off(evaluation: Evaluation, rivals: Rivals) -> Plot:
    dataset, prevalence = evaluation.dataset, rivals[0][1].prevalence
    predictions = {(own.trial, own.method): own for own in evaluation.predictions}
    axes = new_axes(f"Referrals per {LESIONS:,} lesions", f"Missed per {LESIONS:,} lesions")
    axes.plot([0, LESIONS], [LESIONS * prevalence, 0], ":", color=GREY, label="chance")
    dot = ""
    for (result, trade_off), colour in zip(rivals, cycle(COLOURS)):
        own = predictions[result.trial, result.method]
        column = dataset.labels.index(trade_off.label)
        answers = Answers.of(
            dataset.y[own.rows, column], own.probabilities[:, column], own.decisions
        )
        referrals, missed = missed_against_referrals(answers, prevalence)
        shown = np.unique(np.linspace(0, len(missed) - 1, MOST_POINTS).astype(int))
        name = _name(evaluation, result, trade_off)
        axes.step(referrals[shown], missed[shown], where="post", color=colour, label=name)
        if isnan((decided := trade_off.points[0]).aim):
            x, y = decided.referrals, decided.missed
            axes.plot(
                [x.low, x.high], [y.value] * 2, [x.value] * 2, [y.low, y.high], color=colour, lw=1
            )
            axes.plot(x.value, y.value, "o", color=colour, markeredgecolor="white", markersize=7)
            dot = " Dot: the actual decisions, with 95% intervals."
    caption = f"Missed against referrals, at a prevalence of {percent(prevalence)}.{dot}"
    return with_legend(axes, caption, "upper right", "trade-off")


def _decision_curve(evaluation: Evaluation, rivals: Rivals) -> Iterator[Plot]:
    prevalence, first = rivals[0][1].prevalence, rivals[0][1].decision_curve
    risks = 100 * np.array(first.risks)
    axes = new_axes("Threshold probability (%)", f"Net benefit per {LESIONS:,} lesions")
    for (result, trade_off), colour in zip(rivals, cycle(COLOURS)):
        curve, name = trade_off.decision_curve, _name(evaluation, result, trade_off)
        # Only one of each pair is in the legend, which would otherwise hide the curves.
        for style, benefits in (("-", curve.by_probability), ("--", curve.as_decided)):
            if not isnan(benefits[0]):
                axes.plot(risks, LESIONS * np.array(benefits), style, color=colour, label=name)
                name = ""
    if not axes.lines:
        return
    axes.plot(risks, LESIONS * np.array(first.refer_all), color=GREY, lw=1, label="refer all")
    axes.axhline(0, linestyle=":", color="black", linewidth=1, label="refer none")
    axes.set(xlim=(0, risks[-1]), ylim=LESIONS * prevalence * np.array([-0.2, 1.1]))
    caption = (
        f"Decision curve, at a prevalence of {percent(prevalence)}. Dashed: the actual decisions. "
        "Solid: referring from each probability, with the odds moved to that prevalence."
    )
    yield with_legend(axes, caption, "upper right", "decision-curve")
