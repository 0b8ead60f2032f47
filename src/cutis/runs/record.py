"""`run.json`: what is needed to know that two runs are the same experiment."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cutis.evaluation.results import Evaluation
from cutis.evaluation.seals import now
from cutis.runs.request import Request
from cutis.versions import versions

FORMAT = 1


def record_of(evaluation: Evaluation, request: Request, superseded: str | None) -> dict[str, Any]:
    dataset = evaluation.dataset
    record = {
        "format": FORMAT,
        "created": now(),
        "supersedes": superseded,
        "versions": versions(),
        "job": dataset.job,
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
    images = manifest(evaluation).assign(truth=truth).to_dict("records")
    record = json.loads(to_json(plain_data(record))) | {"images": images}
    return {"id": record_id(record)} | record


def record_id(record: Mapping[str, Any]) -> str:
    """A hash of everything else in the record, so that an edit shows."""
    content = json.dumps({key: record[key] for key in record if key != "id"}, sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def manifest(evaluation: Evaluation) -> pd.DataFrame:
    dataset = evaluation.dataset
    cases = dataset.cases[["image", "source", "digest", "written"]]
    return cases.rename(columns={"digest": "sha256", "written": "diagnosis"}).assign(
        group=dataset.groups, tested=np.isin(np.arange(len(dataset)), evaluation.tested)
    )


def to_json(value: Any) -> str:
    return json.dumps(value, indent=1, allow_nan=False, default=str) + "\n"


def plain_data(value: Any) -> Any:
    """Records as dictionaries and lists, with null for what is not estimable."""
    if isinstance(value, np.generic):
        value = value.item()
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
