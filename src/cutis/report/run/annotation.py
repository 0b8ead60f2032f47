"""Annotation's own parts of a run's report. `pages.JobParts` says what each function gives."""

from collections.abc import Iterator, Sequence
from math import isnan

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.evaluation import Evaluation, Fit
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.results import Result
from cutis.learn.sparse_miml.learner import NIL_GAIN
from cutis.progress import decimal
from cutis.report.explain.evidence import Example
from cutis.report.figures import COLOURS
from cutis.report.pages import LOSS_NAMES, number, render
from cutis.report.run import differential
from cutis.report.run.biopsy_cases import anatomy, samples
from cutis.report.run.curves import Curve, Plot, against_fractions, label_plots, learning_plot
from cutis.report.run.paper_table import BRACKETS, PaperTable, naming
from cutis.report.run.summary import opening
from cutis.report.run.tiles import SHOWN, Tile, tile_of

PAPER_TERMS = (
    "retraction space",
    "basal cell liquefaction degeneration",
    "hyperpigmentation of basal cell layer",
)
"""T1, T6 and T9, whose accuracy Zhang et al. plot against the training size."""


def findings(evaluation: Evaluation) -> list[str]:
    """Write a paragraph on each method."""
    if evaluation.dataset.exclusive:
        return differential.findings(evaluation)
    return [_finding(evaluation, result) for result in evaluation.main_results]


def _finding(evaluation: Evaluation, result: Result) -> str:
    labels = [s for s in result.labels.values() if not isnan(s.accuracy.value)]
    text = (
        f"{opening(evaluation, result)} "
        f"Its AUC averaged over terms is {number(result.macro_auc)}, where chance is 0.5."
    )
    fits = [f for f in evaluation.fits if (f.method, f.trial) == (result.method, result.trial)]
    if not labels:
        return text
    accuracy = np.mean([scores.accuracy.value for scores in labels])
    baseline = np.mean([scores.always_absent_accuracy for scores in labels])
    better = sum(scores.accuracy.value > scores.majority_accuracy for scores in labels)
    return (
        f"{text} It decides {accuracy:.1%} of terms correctly, against {baseline:.1%} for always "
        f"answering “absent”, and beats the commoner answer on {better} of {len(labels)} terms."
    ) + _ensemble(fits)


def _ensemble(fits: list[Fit]) -> str:
    facts = [fit.facts for fit in fits if "survivors" in fit.facts]
    if not facts:
        return ""
    survivors, learners, gain = (
        np.mean([fold[name] for fold in facts])
        for name in ("survivors", "learners", "ensemble_gain")
    )
    verdict = "" if gain >= NIL_GAIN else ", so the gain is nil"
    return (
        f" On average {survivors:.0f} of its {learners:.0f} learners survive. Inside the training "
        f"folds the ensemble changes macro AUC by {number(float(gain), '+.4f')} over one "
        f"learner{verdict}."
    )


def tables(evaluation: Evaluation) -> Iterator[PaperTable]:
    """Tabulate the losses, and each term's results."""
    results = evaluation.main_results
    losses = [
        {"Set": result.trial, "Method": result.method}
        | {LOSS_NAMES[name]: number(loss) for name, loss in result.losses.items()}
        for result in evaluation.results
    ]
    yield PaperTable.of(f"Losses over all terms. {BRACKETS}", losses)
    rows = [
        {"Term": term, "Present": str(s.positives)}
        | {"Always absent": number(s.always_absent_accuracy, ".1%")}
        | {
            r.method: f"{number(own.accuracy.value, '.1%')} / {number(own.auc.value)} / "
            f"{number(own.f1.value)}"
            for r in results
            for own in [r.labels[term]]
        }
        for term, s in results[0].labels.items()
    ]
    yield PaperTable.of(
        "Accuracy / AUC / F1 per term, beside the accuracy of always answering absent.", rows
    )
    if evaluation.rankings:
        yield differential.ranking_table(evaluation)
    rates = [
        naming(evaluation, result)
        | {"Term": term, "Pooled AUC": number(scores.auc)}
        | {"Sensitivity": number(scores.sensitivity, ".1%")}
        | {"Specificity": number(scores.specificity, ".1%")}
        for result in results
        for term, scores in result.labels.items()
    ]
    yield PaperTable.of(f"AUC, sensitivity and specificity per term. {BRACKETS}", rates)


