"""The report's part on one distribution over diagnoses, for either job."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from math import isnan

from cutis.data.labels.policies import refers_on
from cutis.evaluation.differential import TOP, DifferentialResult
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.intervals import Estimate
from cutis.evaluation.metrics import likeliest_marks
from cutis.evaluation.results import Result
from cutis.progress import counted
from cutis.report.pages import number
from cutis.report.run.curves import Curve, Plot, label_plots, learning_plot
from cutis.report.run.paper_table import BRACKETS, PaperTable
from cutis.report.run.summary import opening

CURVES_IN_A_PLOT = 4


def findings(evaluation: Evaluation) -> list[str]:
    """Write a paragraph on each trial's method of the highest balanced accuracy."""
    paragraphs = []
    for trial in evaluation.main_trials:
        results = [result for result in evaluation.results if result.trial == trial]
        best = max(results, key=_merit)
        paragraphs.append(f"{opening(evaluation, best)} {finding(best)}")
    return paragraphs


def _merit(result: Result) -> float:
    figures = _figures(result)
    values = figures.balanced_accuracy_equal_priors.value, figures.balanced_accuracy.value
    return next((value for value in values if not isnan(value)), 0)


def _figures(result: Result) -> DifferentialResult:
    assert result.differential
    return result.differential


def finding(result: Result) -> str:
    """Say how often the likeliest diagnosis was right."""
    figures = _figures(result)
    if isnan(figures.balanced_accuracy.value):
        return "Too few cases have an exact diagnosis to score its differential."
    said = f"Its likeliest diagnosis was right in {number(figures.accuracy, '.0%')}"
    if len(figures.classes) > TOP:
        said += f", and one of its first three in {number(figures.top3_accuracy, '.0%')}"
    said += f". Balanced accuracy was {number(figures.balanced_accuracy)}"
    if not isnan(figures.balanced_accuracy_equal_priors.value):
        said += f", or {number(figures.balanced_accuracy_equal_priors)} at equal priors"
    present = sum(scores.positives > 0 for scores in result.labels.values())
    said += f"; chance is {1 / present:.2f}."
    if figures.outside:
        said += f" That leaves out {counted(figures.outside, 'case')} of diagnoses that it lacks."
    return said


def referral_opening(evaluation: Evaluation, result: Result) -> str:
    """Say what the label `referable` is made of."""
    dataset = evaluation.dataset
    classes = "; ".join(compress(dataset.labels, refers_on(dataset.labels, dataset.policy)))
    where = f"{result.trial}. " if result.trial else ""
    who = f" of “{result.method}”" if len(evaluation.methods) > 1 else ""
    return f"{where}For referral, the probabilities{who} are summed over: {classes or 'nothing'}."


def tables(evaluation: Evaluation) -> Iterator[PaperTable]:
    """Tabulate the figures over all diagnoses, those of each, and each confusion matrix."""
    yield overall_table(evaluation)
    if evaluation.differential_differences:
        yield differences_table(evaluation)
    yield class_table(evaluation)
    yield from map(confusion_table, evaluation.main_results)


def overall_table(evaluation: Evaluation) -> PaperTable:
    rows = [
        {"Set": result.trial, "Method": result.method, "Per": unit} | _overall(figures)
        for result in evaluation.main_results
        for unit, figures in (
            (evaluation.dataset.unit, result.differential),
            ("lesion", result.differential_per_lesion),
        )
        if figures
    ]
    return PaperTable.of(f"The differential, over all diagnoses. {BRACKETS}", rows)


def ranking_table(evaluation: Evaluation) -> PaperTable:
    """Tabulate how well methods of terms rank the diagnoses, by each route."""
    rows = [
        {"Set": ranking.trial, "Method": ranking.method, "Ranked": ranking.route}
        | _overall(ranking.differential)
        | {"No answer": f"{sum(ranking.differential.unanswered):,}"}
        for ranking in evaluation.rankings
        if ranking.trial in evaluation.main_trials
    ]
    return PaperTable.of(f"The ranking of diagnoses. {BRACKETS}", rows)


