"""A finished evaluation, and its folder."""

import shutil
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.data.export import write_csv
from cutis.errors import CutisError
from cutis.evaluation.results import Evaluation, Predictions
from cutis.files import check_writable, replacing
from cutis.report.examples import Example
from cutis.runs.record import FORMAT, plain_data, to_json

RECORD = "run.json"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    evaluation: Evaluation
    record: dict[str, Any]
    examples: list[Example]

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3f}".format)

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
        """Every held-out probability: the rows of predictions.csv."""
        return pd.concat(map(self._frame, self.evaluation.predictions), ignore_index=True)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        results = {"results": self.evaluation.results, "differences": self.evaluation.differences}
        return plain_data({"format": FORMAT, "job": self.evaluation.dataset.job} | results)

    def save(self, folder: str | PathLike[str], force: bool = False) -> None:
        from cutis.report.cases import cases_page
        from cutis.report.shareable import report_page

        folder = Path(folder)
        check_run_destination(folder, force)
        texts = {
            "report.html": report_page(self.evaluation, self.record["versions"]),
            "cases.html": cases_page(self.evaluation, self.examples),
            "metrics.json": to_json(self.metrics),
            RECORD: to_json(self.record),
        }
        with replacing(folder) as scratch:
            # Whatever else the user keeps in an earlier run's folder stays.
            shutil.copytree(folder, scratch, symlinks=True) if folder.exists() else scratch.mkdir()
            write_csv(self.predictions, scratch / "predictions.csv")
            for name, text in texts.items():
                (scratch / name).write_text(text, encoding="utf-8", errors="backslashreplace")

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
            **trial.columns,
        }
        if dataset.cases["source"].nunique() > 1:
            columns["source"] = cases["source"].to_numpy()
        return pd.DataFrame(columns, index=predictions.rows).sort_index()


def check_run_destination(folder: Path, force: bool) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        if not (folder / RECORD).is_file():
            raise CutisError(f"{folder} exists and is not a run folder. Choose another name.")
        if not force:
            raise CutisError(f"{folder} holds an earlier run. Add --force to replace it.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise CutisError(f"{folder} is the folder that you are in. Name a folder inside it.")
    check_writable(folder)
