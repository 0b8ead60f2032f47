"""Screening's own parts of a run's report. `pages.JobParts` says what each function gives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, zip_longest
from math import isnan

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.labels.policies import refers_on
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.results import Referral, Result
from cutis.progress import counted, decimal
from cutis.report.explain.evidence import Example
from cutis.report.pages import number, render
from cutis.report.run import differential
from cutis.report.run.curves import Curve, Plot, label_plots, learning_plot
from cutis.report.run.paper_table import BRACKETS, PaperTable
from cutis.report.run.summary import opening
from cutis.report.run.tiles import SHOWN, Tile, tile_of

LABELS_SHOWN = 3


def findings(evaluation: Evaluation) -> list[str]:
    """Write a paragraph on each trial's best method."""
    whole, evaluation = evaluation, evaluation.for_referral
    paragraphs = differential.findings(whole) if whole.referable else []
    for trial in evaluation.main_trials:
        results = [result for result in evaluation.results if result.trial == trial]
        label = evaluation.dataset.labels[0]
        best = max(results, key=lambda result: np.nan_to_num(result.labels[label].auc.value))
        start = differential.referral_opening(whole, best) if whole.referable else ""
        said = start or opening(evaluation, best), _finding(best, evaluation.dataset.unit)
        paragraphs.append(" ".join(said) + _rivals(evaluation, best, results, label))
    return paragraphs


def _finding(result: Result, unit: str) -> str:
    assert result.referral
    label, scores = next(iter(result.labels.items()))
    said = []
    if isnan(scores.auc.value):
        said.append(f"Its AUC for {label} is not estimable.")
    else:
        said.append(
            f"Shown one {label} {unit} and one other, it ranks them correctly "
            f"{scores.auc.value:.0%} of the time: AUC {number(scores.auc)}, where chance is 0.5."
        )
    sources = [s for s in result.subgroups if s.column == "source"]
    if len(sources) > 1:
        each = (f"{s.value}, {number(s.labels[label].auc.value)}" for s in sources)
        said.append(f"Within each source: {'; '.join(each)}.")
    referred, routine = result.referral.referred[label], result.referral.routine
    if not isnan(referred.value):
        said.append(
            f"It referred {number(referred, '.0%')} of the {scores.positives:,} {label} {unit}s."
        )
    if not isnan(routine.value):
        negative = "the others" if len(result.labels) == 1 else "those negative for every label"
        said.append(f"Of {negative}, it left {number(routine, '.0%')} as routine.")
    if result.referral.negatives:
        said.append(_retakes(result.referral))
    return " ".join(said)


def _retakes(referral: Referral) -> str:
    if not referral.retakes:
        return "It asked for no retake."
    return (
        f"It asked for {counted(referral.retakes, 'retake')}, {referral.cancer_retakes:,} of them "
        "of a cancer. A retake counts as neither referred nor routine, and has no part in the AUC."
    )


def _rivals(evaluation: Evaluation, best: Result, results: list[Result], label: str) -> str:
    clear = {
        frozenset([d.method, d.other])
        for d in evaluation.differences
        if (d.trial, d.label) == (best.trial, label) and d.p_value < 0.05
    }
    rivals = [
        f"“{r.method}”, {number(r.labels[label].auc.value)}, "
        + ("clearly lower" if {best.method, r.method} in clear else "not clearly different")
        for r in results
        if r is not best
    ]
    return f" Beside it, by AUC: {'; '.join(rivals)}." if rivals else ""


def tables(evaluation: Evaluation) -> Iterator[PaperTable]:
    """Tabulate each label's AUC and the results of the decisions."""
    rows = [
        {"Label": label, "Set": result.trial, "Method": result.method}
        | {"Pooled AUC": number(scores.auc)}
        | {"Sensitivity": number(scores.sensitivity, ".1%")}
        | {"Specificity": number(scores.specificity, ".1%")}
        | {"Retakes": f"{retakes:,}" if retakes else ""}
        for result in evaluation.main_results
        for retakes in [result.referral and result.referral.retakes]
        for label, scores in result.labels.items()
    ]
    yield PaperTable.of(f"Pooled AUC, and results of the decisions. {BRACKETS}", rows)
    parts = [
        {"Label": own.label, "Set": own.trial, "Method": own.method, "Answered from": own.part}
        | {"Pooled AUC": number(own.auc), "Gain of the whole record": number(own.gain, "+.3f")}
        | {"Sensitivity": number(own.sensitivity, ".1%")}
        | {"Specificity": number(own.specificity, ".1%")}
        for own in evaluation.contributions
        if own.trial in evaluation.main_trials
    ]
    if parts:
        yield PaperTable.of(f"Each part of a lesion's record, alone. {BRACKETS}", parts)


