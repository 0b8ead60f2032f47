"""What a user can say about a dataset that is not recognised as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cutis.errors import check_choice
from cutis.jobs import JOBS
from cutis.options import Flag, Options, one, pairs, several

DATA = Flag(Path, "DATA...", "Tables or dataset folders.", repeated=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class DataOptions(Options):
    """The keywords of `load_dataset`, which every command that reads a dataset also takes."""

    target: str | None = one(
        str, "POLICY", "melanoma, malignant, referable, diagnosis, or your own positive values."
    )
    job: str | None = one(
        str, "NAME", "screening or annotation, where a table of diagnoses does not show which."
    )
    images: str | Path | None = one(Path, "DIR", "Where the table's images are.")
    image_column: str | None = one(str, "NAME", "The column of images.")
    label_column: str | None = one(str, "NAME", "The column of diagnoses.")
    report_column: str | None = one(str, "NAME", "The column of reports.")
    group_column: str | None = one(str, "NAME", "The column of patient ids, or none.")
    bag_column: str | None = one(str, "NAME", "The column of specimens with several images.")
    mpp: float | None = one(float, "MICRONS", "Per pixel, for biopsy images that state no scale.")
    mapping: Mapping[str, str] | None = pairs(
        "--map", "TEXT=CLASS", "What a diagnosis means; repeatable."
    )
    where: Sequence[str] = several(str, "COLUMN=A,B", "Keep these rows; != drops them.")
    vocabulary: str | Path | None = one(
        Path, "NAME|TOML", "The terms to read: default, dermpath, zh, or the lab's own file."
    )

    def __post_init__(self) -> None:
        from cutis.data.images.scales import check_mpp

        super().__post_init__()
        check_mpp(self.mpp)
        if self.job is not None:
            check_choice("job", self.job, JOBS)

    @staticmethod
    def among(record: Options) -> "DataOptions":
        """Pick out those of a record's options that say how to read its data."""
        return DataOptions(**record.given(*(DataOptions.flags().keys() & vars(record))))

    @property
    def reading(self) -> "DataOptions":
        """These options alone, without those that a command adds."""
        return DataOptions.among(self)

    @property
    def named_columns(self) -> list[str]:
        named = (self.image_column, self.label_column, self.report_column, self.group_column)
        return [name for name in (*named, self.bag_column) if name]
