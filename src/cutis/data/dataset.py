"""A case, and a dataset of labelled cases with the groups that they fall into."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cutis.data.groups import Link, connect
from cutis.data.labels.policies import DEFAULT, EVERY_DIAGNOSIS, REFERABLE, refers_on, truth_for
from cutis.data.slides.feature_files import is_feature_file
from cutis.data.tables.table import Table
from cutis.jobs import Job
from cutis.progress import counted, log

MAIN, HELD_OUT, ADDED = "main", "held out", "added to training"
"""The roles of cases in an evaluation. Its rows are in this order."""


class Case(NamedTuple):
    """What gets one answer: an image, or several that `Dataset.joined` made into one.

    These fields are the columns of `Dataset.cases`, at every stage. A lesion or a specimen of
    several images has its own name, digest and members, and the other fields of its first image.
    """

    image: str
    """Its name, as the user wrote it."""
    content: Any
    """The image's path, or a ready-made bag."""
    source: str
    place: str
    """The file and row that list it."""
    links: dict[str, Link]
    """Its ids by kind. Cases that share one are a group."""
    written: str = ""
    """A lesion's diagnosis as the table has it."""
    diagnosis: str = ""
    """In the taxonomy for a lesion; in lower case for a biopsy."""
    report: str = ""
    specimen: str = ""
    mpp: float = 0.0
    """Microns per pixel, for when neither its row nor its file says; 0 if unknown."""
    mask: Path | None = None
    role: str = MAIN
    members: tuple[int, ...] = ()
    """The rows of `Dataset.images` that were joined into it."""
    digest: str = ""
    """The SHA-256 of its content. Checking fills in this and, for an image, the fields below."""
    fingerprint: Any = None
    """An array that recognises altered copies."""
    size: Any = None
    """Width and height."""
    frame: int = 0
    """The percentage of its edge that is black."""
    border: Any = None
    """The colour of its edge."""


def cases_frame(**columns: Any) -> pd.DataFrame:
    """Make a table with a column per field of `Case`. Those not given take their defaults."""
    rows = len(columns["image"])
    defaults = {name: [value] * rows for name, value in Case._field_defaults.items()}
    return pd.DataFrame(defaults | columns)[list(Case._fields)]


