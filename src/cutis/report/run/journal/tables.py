"""The tables of calibration, of predictive values, and of the gaps between subgroups."""

from collections.abc import Iterator

from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.intervals import Estimate
from cutis.evaluation.results import Result, Subgroup
from cutis.progress import percent
from cutis.report.pages import number
from cutis.report.run.paper import BRACKETS, PaperTable, naming, subgroup_rates


def calibration_table(evaluation: Evaluation) -> PaperTable:
    rows = [
        naming(evaluation, result)
        | {"Label": label, "Partial AUC": number(scores.partial_auc)}
        | {"Calibration slope": number(scores.calibration_slope, ".2f")}
        | {"Calibration intercept": number(scores.calibration_intercept, "+.2f")}
        | {"Brier score": number(scores.brier)}
        for result in evaluation.main_results
        for label, scores in result.labels.items()
        if evaluation.dataset.job.decides
    ]
    caption = f"Partial AUC above 80% sensitivity (at most 0.2), and calibration. {BRACKETS}"
    return PaperTable.of(caption, rows)


def predictive_table(evaluation: Evaluation) -> PaperTable:
    rows = [
        naming(evaluation, result)
        | {"Label": label, "Prevalence": percent(values.prevalence)}
        | {"Positive predictive value": number(values.ppv, ".1%")}
        | {"Negative predictive value": number(values.npv, ".2%")}
        for result in evaluation.main_results
        for label, scores in result.labels.items()
        for values in scores.predictive_values
    ]
    return PaperTable.of(f"Predictive values of the decisions. {BRACKETS}", rows)


def subgroup_tables(evaluation: Evaluation, column: str) -> Iterator[PaperTable]:
    """Tabulate a column's gaps, after the rates for which its table of AUCs has no room."""
    if len(evaluation.methods) > 1:
        rows = [
            _naming(evaluation, result, subgroup, label) | subgroup_rates(subgroup, label)
            for label in evaluation.compared_labels
            for result, subgroup in evaluation.subgroups_by_column[column]
        ]
        yield PaperTable.of(f"Sensitivity and specificity, by {column}. {BRACKETS}", rows)
    yield gap_table(evaluation, column)


def gap_table(evaluation: Evaluation, column: str) -> PaperTable:
    rows = [
        _naming(evaluation, result, subgroup, label)
        | {"Minus": subgroup.reference, "Pooled AUC": number(gap.auc, "+.3f")}
        | {"Sensitivity, points": _points(gap.sensitivity)}
        | {"Specificity, points": _points(gap.specificity)}
        for k, label in enumerate(evaluation.compared_labels)
        for result, subgroup in evaluation.subgroups_by_column[column]
        for gap in list(subgroup.gaps.values())[k : k + 1]
    ]
    return PaperTable.of(
        f"Gaps by {column}: each subgroup minus a reference, not adjusted for their number or for "
        f"the mix of cases. {BRACKETS}",
        rows,
    )


def _points(gap: Estimate) -> str:
    """Write a difference between two shares in percentage points."""
    return number(Estimate(100 * gap.value, 100 * gap.low, 100 * gap.high), "+.1f")


def _naming(
    evaluation: Evaluation, result: Result, subgroup: Subgroup, label: str
) -> dict[str, str]:
    return naming(evaluation, result) | {"Label": label, "Subgroup": subgroup.value}
