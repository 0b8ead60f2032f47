"""What `evaluate` was asked to do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from cutis.data.dataset import Dataset
from cutis.errors import CutisError
from cutis.model.trained import Model

LISTS = ("method", "by", "train_fraction", "subset", "prevalence")
DATASETS = ("data", "test", "also_train")
FILES = ("model", "predictions", "fold_lists", "exclude", "supersedes")
IN_MEMORY = "in_memory"
"""In a record, marks an argument that was a Python object."""


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `evaluate`, with one value or several always as a list."""

    data: Dataset | list[Any]
    method: list[str]
    extractor: Any
    learner: Any
    encoder: str | None
    precision: str | None
    sensitivity: float | None
    settings: Mapping[str, Any] | None
    by: list[str]
    folds: int | None
    fold_column: str | None
    train_fraction: list[float]
    test: Dataset | list[Any] | None
    also_train: Dataset | list[Any] | None
    separate_ids: bool
    model: Model | Path | None
    predictions: Path | None
    threshold: float | None
    subset: list[str]
    fold_lists: Path | None
    exclude: Path | None
    prevalence: list[float]
    mask_values: Mapping[int | str, str] | None
    seed: int
    skip_unreadable: bool
    supersedes: Path | None
    options: dict[str, Any]

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        request = cls(**{f.name: _usual_form(f.name, arguments[f.name]) for f in fields(cls)})
        request._check_protocol()
        request._check_values()
        return request

    @property
    def on_atlas(self) -> bool:
        return bool(self.subset or self.fold_lists)

    @property
    def subgroups(self) -> list[str]:
        """Fornaciali et al. report the Atlas by difficulty."""
        return [*(["difficulty"] if self.on_atlas else []), *self.by]

    @property
    def data_paths(self) -> list[Path]:
        given = (getattr(self, name) for name in DATASETS)
        items = (item for items in given if isinstance(items, list) for item in items)
        return [item for item in items if isinstance(item, Path)]

    def recorded(self) -> dict[str, Any]:
        """As JSON data that means the same from any working directory."""
        arguments = vars(self) | {"encoder": _weights_path(self.encoder)}
        settings = {name: _weights_path(value) for name, value in (self.settings or {}).items()}
        paths = {name: self.options.get(name) for name in ("images", "vocabulary")}
        options = self.options | {name: Path(path) for name, path in paths.items() if path}
        return _recorded(arguments | {"settings": settings, "options": options})

    def _check_protocol(self) -> None:
        protocols = ["folds", "fold_column", "train_fraction", "fold_lists", "test"]
        given = self._given(*protocols, "model", "predictions")
        if self.subset and given and given[0] not in ("--folds", "--fold-lists"):
            given.append("--subset")
        if len(given) > 1:
            raise CutisError(f"{' and '.join(given)} are different protocols. Choose one.")
        fitting = ["method", "extractor", "learner", "precision", "sensitivity", "settings"]
        needless = self._given(*fitting, "also_train", *(["encoder"] if self.predictions else []))
        if self.model and "target" in self.options:
            needless.append("--target")
        if needless and (self.model or self.predictions):
            raise CutisError(f"nothing is fitted with {given[0]}. Drop {', '.join(needless)}.")

    def _check_values(self) -> None:
        if self.exclude and (self.fold_lists or not self.subset):
            raise CutisError("--exclude goes with --subset, and not with --fold-lists.")
        if self.threshold is not None and not self.predictions:
            raise CutisError("--threshold goes with --predictions. Methods take --sensitivity.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise CutisError("--threshold must be a number, such as 0.5.")
        if not all(0 < value < 1 for value in self.prevalence):
            raise CutisError("--prevalence must lie between 0 and 1, such as 0.02.")

    def _given(self, *names: str) -> list[str]:
        given = (name for name in names if getattr(self, name) not in (None, [], {}))
        return ["--set" if name == "settings" else f"--{name.replace('_', '-')}" for name in given]


def _usual_form(name: str, value: Any) -> Any:
    if name in LISTS:
        one = isinstance(value, str | float | int)
        return [] if value is None else [value] if one else list(value)
    if value is None or isinstance(value, Dataset | Model):
        return value
    if name in DATASETS:
        items = [value] if isinstance(value, str | PathLike | pd.DataFrame) else value
        return [i if isinstance(i, pd.DataFrame) else Path(i).expanduser() for i in items]
    return Path(value) if name in FILES else value


def _weights_path(value: Any) -> Any:
    names_file = isinstance(value, str | PathLike) and value and Path(value).exists()
    return Path(value) if names_file else value


def _recorded(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value.absolute())
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: _recorded(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [_recorded(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else {IN_MEMORY: type(value).__name__}
