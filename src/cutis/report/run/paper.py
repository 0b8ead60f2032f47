"""A table for a paper in its formats, and the tables of AUCs that every run has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.results import Result, Subgroup
from cutis.report.pages import number, p_text

Parts = Sequence[tuple[Result, Result | Subgroup]]
BRACKETS = "In brackets, 95% intervals."
LATEX = {mark: rf"\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    "−": "$-$",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class PaperTable:
    caption: str
    cells: pd.DataFrame
    """As text."""

    @classmethod
    def of(cls, caption: str, rows: list[dict[str, str]]) -> Self:
        """Make a table, without the columns that are empty throughout."""
        cells = pd.DataFrame(rows).fillna("")
        return cls(caption, cells.loc[:, (cells != "").any()])

    def markdown(self) -> str:
        head, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in self._rows)
        rule = "|-" * self.cells.shape[1] + "|"
        return "\n".join([markdown_text(self.caption), "", head, rule, *body])

    def latex(self) -> str:
        """Write the table in LaTeX, for the booktabs package."""

        def escaped(text: str) -> str:
            return " ".join(text.split()).translate(str.maketrans(LATEX))

        head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in self._rows)
        opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{escaped(self.caption)}}}"]
        grid = [
            rf"\begin{{tabular}}{{{'l' * self.cells.shape[1]}}}",
            r"\toprule",
            head,
            r"\midrule",
        ]
        return "\n".join([*opening, *grid, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"])

    @property
    def _rows(self) -> list[list[str]]:
        return [list(self.cells.columns), *self.cells.to_numpy().tolist()]


def markdown_text(text: str) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*_\[\]<>|&$])", r"\\\1", " ".join(text.split()))


def naming(evaluation: Evaluation, result: Result) -> dict[str, str]:
    """Give the cells that tell a result from the run's others. They are empty if it has none."""
    return {
        "Set": result.trial if len(evaluation.main_trials) > 1 else "",
        "Method": result.method if len(evaluation.methods) > 1 else "",
    }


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
                row |= subgroup_rates(part, label) if len(evaluation.methods) == 1 else {}
            else:
                mean = (
                    part.labels[label].auc_mean_per_fold if label else part.macro_auc_mean_per_fold
                )
                row[result.method] = number(mean)
    return list(rows.values())


def subgroup_rates(subgroup: Subgroup, label: str) -> dict[str, str]:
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
