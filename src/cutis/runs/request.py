"""The options of `evaluate`, `audit`, `seal` and `terms`. `cutis.options` says how to add one."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutis.data.options import DATA, DataOptions
from cutis.errors import CutisError
from cutis.model.training_request import LesionOptions, MethodOptions, check_prevalence
from cutis.options import (
    FilePath,
    Flag,
    Options,
    Scheduled,
    Seeded,
    Skipping,
    listed,
    one,
    several,
    switch,
)

if TYPE_CHECKING:
    import pandas as pd
    from PIL import Image

    from cutis.data.dataset import Dataset
    from cutis.data.loading import Data
    from cutis.model.trained import Model

DATASETS = ("data", "test", "also_train")
UNRECORDED = ("scheduler", "out", "force")
"""These do not bear on a run's result."""
IN_MEMORY = "in_memory"
"""In a record, marks an argument that was a Python object."""
REPORTS = Flag(Path, "REPORTS", "A table with a report column.", or_object=True)
REPLACE_RUN = Flag(bool, None, "Replace an earlier model or run.")
OVERWRITE = Flag(bool, None, "Replace --out even if it was edited, or is not from cutis.")


@dataclass(frozen=True, eq=False)
class SealRequest(DataOptions, Skipping):
    """What `seal` is asked to do."""

    data: FilePath = Flag(Path, "DATA", "A table or a dataset folder.").field()


@dataclass(frozen=True, eq=False)
class TermsRequest(Options):
    """What `terms` is asked to do."""

    reports: FilePath | pd.DataFrame = REPORTS.field()
    _: KW_ONLY
    page: FilePath | None = one(
        Path, "FILE.html", "The highlighted reports; by default, beside --out."
    )
    report_column: str | None = DataOptions.shared("report_column")
    vocabulary: str | Path | None = DataOptions.shared("vocabulary")


@dataclass(frozen=True, eq=False)
class AuditRequest(DataOptions, Seeded, Scheduled):
    """What `audit` is asked to do."""

    data: Dataset | Data = DATA.field()
    _: KW_ONLY
    out: FilePath | None = one(Path, "DIR", "Write findings.csv and report.html here.")
    fold_column: str | None = one(str, "COLUMN", "A split to check.")
    force: bool = OVERWRITE.field(False)


@dataclass(frozen=True, eq=False)
class Request(LesionOptions, MethodOptions, DataOptions, Skipping, Seeded, Scheduled):
    """What `evaluate` is asked to do. Options that contradict each other are refused at once."""

    data: Dataset | Data = DATA.field()
    method: Sequence[str] = several(str, "NAME", "Repeat to compare.")
    _: KW_ONLY
    extractor: Callable[[Image.Image], Any] | None = None
    learner: Any = None
    out: FilePath | None = one(Path, "RUN", "The run folder to write.", required=True)
    by: Sequence[str] = several(str, "COLUMN", "Results per subgroup.")
    folds: int | None = one(int, "N", "Cross-validation folds (5).")
    fold_column: str | None = one(str, "COLUMN", "Your own folds.")
    train_fraction: float | Sequence[float] = several(
        float, "F", "One split; repeat for a learning curve."
    )
    test: Dataset | Data | None = Flag(Path, "DATA", "A separate test set.", repeated=True).field(
        None
    )
    separate_ids: bool = switch("The test set's ids are other people than training's.")
    model: Model | FilePath | None = Flag(
        Path, "FILE", "Test a saved model.", or_object=True
    ).field(None)
    subset: Sequence[str] = several(str, "NAME", "A subset of derm7pt: lm, lm+ or lmh.")
    fold_lists: FilePath | None = one(Path, "DIR", "Fornaciali et al.'s published folds.")
    exclude: FilePath | None = one(Path, "FILE", "Hairy images, for lm and lmh without fold lists.")
    predictions: FilePath | None = one(Path, "CSV", "Score this file against DATA's truth.")
    threshold: float | None = one(float, "T", "From which a score in --predictions is positive.")
    also_train: Dataset | Data | None = Flag(
        Path, "DATA", "Add this to every fold's training.", repeated=True
    ).field(None)
    supersedes: FilePath | None = one(Path, "RUN", "Mark an earlier run as corrected by this one.")
    prevalence: float | Sequence[float] = several(
        float, "P", "Your clinic's, for predictive values and operating points."
    )
    force: bool = REPLACE_RUN.field(False)

    def __post_init__(self) -> None:
        from cutis.data.dataset import Dataset
        from cutis.data.loading import sources_of

        super().__post_init__()
        for name in DATASETS:
            if (data := getattr(self, name)) is not None and not isinstance(data, Dataset):
                object.__setattr__(self, name, sources_of(data))
        self._check_protocol()
        self._check_values()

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
        """Give the request as JSON data that means the same from any working directory."""
        from cutis.data.language.vocabulary_file import SHIPPED

        apart = (*UNRECORDED, *DataOptions.flags())
        arguments = {name: value for name, value in vars(self).items() if name not in apart}
        arguments["encoder"] = _weights_path(self.encoder)
        settings = {name: _weights_path(value) for name, value in (self.settings or {}).items()}
        reading = self.reading.given()
        if str(self.vocabulary) in SHIPPED:  # a name, and no file
            reading["vocabulary"] = str(self.vocabulary)
        return _recorded(arguments | {"settings": settings, "options": reading})

    def _check_protocol(self) -> None:
        protocols = ["folds", "fold_column", "train_fraction", "fold_lists", "test"]
        given = self._given(*protocols, "model", "predictions")
        if self.subset and given and given[0] not in ("--folds", "--fold-lists"):
            given.append("--subset")
        if len(given) > 1:
            raise CutisError(f"{' and '.join(given)} are different protocols. Choose one.")
        fitting = ["method", "extractor", "learner", "precision", "sensitivity", "settings"]
        needless = self._given(
            *fitting, "also_train", "covariate", *(["encoder"] if self.predictions else [])
        )
        if self.model and self.target is not None and not _asks_for_diagnoses(self.target):
            needless.append("--target")
        if self.learn_from_masks:
            needless.append("--learn-from-masks")
        if needless and (self.model or self.predictions):
            raise CutisError(f"nothing is fitted with {given[0]}. Drop {', '.join(needless)}.")

    def _check_values(self) -> None:
        if self.exclude and (self.fold_lists or not self.subset):
            raise CutisError("--exclude goes with --subset, and not with --fold-lists.")
        if self.threshold is not None and not self.predictions:
            raise CutisError("--threshold goes with --predictions. Methods take --sensitivity.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise CutisError("--threshold must be a number, such as 0.5.")
        for prevalence in listed(self.prevalence):
            check_prevalence(prevalence)

    def _given(self, *names: str) -> list[str]:
        return [self.flag_name(name) for name in self.given(*names)]


def _asks_for_diagnoses(target: str) -> bool:
    from cutis.data.labels.policies import EVERY_DIAGNOSIS, policy_name

    return policy_name(target) == EVERY_DIAGNOSIS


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
