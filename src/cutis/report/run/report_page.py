"""report.html: one self-contained file with no photo, path, id or report text."""

from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from cutis.data.dataset import Dataset
from cutis.data.tables.free_text import remarks_in_target
from cutis.evaluation.results import Evaluation
from cutis.report.figures import COLOURS
from cutis.report.pages import LOSS_NAMES, render
from cutis.report.run import summary
from cutis.report.run.curves import Curve, Plot, label_plots, learning_plots
from cutis.report.run.paper import auc_tables, methods_paragraph
from cutis.report.run.summary import checks


def report_page(evaluation: Evaluation, record: dict[str, Any]) -> str:
    trials, results = evaluation.main_trials, evaluation.main_results
    return render(
        f"{evaluation.dataset.job}.html",
        dataset=_shareable(evaluation.dataset),
        evaluation=evaluation,
        run={name: record[name] for name in ("id", "created", "supersedes", "versions")},
        results=results,
        has_trials=len(trials) > 1,
        folded=len(evaluation.trials[0].folds) > 1,
        differences=[d for d in evaluation.differences if d.trial in trials],
        checks=checks(evaluation),
        findings=summary.findings(evaluation),
        cautions=summary.cautions(evaluation),
        subgroups=evaluation.subgroups_by_column,
        auc_tables=auc_tables(evaluation) if len(evaluation.results) > 1 else [],
        plots={title: plots for title, plots in _plots(evaluation) if plots},
        learning_plots=learning_plots(evaluation),
        fit_notes=_fit_notes(evaluation),
        loss_names=LOSS_NAMES,
        paragraph=methods_paragraph(evaluation, record["versions"]),
    )


def _shareable(dataset: Dataset) -> Dataset:
    """The page names the label policy, which may quote the table."""
    private = remarks_in_target(dataset)
    return replace(dataset, policy="chosen diagnoses, listed in run.json") if private else dataset


def _plots(evaluation: Evaluation) -> list[tuple[str, list[Plot]]]:
    """Screening overlays the methods for each label; annotation, the terms for each method."""
    dataset, y = evaluation.dataset, evaluation.dataset.y
    answers = [p for p in evaluation.predictions if p.trial in evaluation.main_trials]
    if not dataset.job.averages_labels:
        rows = []
        for k, label in enumerate(dataset.labels):
            panels = {
                trial: label_plots(
                    [Curve.of(p.method, y, p, k) for p in answers if p.trial == trial]
                )
                for trial in evaluation.main_trials
                if any(
                    r.labels[label].auc.value >= 0 for r in evaluation.results if r.trial == trial
                )
            }
            rows.append((label, _side_by_side(panels)))
        return rows
    scores = list(evaluation.main_results[0].labels.values())
    estimable = [k for k, term in enumerate(scores) if term.auc.value >= 0]
    common = sorted(sorted(estimable, key=lambda k: -scores[k].positives)[: len(COLOURS)])
    suffix = ", commonest terms" if len(common) < len(estimable) else ""
    return [
        (p.method + suffix, label_plots([Curve.of(dataset.labels[k], y, p, k) for k in common]))
        for p in answers
    ]


def _side_by_side(panels: dict[str, list[Plot]]) -> list[Plot]:
    """Each kind of plot for all the subsets in turn, as in Fornaciali et al.'s Figure 4."""
    named = (
        [
            replace(plot, caption=f"{name}: {plot.caption}") if len(panels) > 1 else plot
            for plot in plots
        ]
        for name, plots in panels.items()
    )
    return [plot for kind in zip_longest(*named) for plot in kind if plot]


def _fit_notes(evaluation: Evaluation) -> dict[str, list[str]]:
    """An ensemble's notes are summed up in the summary instead."""
    notes = {}
    for method in evaluation.methods:
        fits = [fit for fit in evaluation.fits if fit.method == method and not fit.facts]
        counts = Counter(note for fit in fits for note in set(fit.notes))
        notes[method] = [f"In {n} of {len(fits)} fits: {note}" for note, n in counts.most_common()]
    return notes
