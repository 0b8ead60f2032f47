"""report.html: one self-contained file with no photo, path, id or report text."""

from collections import Counter

from cutis.data.dataset import SCREENING
from cutis.evaluation.results import Evaluation, Result, Subgroup
from cutis.report import summary
from cutis.report.curves import LOSS_NAMES, Curve, Plot, label_plots, learning_plots
from cutis.report.figures import COLOURS
from cutis.report.pages import render


def report_page(evaluation: Evaluation, versions: dict[str, str]) -> str:
    dataset = evaluation.dataset
    curve = len(evaluation.trials) > 1 and "train_fraction" in evaluation.trials[0].columns
    detailed = [trial.name for trial in evaluation.trials[-1 if curve else 0 :]]
    results = [result for result in evaluation.results if result.trial in detailed]
    return render(
        f"{dataset.job}.html",
        dataset=dataset,
        evaluation=evaluation,
        results=results,
        has_trials=len(detailed) > 1,
        differences=[d for d in evaluation.differences if d.trial in detailed],
        findings=summary.findings(evaluation),
        cautions=summary.cautions(evaluation),
        subgroups=_by_column(results),
        plots={
            title: plots
            for trial in detailed
            for title, plots in _plots(evaluation, trial)
            if plots
        },
        learning_plots=learning_plots(evaluation),
        fit_notes=_fit_notes(evaluation),
        loss_names=LOSS_NAMES,
        versions=versions,
    )


def _by_column(results: list[Result]) -> dict[str, list[tuple[Result, Subgroup]]]:
    columns: dict[str, list[tuple[Result, Subgroup]]] = {}
    for result in results:
        for subgroup in result.subgroups:
            columns.setdefault(subgroup.column, []).append((result, subgroup))
    return columns


def _plots(evaluation: Evaluation, trial: str) -> list[tuple[str, list[Plot]]]:
    """Screening overlays the methods for each label; annotation, the terms for each method."""
    dataset, y = evaluation.dataset, evaluation.dataset.y
    answers = [p for p in evaluation.predictions if p.trial == trial]
    prefix = f"{trial}: " if trial else ""
    if dataset.job == SCREENING:
        return [
            (prefix + label, label_plots([Curve.of(p.method, y, p, k) for p in answers]))
            for k, label in enumerate(dataset.labels)
        ]
    common = sorted((-dataset.truth.sum()).to_numpy().argsort(kind="stable")[: len(COLOURS)])
    suffix = ", commonest terms" if len(common) < len(dataset.labels) else ""
    return [
        (
            prefix + p.method + suffix,
            label_plots([Curve.of(dataset.labels[k], y, p, k) for k in common]),
        )
        for p in answers
    ]


def _fit_notes(evaluation: Evaluation) -> dict[str, list[str]]:
    """An ensemble's notes are summed up in the summary instead."""
    notes = {}
    for method in evaluation.methods:
        fits = [fit for fit in evaluation.fits if fit.method == method and not fit.facts]
        counts = Counter(note for fit in fits for note in set(fit.notes))
        notes[method] = [f"In {n} of {len(fits)} fits: {note}" for note, n in counts.most_common()]
    return notes
