"""The options of `train` and `recalibrate`. `cutis.options` says how to add one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutis.data.options import DATA, DataOptions
from cutis.errors import CutisError
from cutis.options import (
    FilePath,
    Flag,
    Options,
    Scheduled,
    Seeded,
    Skipping,
    one,
    pairs,
    several,
    switch,
)

if TYPE_CHECKING:
    from cutis.data.dataset import Dataset
    from cutis.data.loading import Data
    from cutis.model.trained import Model

MODEL_OR_STARTER = Flag(Path, "FILE", "By default, the starter model.", or_object=True)
MOVED_WEIGHTS = Flag(str, "PATH", "Where the model's local weights now are.")


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodOptions(Options):
    """The settings of the methods to fit. The commonest three have options of their own."""

    encoder: str | None = one(str, "NAME", "dinov2-small (default), a timm name or a folder.")
    precision: str | None = one(
        str, "KIND", "int8 (default on a CPU), float16 (on a GPU) or float32."
    )
    sensitivity: float | None = one(float, "FRACTION", "What thresholds aim at (0.95).")
    settings: Mapping[str, Any] | None = pairs(
        "--set", "NAME=VALUE", "A method's setting; repeatable."
    )
    learn_from_masks: bool = switch("Also train on the regions in the mask column.")
    mask_values: Mapping[int | str, str] | None = pairs(
        "--mask-value", "VALUE=TERM", "What a mask's number or class marks; repeatable."
    )

    @property
    def method_settings(self) -> dict[str, Any]:
        return self.given("encoder", "precision", "sensitivity") | dict(self.settings or {})


@dataclass(frozen=True, eq=False, kw_only=True)
class LesionOptions(Options):
    """The options that make a lesion the case, in place of a photo."""

    per_lesion: bool = switch("One answer from all the photos that share a lesion_id.")
    covariate: Sequence[str] = several(
        str, "COLUMN", "Learn from this too, such as age; repeatable. Implies --per-lesion."
    )

    @property
    def lesion_columns(self) -> Sequence[str] | None:
        """The covariates of a lesion, which may be none; or None if each photo is a case."""
        return self.covariate if self.per_lesion or self.covariate else None


@dataclass(frozen=True, eq=False)
class TrainRequest(LesionOptions, MethodOptions, DataOptions, Skipping, Seeded, Scheduled):
    """What `train` is asked to do."""

    data: Dataset | Data = DATA.field()
    method: str | None = one(str, "NAME", "By default, the job's own.")


@dataclass(frozen=True, eq=False)
class RecalibrateRequest(DataOptions, Skipping, Scheduled):
    """What `recalibrate` is asked to do."""

    data: Dataset | Data = DATA.field()
    model: Model | FilePath | None = MODEL_OR_STARTER.field(None)
    _: KW_ONLY
    sensitivity: float | None = one(
        float, "FRACTION", "What thresholds aim at. By default, what the model's did."
    )
    prevalence: float | None = one(
        float, "P", "The share of the clinic's lesions that should be referred."
    )
    encoder: str | None = MOVED_WEIGHTS.field(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prevalence is not None:
            check_prevalence(self.prevalence)


def check_prevalence(prevalence: float) -> None:
    if not 0 < prevalence < 1:
        raise CutisError("--prevalence must lie between 0 and 1, such as 0.02.")
