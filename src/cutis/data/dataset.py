"""Labelled images, with the groups that they fall into."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cutis.data.groups import connect
from cutis.data.labels.policies import DEFAULT, truth_for
from cutis.data.tables.table import Table
from cutis.jobs import Job
from cutis.progress import counted


class LeftOut(NamedTuple):
    image: str
    place: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`cases`, `table` and `truth` each have one row per image, numbered from 0."""

    job: Job
    cases: pd.DataFrame
    """`image` as written; `content`, its path or its ready-made bag; `source`; `place`, the file
    and row; `links` by kind; `diagnosis` as `written` and in the taxonomy; `report`."""
    table: pd.DataFrame
    """The user's own columns, as text."""
    truth: pd.DataFrame
    """A column per label: 1, 0, or NaN where unknown."""
    policy: str = DEFAULT
    readings: tuple[str, ...] = ()
    """How each source was understood."""
    private_columns: frozenset[str] = frozenset()
    """Ids, paths and report text, which a shareable report may not show."""
    left_out: tuple[LeftOut, ...] = ()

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
        """One row per image: its name, source, group and diagnosis, and a column per label."""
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
        return connect([links.values() for links in self.cases["links"]])

    @cached_property
    def lesions(self) -> np.ndarray:
        """An image with no lesion id is its own lesion."""
        return connect([[k["lesion"]] if "lesion" in k else [] for k in self.cases["links"]])

    @property
    def has_bags(self) -> bool:
        """Whether the cases are ready-made bags rather than images."""
        return any(isinstance(content, np.ndarray) for content in self.cases["content"][:1])

    @property
    def unit(self) -> str:
        """What one case is: a specimen once its images are joined, and so counted."""
        return "specimen" if "images" in self.cases else "image"

    @property
    def name(self) -> str:
        return " + ".join(self.cases["source"].unique())

    def column(self, name: str) -> pd.Series:
        return self.table[Table(Path(self.name), self.table).require(name)]

    def take(self, rows: np.ndarray) -> Self:
        cases, table, truth = (
            frame.iloc[rows].reset_index(drop=True)
            for frame in (self.cases, self.table, self.truth)
        )
        return replace(self, cases=cases, table=table, truth=truth)

    def without(self, dropped: np.ndarray | pd.Series, reason: str) -> Self:
        """The dataset less the rows marked in `dropped`, which are recorded with the reason."""
        dropped = np.asarray(dropped, dtype=bool)
        if not dropped.any():
            return self
        cases = self.cases.loc[dropped, ["image", "place"]].itertuples(index=False, name=None)
        records = [LeftOut(image, place, reason) for image, place in cases]
        kept = self.take(np.flatnonzero(~dropped))
        return replace(kept, left_out=(*self.left_out, *records))

    def with_labels(self, labels: list[str], policy: str) -> Self:
        """The same cases, with the truth of another dataset's or a model's labels."""
        if not self.job.labels_from_diagnosis:
            return replace(self, truth=self.truth.reindex(columns=labels))
        return replace(self, truth=truth_for(self.cases, labels, policy), policy=policy)

    def describe(self) -> list[str]:
        groups = counted(len(np.unique(self.groups)), "group")
        lines = [*self.readings, f"{counted(len(self), 'image')} in {groups}"]
        for label, column in self.truth.items():
            unknown = f", {column.isna().sum():,} unknown" if column.hasnans else ""
            counts = f"{(column == 1).sum():,} positive, {(column == 0).sum():,} negative"
            lines.append(f"  {label}: {counts}{unknown}")
        return lines + self.describe_left_out()

    def describe_left_out(self, since: int = 0) -> list[str]:
        rows = self.left_out[since:]
        first = {row.reason: row.place for row in reversed(rows)}
        return [
            f"Left out {counted(count, 'row')}: {reason} (first: {first[reason]})"
            for reason, count in Counter(row.reason for row in rows).items()
        ]
