"""A finished evaluation."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.data.cells import column_key
from cutis.data.dataset import SCREENING
from cutis.data.export import to_csv
from cutis.evaluation.results import Evaluation, Predictions
from cutis.report import summary
from cutis.report.checks import checks, shareable_reason
from cutis.report.examples import Example
from cutis.report.pages import render
from cutis.report.tables import paper_files
from cutis.runs import folder as files
from cutis.runs.record import FORMAT, manifest, plain_data, to_json

PROVENANCE = ("dxtype", "diagnosisconfirmtype", "confirmedby")
"""Columns that say how a diagnosis was reached."""


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    evaluation: Evaluation
    record: dict[str, Any]
    examples: list[Example]

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        evaluation = self.evaluation
        sentences = [
            *summary.findings(evaluation),
            *checks(evaluation),
            *summary.cautions(evaluation),
        ]
        return render("notebook.html", sentences=sentences, table=self.summary)

    @property
    def summary(self) -> pd.DataFrame:
        """The headline figures, a row per method and label."""
        trials = {trial.name: trial for trial in self.evaluation.trials}
        return pd.DataFrame(
            {
                **trials[result.trial].columns,
                "method": result.method,
                "label": label,
                "positives": scores.positives,
                "negatives": scores.negatives,
                "auc": scores.auc.value,
                "auc_low": scores.auc.low,
                "auc_high": scores.auc.high,
                "auc_mean_per_fold": scores.auc_mean_per_fold.value,
                "sensitivity": scores.sensitivity.value,
                "specificity": scores.specificity.value,
            }
            for result in self.evaluation.results
            for label, scores in result.labels.items()
        )

    @property
    def predictions(self) -> pd.DataFrame:
        """Every held-out probability and decision: the rows of predictions.csv."""
        return pd.concat(map(self._frame, self.evaluation.predictions), ignore_index=True)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        results: dict[str, Any] = {
            "results": self.evaluation.results,
            "differences": self.evaluation.differences,
        }
        results |= {"evidence": self.evaluation.evidence} if self.evaluation.evidence else {}
        return plain_data({"format": FORMAT, "job": self.evaluation.dataset.job} | results)

    @property
    def manifest(self) -> pd.DataFrame:
        """Every row of the data, with its hash, group and truth, or why it was left out."""
        dataset = self.evaluation.dataset
        provenance = dataset.table[[c for c in dataset.table if column_key(str(c)) in PROVENANCE]]
        used = [manifest(self.evaluation), dataset.truth.add_prefix("true_"), provenance]
        unused = pd.DataFrame(dataset.left_out, columns=["image", "place", "left_out"])
        unused["left_out"] = unused["left_out"].map(shareable_reason)
        return pd.concat([pd.concat(used, axis=1), unused.drop(columns="place")], ignore_index=True)

    def save(self, folder: str | PathLike[str], force: bool = False) -> None:
        from cutis.report.cases import cases_page
        from cutis.report.shareable import report_page

        files.check_run_destination(Path(folder), force)
        paper = paper_files(self.evaluation, self.record["versions"])
        texts = {
            files.REPORT: report_page(self.evaluation, self.record),
            files.CASES: cases_page(self.evaluation, self.examples),
            files.PREDICTIONS: to_csv(self.predictions),
            files.METRICS: to_json(self.metrics),
            files.RECORD: to_json(self.record),
            files.MANIFEST: to_csv(self.manifest),
        }
        files.write_run(Path(folder), texts | {f"{files.PAPER}/{n}": t for n, t in paper.items()})
        if self.record["supersedes"]:
            files.mark_superseded(Path(self.record["arguments"]["supersedes"]), self.record)

    def _frame(self, predictions: Predictions) -> pd.DataFrame:
        dataset = self.evaluation.dataset
        trial = next(trial for trial in self.evaluation.trials if trial.name == predictions.trial)
        cases = dataset.cases.iloc[predictions.rows]
        columns = {
            "image": cases["image"].to_numpy(),
            "method": predictions.method,
            "fold": np.array([fold.name for fold in trial.folds])[predictions.folds],
            **{
                f"p_{n}": p
                for n, p in zip(dataset.labels, predictions.probabilities.T, strict=True)
            },
        }
        if dataset.job == SCREENING:
            columns["decision"] = "" if predictions.decisions is None else predictions.decisions
        columns |= trial.columns
        if dataset.cases["source"][self.evaluation.tested].nunique() > 1:
            columns["source"] = cases["source"].to_numpy()
        return pd.DataFrame(columns, index=predictions.rows).sort_index()