def _overall(figures: DifferentialResult) -> dict[str, str]:
    estimates = {
        "Balanced accuracy": figures.balanced_accuracy,
        "At equal priors": figures.balanced_accuracy_equal_priors,
        "Macro F1": figures.macro_f1,
        "Accuracy": figures.accuracy,
        **({"Top-3 accuracy": figures.top3_accuracy} if len(figures.classes) > TOP else {}),
        "Log loss": figures.log_loss,
    }
    return {name: _number_or_blank(one) for name, one in estimates.items()}


def _number_or_blank(estimate: Estimate, form: str = "") -> str:
    """Write a figure, or nothing, so that a table drops a column that is never estimable."""
    return "" if isnan(estimate.value) else number(estimate, form)


def differences_table(evaluation: Evaluation) -> PaperTable:
    rows = [
        {"Set": d.trial, "Comparison": f"{d.method} − {d.other}"}
        | {"Balanced accuracy": number(d.balanced_accuracy, "+.3f")}
        | {"At equal priors": _number_or_blank(d.balanced_accuracy_equal_priors, "+.3f")}
        for d in evaluation.differential_differences
        if d.trial in evaluation.main_trials
    ]
    return PaperTable.of(f"Paired differences in balanced accuracy. {BRACKETS}", rows)


def class_table(evaluation: Evaluation) -> PaperTable:
    def row(result: Result, k: int, name: str) -> dict[str, str]:
        figures, scores = _figures(result), result.labels[name]
        referral = result.referral
        decided = referral and referral.negatives
        has_priors = not isnan(figures.balanced_accuracy_equal_priors.value)
        return {
            "Set": result.trial,
            "Method": result.method if len(evaluation.methods) > 1 else "",
            "Diagnosis": name,
            "Cases": f"{scores.positives:,}",
            "AUC": number(scores.auc),
            "Recall": number(figures.recall[k], ".0%"),
            "At equal priors": number(figures.recall_equal_priors[k], ".0%") if has_priors else "",
            "Precision": number(figures.precision[k], ".0%"),
            "Referred": number(referral.referred[name], ".0%") if referral and decided else "",
        }

    rows = [
        row(result, k, name)
        for result in evaluation.main_results
        for k, name in enumerate(result.labels)
        if result.labels[name].positives
    ]
    return PaperTable.of(f"Each diagnosis against the rest. {BRACKETS}", rows)


def confusion_table(result: Result) -> PaperTable:
    figures = _figures(result)
    rows = [
        {"True diagnosis": name}
        | {likeliest: f"{count:,}" for likeliest, count in zip(figures.classes, row, strict=True)}
        | {"No answer": f"{unanswered:,}" if any(figures.unanswered) else ""}
        for name, row, unanswered in zip(
            figures.classes, figures.confusion, figures.unanswered, strict=True
        )
    ]
    where = f" on {result.trial}" if result.trial else ""
    return PaperTable.of(
        f"Confusion matrix of “{result.method}”{where}, with a column per likeliest diagnosis.",
        rows,
    )


def plots(evaluation: Evaluation) -> Iterator[tuple[str, list[Plot]]]:
    """Overlay the curves of a few diagnoses at a time, for each method."""
    dataset = evaluation.dataset
    for own in (one for one in evaluation.predictions if one.trial in evaluation.main_trials):
        own = replace(own, called=likeliest_marks(own.probabilities))
        curves = [Curve.of(name, dataset.y, own, k) for k, name in enumerate(dataset.labels)]
        curves = [curve for curve in curves if curve.has_both_classes]
        parts = [curves[k : k + CURVES_IN_A_PLOT] for k in range(0, len(curves), CURVES_IN_A_PLOT)]
        drawn = [plot for part in parts for plot in label_plots(part, with_precision=False)]
        yield f"{own.method} {own.trial}".strip() + ", by diagnosis", drawn


def learning_plots(evaluation: Evaluation) -> Iterator[Plot]:
    """Plot the balanced accuracy."""
    figures = [_figures(result).balanced_accuracy_equal_priors for result in evaluation.results]
    yield learning_plot(evaluation, "Balanced accuracy", figures, "At equal priors")
