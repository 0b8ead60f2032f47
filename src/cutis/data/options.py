"""What a user can say about a dataset that is not recognised as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cutis.data.images.scales import check_mpp
from cutis.data.labels.policies import DEFAULT


@dataclass(frozen=True)
class DataOptions:
    """The keyword arguments of `load_dataset`; each is also a command-line option."""

    images: str | Path | None = None
    """The folder that holds the images, if they are not below the table's."""
    image_column: str | None = None
    label_column: str | None = None
    report_column: str | None = None
    group_column: str | None = None
    """A column of patient ids, or "none" to say that no unrecognised column holds any."""
    bag_column: str | None = None
    """A column of specimen ids: a term need show in only one of a specimen's images."""
    mpp: float | None = None
    """Microns per pixel of the biopsy images whose row and file do not say."""
    mapping: Mapping[str, str] = field(default_factory=dict)
    """Written diagnosis to its name in the taxonomy, or to "skip"."""
    target: str = DEFAULT
    vocabulary: str | Path | None = None
    where: Sequence[str] = ()
    """Filters such as "sex=female" or "location!=acral,genital areas"."""

    def __post_init__(self) -> None:
        check_mpp(self.mpp)

    @property
    def conditions(self) -> Sequence[str]:
        return [self.where] if isinstance(self.where, str) else self.where

    @property
    def named_columns(self) -> list[str]:
        named = (self.image_column, self.label_column, self.report_column, self.group_column)
        return [name for name in (*named, self.bag_column) if name]
