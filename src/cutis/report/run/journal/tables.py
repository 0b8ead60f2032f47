"""The tables that every run has: AUCs, differences, calibration and the gaps between subgroups."""

from collections.abc import Iterator, Sequence

from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.intervals import Estimate
from cutis.evaluation.results import Result, Subgroup
from cutis.progress import percent
from cutis.report.pages import number, p_text
from cutis.report.run.paper_table import BRACKETS, PaperTable, naming

Parts = Sequence[tuple[Result, Result | Subgroup]]


def auc_tables(evaluation: Evaluation) -> list[PaperTable]:
    """Tabulate each method's AUC: overall, as in Fornaciali et al.'s Table II, then by subgroup.

    A subgroup's AUC is pooled, as many a fold holds none of its positives.
    """
    folded = len(evaluation.trials[0].folds) > 1
    labels = "diagnoses" if evaluation.dataset.exclusive else "terms"
    averaged = f", averaged over {labels}" if evaluation.dataset.job.averages_labels else ""
    captions = {"": f"{'Mean AUC per fold' if folded else 'AUC'}{averaged}"}
    what = f"{'Pooled AUC' if folded else 'AUC'} under the method's name"
    what += ", sensitivity and specificity" if len(evaluation.methods) == 1 else ""
    captions |= {
        column: f"{what}{averaged}, by {column}" for column in evaluation.subgroups_by_column
    }
    parts: dict[str, Parts] = {"": [(result, result) for result in evaluation.results]}
    parts |= evaluation.subgroups_by_column
    return [
        PaperTable.of(f"{captions[column]}. {BRACKETS}", _auc_rows(evaluation, own))
        for column, own in parts.items()
    ]


def _auc_rows(evaluation: Evaluation, parts: Parts) -> list[dict[str, str]]:
    rows: dict[tuple, dict[str, str]] = {}
    for label in evaluation.compared_labels:
        for result, part in parts:
            start = {
                "Label": label,
                "Set": result.trial,
                "Subgroup": part.value if isinstance(part, Subgroup) else "",
                f"{evaluation.dataset.unit.capitalize()}s": f"{part.images:,}",
                "Positive": label and f"{part.labels[label].positives:,}",
            }
            row = rows.setdefault(tuple(start.values()), start)
            if isinstance(part, Subgroup):
                row[result.method] = number(part.labels[label].auc if label else part.macro_auc)
                row |= _subgroup_rates(part, label) if len(evaluation.methods) == 1 else {}
            else:
                mean = (
                    part.labels[label].auc_mean_per_fold if label else part.macro_auc_mean_per_fold
                )
                row[result.method] = number(mean)
    return list(rows.values())


def _subgroup_rates(subgroup: Subgroup, label: str) -> dict[str, str]:
    """Give the cells of a label's sensitivity and specificity or, for "", of their means."""
    rates = subgroup.macro_sensitivity, subgroup.macro_specificity
    if label:
        rates = subgroup.labels[label].sensitivity, subgroup.labels[label].specificity
    return {"Sensitivity": number(rates[0], ".1%"), "Specificity": number(rates[1], ".1%")}


def differences_table(evaluation: Evaluation) -> PaperTable:
    rows = [
        {"Label": d.label, "Set": d.trial, "Comparison": f"{d.method} − {d.other}"}
        | {"Difference in pooled AUC": number(d.auc, "+.3f"), "p": p_text(d.p_value)}
        for d in evaluation.differences
        if d.trial in evaluation.main_trials
    ]
    return PaperTable.of(f"Paired differences, not adjusted for their number. {BRACKETS}", rows)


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
            _naming(evaluation, result, subgroup, label) | _subgroup_rates(subgroup, label)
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
