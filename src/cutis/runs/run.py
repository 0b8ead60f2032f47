"""A finished evaluation, and its record in `run.json`."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.data.layouts.known import LESION, PROVENANCE
from cutis.data.tables.cells import column_key
from cutis.data.tables.table import Table
from cutis.data.tables.writing import to_csv
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.seals import now
from cutis.report.explain.evidence import Example
from cutis.report.pages import render
from cutis.report.run.summary import cautions, checks, shareable_reason
from cutis.runs import folder as files
from cutis.runs.request import Request
from cutis.versions import versions

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The results of `evaluate`: `summary`, `predictions`, `metrics` and `manifest`."""

    evaluation: Evaluation
    record: dict[str, Any]
    examples: list[Example]

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        from cutis.report.run.pages import parts_of

        evaluation = self.evaluation
        findings = parts_of(evaluation.dataset.job).findings(evaluation)
        sentences = [*findings, *checks(evaluation), *cautions(evaluation)]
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
                "sensitivity_low": scores.sensitivity.low,
                "sensitivity_high": scores.sensitivity.high,
                "specificity_low": scores.specificity.low,
                "specificity_high": scores.specificity.high,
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
        if parts := self.evaluation.for_referral.contributions:
            results["contributions"] = parts
        results |= {"diagnoses": self.evaluation.rankings} if self.evaluation.rankings else {}
        if self.evaluation.dataset.exclusive:
            results["differential_differences"] = self.evaluation.differential_differences
        if own := self.evaluation.referable:
            results["referable"] = {"results": own.results, "differences": own.differences}
        return plain_data({"format": FORMAT, "job": self.evaluation.dataset.job.name} | results)

    @property
    def manifest(self) -> pd.DataFrame:
        """Every row of the data, with its hash, group and truth, or why it was left out."""
        dataset = self.evaluation.dataset
        provenance = dataset.table[[c for c in dataset.table if column_key(str(c)) in PROVENANCE]]
        used = [_used_cases(self.evaluation), dataset.truth.add_prefix("true_"), provenance]
        unused = pd.DataFrame(dataset.left_out, columns=["image", "place", "left_out"])
        unused["left_out"] = unused["left_out"].map(shareable_reason)
        return pd.concat([pd.concat(used, axis=1), unused.drop(columns="place")], ignore_index=True)

    def save(self, folder: str | PathLike[str], force: bool = False) -> None:
        """Write the run folder. `force` replaces an earlier run's."""
        from cutis.report.run.pages import contents_of, parts_of, report_page

        files.check_run_destination(Path(folder), force)
        evaluation, own = self.evaluation, parts_of(self.evaluation.dataset.job)
        contents = contents_of(evaluation)
        paper = contents.files(self.record["versions"])
        texts: dict[str, str | bytes] = {
            files.REPORT: report_page(contents, self.record),
            files.CASES: own.cases_page(evaluation, self.examples),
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
        if dataset.job.decides:
            columns["decision"] = "" if predictions.decisions is None else predictions.decisions
        columns |= trial.columns
        if dataset.cases["source"][self.evaluation.tested].nunique() > 1:
            columns["source"] = cases["source"].to_numpy()
        if dataset.unit == "lesion" and (ids := Table(Path(), dataset.table).find(LESION)):
            columns["lesion_id"] = dataset.table[ids].to_numpy()[predictions.rows]
        return pd.DataFrame(columns, index=predictions.rows).sort_index()


def record_of(evaluation: Evaluation, request: Request, superseded: str | None) -> dict[str, Any]:
    """Build the content of run.json."""
    dataset = evaluation.dataset
    record = {
        "format": FORMAT,
        "created": now(),
        "supersedes": superseded,
        "versions": versions(),
        "job": dataset.job.name,
        "policy": dataset.policy,
        "labels": dataset.labels,
        "arguments": request.recorded(),
        "methods": {name: about.settings for name, about in evaluation.methods.items()},
        "trials": [
            {"name": trial.name, "description": trial.description, "columns": trial.columns}
            for trial in evaluation.trials
        ],
        "audit": evaluation.audit,
        "ledgers": evaluation.ledgers,
        "fits": evaluation.fits,
        "left_out": [row._asdict() for row in dataset.left_out],
    }
    truth = dataset.truth.astype(object).where(dataset.truth.notna(), None).to_numpy().tolist()
    images = _used_cases(evaluation).assign(truth=truth).to_dict("records")
    record = json.loads(to_json(plain_data(record))) | {"images": images}
    return {"id": record_id(record)} | record


def record_id(record: Mapping[str, Any]) -> str:
    """Hash everything in the record but its id, so that an edit shows."""
    content = json.dumps({key: record[key] for key in record if key != "id"}, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def _used_cases(evaluation: Evaluation) -> pd.DataFrame:
    dataset = evaluation.dataset
    cases = dataset.cases[["image", "source", "digest", "written"]]
    return cases.rename(columns={"digest": "sha256", "written": "diagnosis"}).assign(
        group=dataset.groups, tested=np.isin(np.arange(len(dataset)), evaluation.tested)
    )


def to_json(value: Any) -> str:
    return json.dumps(value, indent=1, allow_nan=False, default=str) + "\n"


def plain_data(value: Any) -> Any:
    """Turn records into dictionaries and lists, with null for what is not estimable."""
    if isinstance(value, np.generic):
        value = value.item()
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
