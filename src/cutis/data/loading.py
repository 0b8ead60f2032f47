"""Loading one or several sources as a dataset."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cutis.data.dataset import SCREENING, Dataset
from cutis.data.options import DataOptions
from cutis.data.policies import labels_for, policy_name
from cutis.data.sheets import USUAL_NAMES
from cutis.data.sources import read_source
from cutis.data.tables import column_key
from cutis.errors import CutisError

Data = str | PathLike[str] | Iterable[str | PathLike[str]]


def load_dataset(*data: Data, **options: Any) -> Dataset:
    """Read tables or dataset folders as one dataset. For the options, see `DataOptions`.

    No image is opened yet. Print the result to see what was understood.
    """
    settings = DataOptions(**options)
    paths = [path for item in data for path in as_paths(item)]
    if not paths:
        raise CutisError("no dataset was given.")
    names = _source_names(paths)
    dataset = combine([read_source(*source, settings) for source in zip(paths, names, strict=True)])
    for condition in settings.where:
        dataset = dataset.without(~_meets(dataset, condition), f"not {condition}")
    if dataset.job == SCREENING and len(dataset):
        policy = policy_name(settings.target)
        dataset = dataset.with_labels(labels_for(dataset.cases, policy), policy)
    dataset = _without_repeats(without_unlabelled(dataset))
    if not len(dataset):
        raise CutisError(f"no labelled image is left.\n{dataset!r}")
    return dataset


def as_paths(data: Data) -> list[Path]:
    return [Path(path) for path in ([data] if isinstance(data, str | PathLike) else data)]


def without_unlabelled(dataset: Dataset) -> Dataset:
    reason = "the diagnosis settles no label" if dataset.job == SCREENING else "no report or terms"
    return dataset.without(np.isnan(dataset.y).all(axis=1), reason)


def combine(parts: Sequence[Dataset]) -> Dataset:
    """With a `source` column. A term that a source never uses is unknown there."""
    if len(parts) == 1:
        return parts[0]
    if len({(part.job, part.has_bags) for part in parts if len(part)}) > 1:
        raise CutisError("these datasets are for different jobs, and cannot be used together.")
    spelling: dict[str, str] = {}

    def respelt(name: str) -> str:
        return spelling.setdefault(column_key(name), name)

    cases = pd.concat([part.cases for part in parts], ignore_index=True)
    table = pd.concat([part.table.rename(columns=respelt) for part in parts], ignore_index=True)
    table[respelt("source")] = cases["source"]
    return replace(
        parts[0],
        cases=cases,
        table=table.fillna(""),
        truth=pd.concat([part.truth for part in parts], ignore_index=True),
        readings=tuple(line for part in parts for line in part.readings),
        private_columns=frozenset(respelt(name) for p in parts for name in p.private_columns),
        left_out=tuple(row for part in parts for row in part.left_out),
    )


def _source_names(paths: list[Path]) -> list[str]:
    def name(path: Path) -> str:
        if path.is_dir():
            return path.name
        return path.parent.name if path.stem.lower() in USUAL_NAMES else path.stem

    names = [name(path.resolve()) for path in paths]
    return [f"{n} {k + 1}" if names.count(n) > 1 else n for k, n in enumerate(names)]


def _meets(dataset: Dataset, condition: str) -> np.ndarray:
    match = re.fullmatch(r"(.+?)(!?=)(.*)", condition)
    if not match:
        raise CutisError(f'--where "{condition}" is not COLUMN=A,B or COLUMN!=A,B.')
    cells = dataset.column(match[1]).str.casefold()
    listed = cells.isin([value.strip().casefold() for value in match[3].split(",")]).to_numpy()
    return listed if match[2] == "=" else ~listed


def _without_repeats(dataset: Dataset) -> Dataset:
    """An image counts once, and links the groups of all the rows that name it."""
    if dataset.has_bags:
        return dataset
    first: dict[object, int] = {}
    links, y = list(dataset.cases["links"]), dataset.y
    original = np.arange(len(dataset))
    for row, content in enumerate(dataset.cases["content"]):
        original[row] = first.setdefault(links[row].get("image") or content, row)
        if original[row] != row:
            links[original[row]].update({repr(link): link for link in links[row].values()})
    disputed = np.isin(original, original[(y + y[original] == 1).any(axis=1)])
    repeated = original != np.arange(len(dataset))
    dataset = dataset.without(disputed, "the image is listed with conflicting labels")
    return dataset.without(repeated[~disputed], "the image is already listed")
