"""A run as its folder records it."""

import io
import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cutis.data.tables.writing import to_csv
from cutis.errors import CutisError
from cutis.jobs import JOBS, Job
from cutis.progress import log
from cutis.runs.folder import METRICS, PREDICTIONS, RECORD, SUPERSEDED
from cutis.runs.run import FORMAT, Run, record_id

AnyRun = Run | str | PathLike[str]
NEEDED = ("id", "arguments", "versions", "methods", "trials", "job", "policy", "labels", "images")
OF_DECISIONS = (
    "sensitivity", "specificity", "accuracy", "f1", "predictive_values", "referral", "per_lesion",
)  # fmt: skip
"""The figures of a screening run that rest on its decisions."""


@dataclass(frozen=True, eq=False)
class SavedRun:
    """A run read back from its folder."""

    name: str
    record: dict[str, Any]
    metrics: dict[str, Any]
    predictions: pd.DataFrame
    """A row per held-out answer, with the `trial`'s name and the image's `row` in the record."""

    @classmethod
    def open(cls, run: AnyRun) -> Self:
        if isinstance(run, Run):
            answers = _answers(io.StringIO(to_csv(run.predictions)), run.record)
            return cls(run.record["id"], run.record, run.metrics, answers)
        folder = Path(run)
        if not (folder / RECORD).is_file():
            raise CutisError(f"{folder} is not a run folder, as it has no {RECORD}.")
        if (folder / SUPERSEDED).exists():
            log.warning("%s: %s", folder, (folder / SUPERSEDED).read_text("utf-8").strip())
        try:
            record = json.loads((folder / RECORD).read_bytes())
            known = all(key in record for key in NEEDED) and record["job"] in JOBS
            if record["format"] > FORMAT or not known:
                raise ValueError("another release of cutis wrote it")
            metrics = json.loads((folder / METRICS).read_bytes())
            return cls(str(run), record, metrics, _answers(folder / PREDICTIONS, record))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise CutisError(f"{folder} is damaged, or is not a run of cutis ({error}).") from error

    @property
    def id(self) -> str:
        return self.record["id"]

    @property
    def job(self) -> Job:
        return JOBS[self.record["job"]]

    @property
    def is_edited(self) -> bool:
        return record_id(self.record) != self.id

    @property
    def hashes_first_images(self) -> bool:
        """Whether each specimen has only its first image's hash, as under `--predictions`."""
        arguments = self.record["arguments"]
        return bool(arguments["predictions"] and arguments["options"].get("bag_column"))

    @property
    def repeatable_results(self) -> list[dict[str, Any]]:
        """The results that a rerun should give again.

        A screening run of 0.2.0 counted no retakes, and scored its thresholds where a run now
        scores its decisions. Those figures answer another question, so they are not among these.
        """
        results = self.metrics["results"]
        if not self.job.decides or "retakes" in results[0]["referral"]:
            return results
        return _without(results, OF_DECISIONS)

    @cached_property
    def images(self) -> pd.DataFrame:
        """The record's manifest."""
        return pd.DataFrame(self.record["images"])

    @cached_property
    def truth(self) -> pd.DataFrame:
        values = np.array(list(self.images["truth"]), dtype=float)
        return pd.DataFrame(values, columns=self.record["labels"])


def _without(value: Any, names: Collection[str]) -> Any:
    """Remove the named keys from JSON data, at any depth."""
    if isinstance(value, dict):
        return {key: _without(item, names) for key, item in value.items() if key not in names}
    return [_without(item, names) for item in value] if isinstance(value, list) else value


def _answers(file: Path | io.StringIO, record: dict[str, Any]) -> pd.DataFrame:
    frame = pd.read_csv(file, dtype=str, keep_default_na=False)
    scores = [f"p_{label}" for label in record["labels"]]
    answers = frame[["method", "fold"]].join(frame[scores].replace("", "nan").astype(float))

    keys = frame.columns.intersection(["image", "source"]).tolist()
    images = pd.DataFrame(record["images"], columns=[*keys, "tested"])
    images = images[images["tested"].eq(True)]
    tested = _as_written(images[keys]).assign(row=images.index)
    trials = [{"k": 0, "trial": trial["name"]} | trial["columns"] for trial in record["trials"]]
    rows = frame.merge(tested, "left", keys)
    if len(rows) != len(frame) or rows["row"].hasnans:
        raise ValueError(f"{PREDICTIONS} and {RECORD} do not list the same images")
    names = frame.assign(k="0").merge(_as_written(pd.DataFrame(trials)), "left")["trial"]
    return answers.assign(trial=names, row=rows["row"].astype(int))


def _as_written(frame: pd.DataFrame) -> pd.DataFrame:
    """Spell names and numbers as predictions.csv does, by going through its writer."""
    text = io.StringIO(to_csv(frame))
    return pd.read_csv(text, dtype=str, keep_default_na=False, skip_blank_lines=False)
