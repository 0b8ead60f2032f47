"""The tables and the methods paragraph that a run writes for a paper."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.tables.writing import to_csv
from cutis.evaluation.intervals import draws_for
from cutis.evaluation.results import FITTED, SAVED, Evaluation, MethodDescription, Result, Subgroup
from cutis.progress import counted
from cutis.report.pages import number, p_text
from cutis.report.run.summary import left_out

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
        def escaped(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&$])", r"\\\1", " ".join(text.split()))

        head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in self._rows)
        return "\n".join([escaped(self.caption), "", head, "|-" * self.cells.shape[1] + "|", *body])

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


def paper_files(
    evaluation: Evaluation, versions: dict[str, str], own: Iterable[PaperTable]
) -> dict[str, str]:
    """Write the methods paragraph and the tables, with the job's `own`, as text by file name."""
    tables = [t for t in (*auc_tables(evaluation), *own, _differences(evaluation)) if len(t.cells)]
    return {
        "methods.md": methods_paragraph(evaluation, versions) + "\n",
        "tables.md": "\n\n".join(
            f"**Table {k}.** {table.markdown()}" for k, table in enumerate(tables, start=1)
        )
        + "\n",
        "tables.tex": "\n\n".join(table.latex() for table in tables) + "\n",
    } | {f"table-{k}.csv": to_csv(table.cells) for k, table in enumerate(tables, start=1)}


def auc_tables(evaluation: Evaluation) -> list[PaperTable]:
    """Tabulate each method's AUC: overall, as in Fornaciali et al.'s Table II, then by subgroup."""
    what = "Mean AUC per fold" if len(evaluation.trials[0].folds) > 1 else "AUC"
    what += ", averaged over terms" if evaluation.dataset.job.averages_labels else ""
    parts: dict[str, Parts] = {"": [(result, result) for result in evaluation.results]}
    parts |= evaluation.subgroups_by_column
    return [
        PaperTable.of(
            f"{what}{column and f', by {column}'}. {BRACKETS}", _auc_rows(evaluation, own)
        )
        for column, own in parts.items()
    ]


def _auc_rows(evaluation: Evaluation, parts: Parts) -> list[dict[str, str]]:
    rows: dict[tuple, dict[str, str]] = {}
    for label in [""] if evaluation.dataset.job.averages_labels else evaluation.dataset.labels:
        for result, part in parts:
            start = {
                "Label": label,
                "Set": result.trial,
                "Subgroup": part.value if isinstance(part, Subgroup) else "",
                "Images": f"{part.images:,}",
                "Positive": label and f"{part.labels[label].positives:,}",
            }
            auc = part.labels[label].auc_mean_per_fold if label else part.macro_auc_mean_per_fold
            rows.setdefault(tuple(start.values()), start)[result.method] = number(auc)
    return list(rows.values())


def _differences(evaluation: Evaluation) -> PaperTable:
    rows = [
        {"Label": d.label, "Set": d.trial, "Comparison": f"{d.method} − {d.other}"}
        | {"Difference in pooled AUC": number(d.auc, "+.3f"), "p": p_text(d.p_value)}
        for d in evaluation.differences
        if d.trial in evaluation.main_trials
    ]
    return PaperTable.of(f"Paired differences, not adjusted for their number. {BRACKETS}", rows)


def methods_paragraph(evaluation: Evaluation, versions: dict[str, str]) -> str:
    sentences = [
        *_data(evaluation),
        *(_method(name, about) for name, about in evaluation.methods.items()),
        *_protocol(evaluation),
        f"The 95% intervals come from {draws_for(len(evaluation.tested)):,} bootstrap resamples of "
        "whole groups: Wilson intervals on the effective number of cases for AUCs and proportions, "
        "and Student intervals for differences, which are paired.",
        f"The analysis used cutis {versions['cutis']} on Python {versions['python']}.",
    ]
    return " ".join(sentences)


def _data(evaluation: Evaluation) -> list[str]:
    dataset = evaluation.dataset
    counts = [f"{label} in {(truth == 1).sum():,}" for label, truth in dataset.truth.items()]
    labels = " and ".join(counts) if len(counts) <= 2 else counted(len(counts), "label")
    kinds = {kind for links in dataset.cases["links"] for kind in links}
    ids = " or ".join(kind for kind in ("patient", "lesion") if kind in kinds) or "case"
    ties = [f"shared a {ids} identifier"] if kinds - {"file", "image"} else []
    ties += ["were copies of one another"] if "file" in kinds else []
    groups = counted(len(np.unique(dataset.groups)), "group")
    cases = counted(len(dataset), dataset.unit)
    return [
        f"We used {cases} from {dataset.name.replace(' + ', ' and ')}, with {labels}.",
        f"Images that {' or '.join(ties)} formed one group, giving {groups}."
        if ties
        else "Each image was taken as independent.",
        *([f"We left out {'; '.join(left_out(dataset))}."] if dataset.left_out else []),
    ]


def _method(name: str, about: MethodDescription) -> str:
    steps = [f"The method “{name}” ran these steps: {'; '.join(about.steps)}."]
    return " ".join([*(steps if about.steps else []), *about.notes]) or f"We tested “{name}”."


def _protocol(evaluation: Evaluation) -> list[str]:
    trials = [trial for trial in evaluation.trials if trial.name in evaluation.main_trials]
    said = [
        f"Evaluation{f' on {trial.name}' if len(trials) > 1 else ''} used {trial.description}."
        for trial in trials
    ]
    if evaluation.is_learning_curve:
        said.append("Smaller, nested training sets gave the learning curve.")
    if evaluation.origin == FITTED:
        said.append(
            "No group was in both training and test, and every fitted step, calibration included, "
            "saw training images only."
        )
        aims = {about.settings.get("sensitivity") for about in evaluation.methods.values()}
        if evaluation.dataset.job.decides and len(aims) == 1 and None not in aims:
            said.append(
                f"Thresholds were set for {aims.pop():.0%} sensitivity on out-of-fold scores "
                "within the training data."
            )
    if evaluation.origin == SAVED:
        said.append("Copies of the model's training images were excluded, with their groups.")
    return said + [
        f"The test set {ledger.name} was sealed on {ledger.sealed_on}, and this was evaluation "
        f"number {len(ledger.entries)} against it."
        for ledger in evaluation.ledgers
    ]
