"""The three subsets of the Atlas (derm7pt) on which Fornaciali et al. report."""

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.layouts.image_paths import files_under
from cutis.data.tables.cells import yes_or_no
from cutis.data.tables.delimited import read_text
from cutis.data.tables.table import read_table
from cutis.errors import CutisError, check_choice
from cutis.evaluation.protocols import Trial, cross_validation, given_folds
from cutis.progress import counted, log

PAPER_FOLDS = 10


@dataclass(frozen=True)
class AtlasSubset:
    name: str
    list_prefix: str
    difficulties: tuple[str, ...]
    keeps_hairy: bool


SUBSETS = {
    "lm": AtlasSubset("LM", "lm", ("low", "medium"), keeps_hairy=False),
    "lm+": AtlasSubset("LM+", "lmplus", ("low", "medium"), keeps_hairy=True),
    "lmh": AtlasSubset("LMH", "lmh", ("low", "medium", "high"), keeps_hairy=False),
}


def subset_named(name: str) -> AtlasSubset:
    key = name.lower().replace("plus", "+")
    check_choice("subset", key, SUBSETS)
    return SUBSETS[key]


def listed(dataset: Dataset, subset: AtlasSubset, lists: Path) -> np.ndarray:
    """Mark the images that the subset's published lists name."""
    return _stems(dataset).isin(_read_lists(lists, subset.list_prefix).index).to_numpy()


def exact_trial(dataset: Dataset, subset: AtlasSubset, lists: Path) -> Trial:
    """Divide by the published folds, which are joined to the images by file stem."""
    listed = _read_lists(lists, subset.list_prefix)
    stems = _stems(dataset)
    unmatched = sorted(set(listed.index) - set(stems))
    if len(unmatched) == len(listed):
        raise CutisError(
            f"no name in the {subset.name} lists under {lists} is an image of this data."
        )
    trial = given_folds(dataset, stems.map(listed["fold"]).fillna(""), "the published lists")
    description = trial.description
    if unmatched:
        log.warning("%s: listed but not in the data: %s", subset.name, ", ".join(unmatched))
        description += f"; {counted(len(unmatched), 'listed name')} matched no image"
    positive = stems.map(listed["positive"]).to_numpy(dtype=float)
    if "melanoma" in dataset.labels and (
        disputed := (positive + dataset.truth["melanoma"] == 1).sum()
    ):
        description += f"; {counted(disputed, 'listed label')} gave way to the dataset's own"
    return _named(trial, subset, description)


def approximate_trial(
    dataset: Dataset, subset: AtlasSubset, hairy: Path | None, folds: int, seed: int
) -> Trial:
    """Cross-validate on a subset chosen by difficulty, as no column records hair or rulers."""
    chosen = dataset.column("difficulty").str.casefold().isin(subset.difficulties)
    how = f"{', '.join(subset.difficulties)} difficulty"
    if hairy and not subset.keeps_hairy:
        names = {_stem(name) for name in re.split(r"[\s,;\"]+", read_text(hairy))}
        excluded = chosen & _stems(dataset).isin(names)
        chosen &= ~excluded
        how += f", less {counted(excluded.sum(), 'listed image')}"
    trial = cross_validation(dataset, folds, seed, np.flatnonzero(chosen))
    return _named(
        trial, subset, f"{trial.description} on an approximate subset ({how}), not the paper's own"
    )


def _named(trial: Trial, subset: AtlasSubset, description: str) -> Trial:
    return replace(
        trial, description=description, name=subset.name, columns={"subset": subset.name}
    )


def _read_lists(folder: Path, prefix: str) -> pd.DataFrame:
    """Read `fold` and `positive` by stem from the test lists, which imply the training lists."""
    rows: dict[str, tuple[str, bool | None]] = {}
    for path in files_under(folder):
        if match := re.fullmatch(rf"{prefix}_test_(\d+)\.\w+", path.name.lower()):
            table = read_table(path, ["Image", "Positive"])
            images, positives = (table.cells[table.require(name)] for name in ("Image", "Positive"))
            for stem, positive in zip(map(_stem, images), positives, strict=True):
                if rows.setdefault(stem, (match[1], yes_or_no(positive)))[0] != match[1]:
                    raise CutisError(f'{path.name}: "{stem}" is in another test list too.')
    if not rows:
        raise CutisError(f"{folder} holds no fold list such as {prefix}_test_1.csv.")
    return pd.DataFrame(rows.values(), index=list(rows), columns=["fold", "positive"])


def _stems(dataset: Dataset) -> pd.Series:
    return dataset.cases["image"].map(_stem)


def _stem(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).stem.casefold()
