"""`run.json`: what is needed to know that two runs are the same experiment."""

import dataclasses
import json
import math
import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from cutis.evaluation.results import Evaluation
from cutis.model.trained import Model
from cutis.runs.folds import Candidate, method_name

FORMAT = 1
LIBRARIES = (
    "cutis", "numpy", "scipy", "scikit-learn", "numba", "pandas", "pillow", "torch", "timm",
    "onnxruntime",
)  # fmt: skip


def record_of(
    evaluation: Evaluation,
    candidates: Sequence[Candidate],
    protocol: dict[str, Any],
    data_options: dict[str, Any],
) -> dict[str, Any]:
    dataset = evaluation.dataset
    manifest = dataset.cases[["image", "source", "written", "digest"]].assign(
        group=dataset.groups, truth=dataset.y.tolist()
    )
    return {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        "job": dataset.job,
        "policy": dataset.policy,
        "labels": dataset.labels,
        "methods": {
            method_name(c): {"model": c.name} if isinstance(c, Model) else c.settings
            for c in candidates
        },
        "protocol": protocol,
        "data_options": data_options,
        "fits": evaluation.fits,
        "left_out": [row._asdict() for row in dataset.left_out],
        "images": manifest.rename(columns={"digest": "sha256"}).to_dict("records"),
    }


def to_json(value: Any) -> str:
    return json.dumps(plain_data(value), indent=1, allow_nan=False, default=str) + "\n"


def plain_data(value: Any) -> Any:
    """Records as dictionaries and lists, with null for what is not estimable."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