class LeftOut(NamedTuple):
    image: str
    place: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Labelled cases. `cases`, `table` and `truth` each have a row per case, numbered from 0."""

    job: Job
    cases: pd.DataFrame
    """A column per field of `Case`."""
    table: pd.DataFrame
    """The user's own columns, as text: covariates such as age, subgroups and folds."""
    truth: pd.DataFrame
    """A column per label: 1, 0, or NaN where unknown."""
    policy: str = DEFAULT
    readings: tuple[str, ...] = ()
    """How each source was understood."""
    private_columns: frozenset[str] = frozenset()
    """Ids, paths and report text, which a shareable report may not show."""
    left_out: tuple[LeftOut, ...] = ()
    has_specimens: bool = False
    """Whether `--bag-column` said which images are one specimen."""
    is_checked: bool = False
    """Whether the files were read, so that cases have digests and copies are linked."""
    unit: str = "image"
    """What one case is called when they are counted."""
    images: "Dataset | None" = None
    """The single images, once they have been joined into these cases."""
    exclusive: bool = False
    """Whether the labels are the classes of one distribution, so that a case has just one. Coarse
    truth is then NaN at each class that it may be, and a row of zeros is of some other class."""

    def __post_init__(self) -> None:
        if tuple(self.cases.columns) != Case._fields:
            raise TypeError(f"the columns {list(self.cases.columns)} are not the fields of Case")

    def __len__(self) -> int:
        return len(self.cases)

    def __repr__(self) -> str:
        return "\n".join(self.describe())

    def _repr_html_(self) -> str:
        summary = escape("\n".join(self.describe()))
        rows = self.to_frame().head()
        shown = rows.to_html(max_cols=16, na_rep="unknown", float_format="{:g}".format)
        return f"<pre>{summary}</pre>{shown}"

    def to_frame(self) -> pd.DataFrame:
        """Give a row per case: its name, source, group and diagnosis, and a column per label."""
        cases = self.cases[["image", "source"]].assign(group=self.groups)
        return pd.concat([cases, self.cases["diagnosis"], self.truth], axis=1)

    @property
    def labels(self) -> list[str]:
        return list(self.truth.columns)

    @property
    def y(self) -> np.ndarray:
        return self.truth.to_numpy(dtype=float)

    @cached_property
    def groups(self) -> np.ndarray:
        """Number each case's group: those that any chain of ids or copies ties together."""
        return connect([links.values() for links in self.cases["links"]])

    def count_groups(self, rows: np.ndarray | pd.Series | slice = slice(None)) -> int:
        """Count the groups among these rows, or among all."""
        return len(np.unique(self.groups[rows]))

    def class_sizes(self, label: str) -> tuple[int, int]:
        """Count the groups with a case that is positive for a label, and with a negative one."""
        truth = self.truth[label]
        return self.count_groups(truth == 1), self.count_groups(truth == 0)

    @cached_property
    def lesions(self) -> np.ndarray:
        """Number each image's lesion. An image with no lesion id is its own lesion."""
        return connect([[k["lesion"]] if "lesion" in k else [] for k in self.cases["links"]])

    @property
    def has_bags(self) -> bool:
        """Whether the cases are ready-made bags rather than images."""
        return any(isinstance(content, np.ndarray) for content in self.cases["content"][:1])

    @cached_property
    def has_feature_files(self) -> bool:
        """Whether the cases are HDF5 files of a slide's patch features."""
        return any(map(is_feature_file, self.cases["content"]))

    @property
    def has_pictures(self) -> bool:
        return not (self.has_bags or self.has_feature_files)

    @property
    def name(self) -> str:
        return " + ".join(self.cases["source"].unique())

    def case(self, row: int) -> Case:
        return Case(*self.cases.iloc[row])

    def with_fields(self, **fields: Any) -> Self:
        """Set fields of `Case`, each to one value or to a value per case."""
        return replace(self, cases=self.cases.assign(**fields))

    def joined(self, members: Sequence[list[int]], names: Sequence[str], unit: str) -> Self:
        """Make one case of each set of rows. It takes the truth and the columns of the first."""
        first = np.array([rows[0] for rows in members])
        digests = self.cases["digest"].to_numpy()
        # Any of its images may be what ties a case to its group.
        links = zip(self.cases["links"][first], self.groups[first], strict=True)
        return replace(self.take(first), unit=unit, images=self).with_fields(
            image=names,
            links=[own | {"group": Link("", "group", str(group))} for own, group in links],
            members=[tuple(rows) for rows in members],
            digest=[_joint_digest(digests[rows]) for rows in members],
        )

    def images_of(self, rows: np.ndarray) -> "Dataset":
        """Give the single images of these cases, in order."""
        if self.images is None:
            return self.take(rows)
        return self.images.take(np.concatenate(list(self.cases["members"][rows])))

    def column(self, name: str) -> pd.Series:
        """Find one of the user's columns, however its name is spelt, or refuse."""
        return self.table[Table(Path(self.name), self.table).require(name)]

    def take(self, rows: np.ndarray) -> Self:
        cases, table, truth = (
            frame.iloc[rows].reset_index(drop=True)
            for frame in (self.cases, self.table, self.truth)
        )
        return replace(self, cases=cases, table=table, truth=truth)

    def without(self, dropped: np.ndarray | pd.Series, reason: str) -> Self:
        """Leave out the rows marked in `dropped`, and record them with the reason."""
        dropped = np.asarray(dropped, dtype=bool)
        if not dropped.any():
            return self
        cases = self.cases.loc[dropped, ["image", "place"]].itertuples(index=False, name=None)
        records = [LeftOut(image, place, reason) for image, place in cases]
        kept = self.take(np.flatnonzero(~dropped))
        return replace(kept, left_out=(*self.left_out, *records))

    def only(self, labels: list[str]) -> Self:
        """Keep these of its labels."""
        if self.exclusive:  # Which classes there are decides what a coarse diagnosis is.
            return self.with_labels(labels, self.policy)
        return replace(self, truth=self.truth[labels])

    def with_labels(self, labels: list[str], policy: str) -> Self:
        """Give the same cases the truth of other labels, such as a model's."""
        if not self.job.labels_from_diagnosis:
            unseen = 0.0 if self.exclusive else np.nan
            return replace(self, truth=self.truth.reindex(columns=labels, fill_value=unseen))
        truth = truth_for(self.cases, labels, policy)
        return replace(self, truth=truth, policy=policy, exclusive=policy == EVERY_DIAGNOSIS)

    def for_referral(self) -> Self:
        """Give lesions whose labels are diagnoses the one label `referable` instead."""
        harmless = np.logical_not(refers_on(self.labels, self.policy))
        restated = self.with_labels([REFERABLE], REFERABLE)
        # As a class, "non-melanoma" is not referred, though the taxonomy leaves that open.
        is_harmless = (self.y[:, harmless] == 1).any(axis=1, keepdims=True)
        return replace(restated, truth=restated.truth.mask(restated.truth.isna() & is_harmless, 0))

    def describe(self) -> list[str]:
        groups = counted(self.count_groups(), "group")
        lines = [*self.readings, f"{counted(len(self), 'image')} in {groups}"]
        for label, column in self.truth.items():
            unknown = f", {column.isna().sum():,} unknown" if column.hasnans else ""
            counts = f"{(column == 1).sum():,} positive, {(column == 0).sum():,} negative"
            lines.append(f"  {label}: {counts}{unknown}")
        return lines + self._describe_left_out()

    def log_left_out(self, since: "Dataset") -> None:
        """Say which rows were left out after that earlier stage."""
        for line in self._describe_left_out(len(since.left_out)):
            log.info("%s", line)

    def _describe_left_out(self, since: int = 0) -> list[str]:
        rows = self.left_out[since:]
        first = {row.reason: row.place for row in reversed(rows)}
        return [
            f"Left out {counted(count, 'row')}: {reason} (first: {first[reason]})"
            for reason, count in Counter(row.reason for row in rows).items()
        ]


def _joint_digest(digests: np.ndarray) -> str:
    joined = "".join(sorted(digests))
    return hashlib.sha256(joined.encode()).hexdigest() if joined and len(digests) > 1 else joined