def plots(evaluation: Evaluation) -> Iterator[tuple[str, list[Plot]]]:
    """Overlay the methods' curves for each label."""
    y, results = evaluation.dataset.y, evaluation.results
    for k, label in enumerate(evaluation.dataset.labels):
        panels = {
            trial: label_plots(
                [Curve.of(p.method, y, p, k) for p in evaluation.predictions if p.trial == trial]
            )
            for trial in evaluation.main_trials
            if any(r.labels[label].auc.value >= 0 for r in results if r.trial == trial)
        }
        yield label, _side_by_side(panels)


def _side_by_side(panels: dict[str, list[Plot]]) -> list[Plot]:
    """Order plots by kind and then by subset, as in Fornaciali et al.'s Figure 4."""
    named = (
        [
            replace(plot, caption=f"{name}: {plot.caption}") if len(panels) > 1 else plot
            for plot in plots
        ]
        for name, plots in panels.items()
    )
    return [plot for kind in zip_longest(*named) for plot in kind if plot]


def learning_plots(evaluation: Evaluation) -> Iterator[Plot]:
    """Plot each label's AUC."""
    for label in evaluation.dataset.labels:
        aucs = [result.labels[label].auc for result in evaluation.results]
        yield learning_plot(evaluation, "AUC", aucs, f"AUC: {label}")


def cases_page(evaluation: Evaluation, examples: Sequence[Example]) -> str:
    """Show the wrong decisions, and a random sample of photos."""
    evaluation = evaluation.for_referral
    dataset, answers = evaluation.dataset, evaluation.last_predictions
    galleries = {t: tiles for p in answers for t, tiles in _lesion_galleries(dataset, p).items()}
    return render(
        "cases.html",
        dataset=dataset,
        galleries=galleries | _typical(dataset),
        samples=[],
        anatomy=[],
    )


def _lesion_galleries(dataset: Dataset, predictions: Predictions) -> dict[str, list[Tile]]:
    """Pick the worst wrong decisions and the retakes or, with no decisions, the extreme scores."""
    referring = refers_on(dataset.labels, dataset.policy)
    y, p = dataset.y[predictions.rows][:, referring], predictions.probabilities[:, referring]
    labels = list(compress(dataset.labels, referring))
    positive, negative = (y == 1).any(axis=1), (y == 0).all(axis=1)
    urgency, decisions = p.sum(axis=1), predictions.decisions

    def tile(k: int) -> Tile:
        row = predictions.rows[k]
        scored = zip(labels[:LABELS_SHOWN], p[k], strict=False)
        caption = [dataset.cases["written"][row]]
        caption += [f"p({label}) {decimal(value)}" for label, value in scored if value == value]
        return tile_of(
            dataset, row, " · ".join(filter(None, [*caption, *predictions.notes[k : k + 1]]))
        )

    def gallery(chosen: np.ndarray, rank: np.ndarray) -> list[Tile]:
        order = np.argsort(rank, kind="stable")
        return list(map(tile, order[chosen[order]][:SHOWN]))

    if decisions is None:
        galleries = {
            "positives with the lowest scores": gallery(positive, urgency),
            "negatives with the highest scores": gallery(negative, -urgency),
        }
    else:
        galleries = {
            "positive, but routine": gallery(positive & (decisions == ROUTINE), urgency),
            "negative, but referred": gallery(negative & (decisions == REFER), -urgency),
            "retakes, positives first": gallery(decisions == RETAKE, ~positive),
        }
    return {f"{predictions.method}: {title}": tiles for title, tiles in galleries.items()}


def _typical(dataset: Dataset) -> dict[str, list[Tile]]:
    label, truth = dataset.labels[0], dataset.truth.iloc[:, 0]

    def tiles(rows: pd.Series) -> list[Tile]:
        chosen = rows.sample(min(len(rows), SHOWN // 2), random_state=0).index
        return [tile_of(dataset, row, dataset.cases["written"][row]) for row in chosen]

    return {
        f"A random sample: {label}": tiles(truth[truth == 1]),
        f"A random sample: not {label}": tiles(truth[truth == 0]),
    }
