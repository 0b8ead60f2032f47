"""Seeded, stratified splits that never divide a group."""

from collections.abc import Sequence

import numpy as np

from cutis.errors import CutisError

Split = tuple[np.ndarray, np.ndarray]
"""Training rows and test rows."""


def assign_parts(
    strata: np.ndarray, groups: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """Give each row a part, such that part p holds about `shares[p]` of every stratum.

    `strata` is (rows, strata) booleans, and a row may be in several. This is iterative
    stratification on groups: those that hold most of a stratum go first, each to the part where
    it adds least to the sum over parts and strata of (fraction held)² / share.
    """
    _, group_of_row = np.unique(groups, return_inverse=True)
    members = np.column_stack([strata, np.ones(len(strata))])
    weight = np.zeros((group_of_row.max() + 1, members.shape[1]))
    np.add.at(weight, group_of_row, members)
    weight /= np.maximum(weight.sum(axis=0), 1)

    urgency = weight.max(axis=1) * np.random.default_rng(seed).uniform(0.5, 1.5, len(weight))
    held = np.zeros((len(shares), weight.shape[1]))
    part_of_group = np.empty(len(weight), dtype=int)
    sizes = np.asarray(shares, dtype=float)
    for group in np.argsort(-urgency):
        own = weight[group]
        part = ((held + own / 2) @ own / sizes).argmin()
        held[part] += own
        part_of_group[group] = part
    return part_of_group[group_of_row]


def label_strata(y: np.ndarray) -> np.ndarray:
    """Mark the positives and the negatives of each label."""
    return np.column_stack([y == 1, y == 0])


def inner_splits(y: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> list[Split]:
    """Make folds for tuning and calibrating inside a learner; fewer if groups are too few."""
    groups = np.arange(len(y)) if groups is None else np.asarray(groups)
    fold = assign_parts(label_strata(y), groups, [1.0] * folds, seed)
    if len(np.unique(fold)) < 2:
        raise CutisError("all training images belong to one patient or lesion; more are needed.")
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
