"""The options of `screen` and `annotate`. `cutis.options` says how to add one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

from cutis.data.options import DataOptions
from cutis.errors import CutisError
from cutis.options import FilePath, Flag, Scheduled, one, switch

if TYPE_CHECKING:
    from cutis.data.inputs import Inputs

INPUTS = Flag(str, "INPUT...", "Images, folders or tables.", repeated=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoringOptions(Scheduled):
    """What `screen` and `annotate` share."""

    @classmethod
    def check_keywords(cls, verb: str, names: Iterable[str]) -> None:
        """Refuse an option that chooses or labels training data, as it would be ignored."""
        own = [option.name for option in fields(cls)]
        if unused := [name for name in names if name not in own]:
            reading = [name for name in DataOptions.flags() if name in own]
            raise CutisError(
                f"{verb} does not use {', '.join(unused)}. For reading its inputs it takes "
                f"{', '.join(reading)}. To score only some rows, give it a data frame of those."
            )

    @property
    def reading(self) -> DataOptions:
        """How to read the tables among the inputs."""
        return DataOptions.among(self)


@dataclass(frozen=True, eq=False)
class ScreenRequest(ScoringOptions):
    """What `screen` is asked to do."""

    inputs: Inputs = INPUTS.field()
    per_lesion: bool = switch("One decision for the photos that share a lesion_id.")
    turns: bool = switch("Average over eight flips and turns, at eight times the cost.")
    _: KW_ONLY
    differential: bool = switch("Add the probability of each diagnosis.")
    submission: str | None = one(str, "CHALLENGE", "Its file: isic2018, isic2019 or milk10k.")
    explain: FilePath | None = one(Path, "DIR", "Write a page with heat maps for each photo.")
    images: str | Path | None = DataOptions.shared("images")
    image_column: str | None = DataOptions.shared("image_column")
    group_column: str | None = DataOptions.shared("group_column")

    def __post_init__(self) -> None:
        super().__post_init__()
        others = [n for n in ("explain", "differential", "group_column") if getattr(self, n)]
        if self.submission and others:
            raise CutisError(
                f"--submission writes the challenge's own rows and columns. Drop "
                f"{', '.join(map(self.flag_name, others))}."
            )
        if self.group_column and not self.per_lesion:
            raise CutisError(
                "--group-column only tells apart the lesions of --per-lesion. Add that, or drop it."
            )


@dataclass(frozen=True, eq=False)
class AnnotateRequest(ScoringOptions):
    """What `annotate` is asked to do."""

    inputs: Inputs = INPUTS.field()
    diagnoses: FilePath | None = one(Path, "RATES", "Term rates per diagnosis, to rank diagnoses.")
    explain: FilePath | None = one(Path, "DIR", "Write each term's evidence: pages and GeoJSON.")
    _: KW_ONLY
    bag_column: str | None = DataOptions.shared("bag_column")
    group_column: str | None = DataOptions.shared("group_column")
    mpp: float | None = DataOptions.shared("mpp")
    images: str | Path | None = DataOptions.shared("images")
    image_column: str | None = DataOptions.shared("image_column")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.group_column and not self.bag_column:
            raise CutisError(
                "--group-column only tells apart the specimens of --bag-column. Add that, or "
                "drop it."
            )
