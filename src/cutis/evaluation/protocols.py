"""The ways of dividing a dataset into training and test images."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.tables.cells import column_key, is_blank, number_id
from cutis.errors import CutisError
from cutis.evaluation.splits import assign_parts, label_strata
from cutis.progress import counted

ALWAYS_TRAINING = ("train", "training")
VALIDATION = ("val", "valid", "validation", "dev")
MOST_FOLDS = 100


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Trial:
    """One division that all methods share. A run has one per subset or training fraction."""

    description: str
    folds: list[Fold]
    name: str = ""
    columns: dict[str, str | float] = field(default_factory=dict)
    """What sets it apart in predictions.csv."""


def tested_rows(trials: Sequence[Trial]) -> np.ndarray:
    return _union([fold.test for trial in trials for fold in trial.folds])


def trained_rows(trials: Sequence[Trial]) -> np.ndarray:
    return _union([fold.train for trial in trials for fold in trial.folds])


def _union(parts: list[np.ndarray]) -> np.ndarray:
    return np.flatnonzero(np.bincount(np.concatenate(parts)))


def cross_validation(
    dataset: Dataset, count: int, seed: int, rows: np.ndarray | None = None
) -> Trial:
    """Divide the rows into stratified folds that keep each group whole."""
    rows = np.arange(len(dataset)) if rows is None else rows
    groups = dataset.groups[rows]
    most = min(len(np.unique(groups)), MOST_FOLDS)
    if not 2 <= count <= most:
        raise CutisError(
            f"--folds {count}: give at least 2, at most {MOST_FOLDS}, and no more than the "
            f"{len(np.unique(groups))} patients or lesions."
        )
    part = assign_parts(strata(dataset.take(rows), count), groups, [1.0] * count, seed)
    folds = [Fold(str(k + 1), rows[part != k], rows[part == k]) for k in np.unique(part)]
    return Trial(f"{len(folds)}-fold cross-validation, stratified and grouped (seed {seed})", folds)


def given_folds(dataset: Dataset, names: pd.Series, origin: str) -> Trial:
    """Divide by each row's fold name, if any. No fold trains on a group that it tests."""
    names = names.map(lambda name: "" if is_blank(name) else number_id(name.casefold()))
    untested = {"", *ALWAYS_TRAINING}
    if names.str.startswith("test").any():  # Learners tune inside training, so that part joins it.
        untested |= set(VALIDATION)
    tested = sorted(set(names) - untested, key=lambda name: (len(name), name))
    if not tested or len(set(names) - {""}) < 2 or len(tested) > MOST_FOLDS:
        raise CutisError(f"{origin} must name between 2 and {MOST_FOLDS} folds.")
    folds, withheld = [], 0
    for name in tested:
        test, others = (names == name).to_numpy(), ~names.isin(["", name]).to_numpy()
        straddling = others & np.isin(dataset.groups, dataset.groups[test])
        withheld += straddling.sum()
        folds.append(Fold(name, np.flatnonzero(others & ~straddling), np.flatnonzero(test)))
    description = f"the folds given by {origin}"
    if withheld:
        description += (
            f", with {counted(withheld, 'image')} kept out of the training for a fold that tests "
            "the same group"
        )
    return Trial(description, folds)


def training_fractions(dataset: Dataset, fractions: Sequence[float], seed: int) -> list[Trial]:
    """Make nested training sets, all tested on the rows that the largest leaves."""
    fractions = sorted(set(fractions))
    if not all(0 < fraction < 1 for fraction in fractions):
        raise CutisError("--train-fraction must lie between 0 and 1, such as 0.3.")
    shares = np.diff([0, *fractions, 1]).tolist()
    part = assign_parts(strata(dataset, len(shares)), dataset.groups, shares, seed)
    test = np.flatnonzero(part == len(fractions))
    return [
        Trial(
            f"one stratified, grouped split that trains on {fraction:.0%} and tests on "
            f"{shares[-1]:.0%} (seed {seed})",
            [Fold("test", np.flatnonzero(part <= k), test)],
            f"{100 * fraction:g}% training" if len(fractions) > 1 else "",
            {"train_fraction": fraction},
        )
        for k, fraction in enumerate(fractions)
    ]


def strata(dataset: Dataset, parts: int) -> np.ndarray:
    """Mark the strata to balance: each label by source, and a lesion's diagnosis by difficulty.

    A stratum too small to reach every part is left to its label's.
    """
    labels = label_strata(dataset.y)
    sources = pd.get_dummies(dataset.cases["source"]).to_numpy().T
    columns = [labels, *(labels & source[:, None] for source in sources if len(sources) > 1)]
    if dataset.job.labels_from_diagnosis:
        kind = dataset.cases["diagnosis"]
        for name in dataset.table.columns:
            if column_key(name) == "difficulty":
                kind = kind + "/" + dataset.table[name].str.casefold()
        common = kind.where(kind.map(kind.value_counts()) >= parts)
        columns.append(pd.get_dummies(common).to_numpy(dtype=bool))
    return np.column_stack(columns)
