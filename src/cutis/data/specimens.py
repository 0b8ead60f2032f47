"""Several images under one report: a term need show in only one of them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from cutis.data.bags import Subset
from cutis.data.dataset import Dataset
from cutis.data.groups import SPECIMEN, GroupColumns, Link, connect, rows_by_key
from cutis.data.tables.table import Table

DOUBTED = 0.5


@dataclass(frozen=True, eq=False)
class Specimen:
    """The bags of a specimen's images. `np.asarray` reads them and joins their instances."""

    images: Sequence

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate([np.asarray(bag) for bag in images_of(self)], dtype=dtype)


def images_of(sample: Any) -> list:
    """List the bag of each image of a specimen. A lone image is its own specimen."""
    if not isinstance(sample, Specimen):
        return [sample]
    return [sample.images[k] for k in range(len(sample.images))]


class AllImages(Sequence):
    """The images of many specimens in one lazy sequence, for what works image by image."""

    def __init__(self, specimens: Sequence[Specimen] | np.ndarray) -> None:
        self._specimens = [specimens[k] for k in range(len(specimens))]
        self._starts = [0, *accumulate(len(specimen.images) for specimen in self._specimens)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        specimen = bisect_right(self._starts, index) - 1
        return self._specimens[specimen].images[index - self._starts[specimen]]

    def regrouped(self, images: Sequence) -> list[Specimen]:
        """Gather by specimen something made of each image, such as its description."""
        spans = zip(self._starts, self._starts[1:], strict=False)
        return [Specimen(Subset(images, np.arange(*span))) for span in spans]


def specimen_numbers(links: Iterable[dict[str, Link]], tables: Iterable[str]) -> np.ndarray:
    """Number each image's specimen. Ids belong to their table; an image with none is alone."""
    rows = zip(links, tables, strict=True)
    return connect([[(table, own[SPECIMEN])] if SPECIMEN in own else [] for own, table in rows])


def specimen_names(
    table: Table, columns: GroupColumns, links: Iterable[dict[str, Link]]
) -> list[str]:
    """Name each row's specimen. Ids that repeat between patients are written as `P01/A`."""
    ids = [own.get(SPECIMEN) for own in links]
    names = table.cells[columns.specimen].where([bool(own) for own in ids], "")
    if columns.patient and len(set(names) - {""}) < len(set(ids) - {None}):
        patients = table.cells[columns.patient]
        names = names.mask((names != "") & (patients != ""), patients + "/" + names)
    return list(names)


def shared_truth(truth: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """Give all a specimen's rows the terms that any names, as a report is often written once.

    As within one report, present beats uncertain, which beats absent. Unlabelled rows say nothing.
    """
    said = truth.fillna(DOUBTED).where(truth.notna().any(axis=1), axis=0)
    shared = said.groupby(specimen_numbers(cases["links"], cases["source"])).transform("max")
    return shared.mask(shared == DOUBTED)


def by_specimen(dataset: Dataset) -> Dataset:
    """Join each specimen's images into one case, named by its id, if there are specimens."""
    if not dataset.has_specimens:
        return dataset
    cases = dataset.cases
    members = rows_by_key(specimen_numbers(cases["links"], cases["source"]))
    names = cases["specimen"].where(cases["specimen"] != "", cases["image"]).to_numpy()
    return dataset.joined(members, [names[rows[0]] for rows in members], "specimen")


def by_case(cases: Dataset, features: Sequence) -> Sequence:
    """Gather the features of single images by the cases that those were joined into."""
    if cases.images is None:
        return features
    return [Specimen(Subset(features, np.array(rows))) for rows in cases.cases["members"]]
