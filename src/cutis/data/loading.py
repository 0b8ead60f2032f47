"""Loading one or several sources as a dataset."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.labels.diagnoses import BLANK
from cutis.data.labels.own_diagnoses import class_marks
from cutis.data.labels.policies import EVERY_DIAGNOSIS, labels_for, policy_name
from cutis.data.layouts.truth_table import USUAL_NAMES
from cutis.data.options import DataOptions
from cutis.data.slides.feature_files import is_feature_file
from cutis.data.sources import read_source
from cutis.data.tables.cells import column_key, value_key
from cutis.data.tables.writing import made_distinct
from cutis.errors import CutisError
from cutis.jobs import Job
from cutis.progress import log

One: TypeAlias = str | PathLike[str] | pd.DataFrame
Data: TypeAlias = One | Iterable[One]


def load_dataset(*data: Data, labels: Sequence[str] = (), **options: Any) -> Dataset:
    """Read labelled images as one dataset. At most a few are opened, to tell sections from photos.

    Print the result to see what was understood.

    Parameters:
        data: Tables, dataset folders or data frames. A data frame's paths start from `images`,
            or else from the working folder.
        labels: The labels that `target` gave on other data, which need not all occur here.
        options: How to read the data: the fields of `DataOptions`, such as `label_column`.

    Example:
        >>> cutis.load_dataset("lesions", target="melanoma").labels
        ['melanoma']
    """
    DataOptions.check_keywords("load_dataset", options)
    sources = [source for item in data for source in sources_of(item)]
    return load_labelled(sources, DataOptions(**options), labels)


def load_labelled(data: Data, options: DataOptions, labels: Sequence[str] = ()) -> Dataset:
    """Load one row for each image whose truth is known."""
    dataset = _not_empty(without_unlabelled(_read_all(data, options, labels, needs_truth=True)))
    return _not_empty(_without_repeats(dataset))


def load_listings(data: Data, options: DataOptions) -> Dataset:
    """Load every row that names an image, even a repeated one or one with unknown truth."""
    return _not_empty(_read_all(data, options, (), needs_truth=False))


def _read_all(
    data: Data, options: DataOptions, labels: Sequence[str], needs_truth: bool
) -> Dataset:
    sources = sources_of(data)
    if not sources:
        raise CutisError("no dataset was given.")
    named = zip(sources, _source_names(sources), strict=True)
    dataset = combine([read_source(source, name, options, needs_truth) for source, name in named])
    for condition in options.where:
        dataset = dataset.without(~_meets(dataset, condition), f"not {condition}")
    _refuse_pictures_among_features(dataset)
    if dataset.job.labels_from_diagnosis and len(dataset):
        policy = policy_name(options.target)
        dataset = dataset.with_labels([*labels] or labels_for(dataset.cases, policy), policy)
    elif dataset.exclusive:  # A class that only other sources or filtered rows have is none here.
        classes = sorted(set(dataset.cases["diagnosis"]) - {""})
        dataset = replace(dataset, truth=class_marks(dataset.cases["diagnosis"], classes))
    return dataset


def _refuse_pictures_among_features(dataset: Dataset) -> None:
    for case in dataset.cases.itertuples() if dataset.has_feature_files else ():
        if not is_feature_file(case.content) and case.content.is_file():
            raise CutisError(
                f'{case.place}: "{case.image}" is no HDF5 file of features, as other rows are. '
                "One model reads either pictures or stored features. List only one kind."
            )


def as_dataset(data: Dataset | Data, options: DataOptions, labels: Sequence[str] = ()) -> Dataset:
    """Load the data unless it is a dataset already, and say what it holds."""
    if isinstance(data, Dataset) and (given := options.given()):
        raise CutisError(f"give {', '.join(given)} to load_dataset, as the data is already read.")
    dataset = data if isinstance(data, Dataset) else load_labelled(data, options, labels)
    log.info("%r", dataset)
    return dataset


def labelled_like(
    data: Dataset | Data, options: DataOptions, job: Job, labels: list[str], policy: str
) -> Dataset:
    """Load further data with the labels of a model or a training set."""
    if job.labels_from_diagnosis and not isinstance(data, Dataset):
        options = replace(options, target=policy)
    elif policy == EVERY_DIAGNOSIS and not isinstance(data, Dataset):
        options = replace(options, target=policy, job=job.name)
    given = as_dataset(data, options, labels)
    if given.job != job:
        raise CutisError(f"{given.name} is data for {given.job}, but data for {job} is needed.")
    if job.reads_tissue and given.policy != policy:
        has, needed = ("diagnoses", "terms") if given.exclusive else ("terms", "diagnoses")
        raise CutisError(f"{given.name} is labelled with {has}, but {needed} are needed.")
    labelled = without_unlabelled(given.with_labels(labels, policy))
    if not len(labelled):
        raise CutisError(f"no image of {given.name} is labelled for {', '.join(labels)}.")
    labelled.log_left_out(since=given)
    return labelled


def _not_empty(dataset: Dataset) -> Dataset:
    if not len(dataset):
        raise CutisError(f"no labelled image is left.\n{dataset!r}")
    return dataset


def sources_of(data: Data) -> list[Path | pd.DataFrame]:
    """List one source or several as paths and data frames."""
    items = [data] if isinstance(data, str | PathLike | pd.DataFrame) else data
    return [item if isinstance(item, pd.DataFrame) else Path(item).expanduser() for item in items]


def without_unlabelled(dataset: Dataset) -> Dataset:
    reason = BLANK if dataset.exclusive and dataset.job.reads_tissue else dataset.job.unlabelled
    return dataset.without(np.isnan(dataset.y).all(axis=1), reason)


def combine(parts: Sequence[Dataset]) -> Dataset:
    """Put datasets together as one, with a `source` column.

    A term that a source never uses is unknown there. A table's own `source` is `input_source`.
    """
    if len(parts) == 1:
        return parts[0]
    if len({(part.job, part.has_bags) for part in parts if len(part)}) > 1:
        raise CutisError("these datasets are for different jobs, and cannot be used together.")
    if len({part.exclusive for part in parts if len(part) and part.job.reads_tissue}) > 1:
        raise CutisError(
            "some of these datasets have terms, and some only diagnoses. To learn the diagnoses "
            "of all, add --target diagnosis."
        )
    if len({part.has_feature_files for part in parts if len(part)}) > 1:
        raise CutisError("one model reads either pictures or stored features. Give only one kind.")
    spelling: dict[str, str] = {}

    def respelt(name: str) -> str:
        return spelling.setdefault(column_key(name), name)

    cases = pd.concat([part.cases for part in parts], ignore_index=True)
    table = pd.concat([_own_columns(p).rename(columns=respelt) for p in parts], ignore_index=True)
    table["source"] = cases["source"]
    return replace(
        parts[0],
        cases=cases,
        table=table.fillna(""),
        truth=pd.concat([part.truth for part in parts], ignore_index=True),
        readings=tuple(line for part in parts for line in part.readings),
        private_columns=frozenset(respelt(name) for p in parts for name in p.private_columns),
        left_out=tuple(row for part in parts for row in part.left_out),
        has_specimens=any(part.has_specimens for part in parts),
        is_checked=all(part.is_checked for part in parts),
    )


def _own_columns(part: Dataset) -> pd.DataFrame:
    combined = "source" in part.table and part.table["source"].equals(part.cases["source"])
    return part.table.drop(columns="source") if combined else made_distinct(part.table, ["source"])


def _source_names(sources: list[Path | pd.DataFrame]) -> list[str]:
    def name(path: Path) -> str:
        if path.is_dir():
            return path.name
        return path.parent.name if path.stem.lower() in USUAL_NAMES else path.stem

    names = [name(s.resolve()) if isinstance(s, Path) else "data frame" for s in sources]
    return [f"{n} {k + 1}" if names.count(n) > 1 else n for k, n in enumerate(names)]


def _meets(dataset: Dataset, condition: str) -> np.ndarray:
    match = re.fullmatch(r"(.+?)(!?=)(.*)", condition)
    if not match:
        raise CutisError(f'--where "{condition}" is not COLUMN=A,B or COLUMN!=A,B.')
    cells, values = dataset.column(match[1]), set(map(value_key, match[3].split(",")))
    listed = cells.isin([cell for cell in cells.unique() if value_key(cell) in values]).to_numpy()
    return listed if match[2] == "=" else ~listed


def _without_repeats(dataset: Dataset) -> Dataset:
    """Keep one row of each image, and link the groups of all the rows that name it."""
    if dataset.has_bags:
        return dataset
    first: dict[object, int] = {}
    links = list(dataset.cases["links"])
    original = np.arange(len(dataset))
    for row, content in enumerate(dataset.cases["content"]):
        original[row] = first.setdefault(links[row].get("image") or content, row)
        if original[row] != row:
            links[original[row]].update({repr(link): link for link in links[row].values()})
    listings = dataset.truth.groupby(original)
    disputed = (listings.transform("max") > listings.transform("min")).any(axis=1).to_numpy()
    repeated = original != np.arange(len(dataset))
    dataset = dataset.without(disputed, "the image is listed with conflicting labels")
    return dataset.without(repeated[~disputed], "the image is already listed")