def plots(evaluation: Evaluation) -> Iterator[tuple[str, list[Plot]]]:
    """Overlay the commonest terms' curves for each method."""
    labels, y = evaluation.dataset.labels, evaluation.dataset.y
    scores = list(evaluation.main_results[0].labels.values())
    estimable = [k for k, term in enumerate(scores) if term.auc.value >= 0]
    common = sorted(sorted(estimable, key=lambda k: -scores[k].positives)[: len(COLOURS)])
    suffix = ", commonest terms" if len(common) < len(estimable) else ""
    for p in evaluation.predictions:
        if p.trial in evaluation.main_trials:
            yield p.method + suffix, label_plots([Curve.of(labels[k], y, p, k) for k in common])


def learning_plots(evaluation: Evaluation) -> Iterator[Plot]:
    """Plot the average AUC, the losses, the learners that survive, and some terms' accuracy."""
    results = evaluation.results
    yield learning_plot(
        evaluation, "AUC", [r.macro_auc for r in results], "AUC, averaged over terms"
    )
    for loss in results[0].losses:
        yield learning_plot(evaluation, LOSS_NAMES[loss], [r.losses[loss] for r in results])
    survivors: dict[str, list[float]] = {}
    for fit in evaluation.fits:
        if "survivors" in fit.facts:
            survivors.setdefault(fit.method, []).append(fit.facts["survivors"])
    if survivors:
        yield against_fractions(
            evaluation, survivors, "Surviving learners", "Learners that survive"
        )
    for term in _plotted_terms(evaluation):
        accuracies = [result.labels[term].accuracy for result in results]
        yield learning_plot(evaluation, "Accuracy", accuracies, f"Accuracy: {term}")


def _plotted_terms(evaluation: Evaluation) -> list[str]:
    """Choose three terms: the paper's where the data shows them, then the commonest."""
    counts = evaluation.dataset.truth.sum().sort_values(ascending=False, kind="stable")
    return sorted(counts[counts > 0].index, key=lambda term: term not in PAPER_TERMS)[:3]


def cases_page(evaluation: Evaluation, examples: Sequence[Example]) -> str:
    """Show the evidence on some test images, and the worst errors."""
    dataset, answers = evaluation.dataset, evaluation.last_predictions
    galleries = dict(_worst_terms(dataset, p) for p in answers)
    drawn = {"samples": samples(dataset, examples), "anatomy": anatomy(dataset, examples)}
    return render("cases.html", dataset=dataset, galleries=galleries, **drawn)


def _worst_terms(dataset: Dataset, predictions: Predictions) -> tuple[str, list[Tile]]:
    """Make a gallery, with its title, of each image's wrong call furthest from the truth."""
    y, p, called = dataset.y[predictions.rows], predictions.probabilities, predictions.called
    has_calls = not np.isnan(called).all()
    listed = ~np.isnan(y + p) & (called != y)
    error = np.where(listed, np.abs(y - p), -1)
    order = np.argsort(-error.max(axis=1), kind="stable")
    tiles = []
    for k in order[listed.any(axis=1)[order]][:SHOWN]:
        term = error[k].argmax()
        truth = "present" if y[k, term] == 1 else "absent"
        call = (", but called" if called[k, term] else ", but not called") if has_calls else ""
        caption = f"{dataset.labels[term]}: {truth}{call}; p {decimal(p[k, term])}"
        tiles.append(tile_of(dataset, predictions.rows[k], caption))
    title = "the worst errors" if has_calls else "the scores furthest from the truth"
    return f"{predictions.method}: {title}", tiles
