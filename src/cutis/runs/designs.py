"""From the user's choice of protocol to the trials that all methods share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutis.data.cells import is_blank
from cutis.data.dataset import Dataset
from cutis.errors import CutisError
from cutis.evaluation import atlas
from cutis.evaluation.protocols import (
    Fold,
    Trial,
    cross_validation,
    given_folds,
    training_fractions,
)
from cutis.methods import Pipeline
from cutis.progress import counted
from cutis.runs.request import Request

USUAL_FOLDS = 5
ROLE = "role"
"""The column of `cases` that says where a row came from. Rows are in the order below."""
MAIN, HELD_OUT, ADDED = "main", "held out", "added to training"


def relevant(dataset: Dataset, request: Request) -> Dataset:
    """Less the rows that no trial can use, so that their files need not be read."""
    if request.fold_column:
        dataset = dataset.without(dataset.column(request.fold_column).map(is_blank), "no fold")
    if request.fold_lists:
        lists = [atlas.listed(dataset, s, request.fold_lists) for s in _subsets(request)]
        dataset = dataset.without(~np.any(lists, axis=0), "in no fold list")
    if not len(dataset):
        raise CutisError(f"no image has a fold.\n{dataset!r}")
    return dataset


def trials_of(dataset: Dataset, request: Request) -> list[Trial]:
    """Added rows join every fold's training, and change no fold's test rows."""
    main, held_out, added = (
        np.flatnonzero(dataset.cases[ROLE] == role) for role in (MAIN, HELD_OUT, ADDED)
    )
    if request.model or request.test is not None:
        how = "a saved model, as it is" if request.model else "a separate test set"
        trials = [Trial(how, [Fold("test", main, held_out)])]
    elif not len(main):
        raise CutisError(f"no image is left to test.\n{dataset!r}")
    else:
        trials = _divisions(dataset.take(main), request)
    return [_with_added(trial, added) for trial in trials] if len(added) else trials


def refuse_oversized(dataset: Dataset, request: Request, pipelines: Sequence[Pipeline]) -> None:
    """Before any file is read, so it counts only the rows that reading cannot remove."""
    limited = [p for p in pipelines if p.limit is not None and p.limit < len(dataset)]
    if limited and not request.skip_unreadable:
        main = (dataset.cases[ROLE] == MAIN).to_numpy()
        folds = (fold for trial in trials_of(dataset, request) for fold in trial.folds)
        largest = max(int(main[fold.train].sum()) for fold in folds)
        for pipeline in limited:
            pipeline.check_size(largest)


def _divisions(dataset: Dataset, request: Request) -> list[Trial]:
    if request.fold_column:
        column = dataset.column(request.fold_column)
        return [given_folds(dataset, column, f'the column "{column.name}"')]
    if request.train_fraction:
        return training_fractions(dataset, request.train_fraction, request.seed)
    if request.fold_lists:
        return [atlas.exact_trial(dataset, s, request.fold_lists) for s in _subsets(request)]
    usual = atlas.PAPER_FOLDS if request.subset else USUAL_FOLDS
    folds = usual if request.folds is None else request.folds
    if request.subset:
        return [
            atlas.approximate_trial(dataset, subset, request.exclude, folds, request.seed)
            for subset in _subsets(request)
        ]
    return [cross_validation(dataset, folds, request.seed)]


def _with_added(trial: Trial, added: np.ndarray) -> Trial:
    more = counted(len(added), "further image")
    return replace(
        trial,
        description=f"{trial.description}, with {more} always added to training",
        folds=[replace(fold, train=np.r_[fold.train, added]) for fold in trial.folds],
    )


def _subsets(request: Request) -> list[atlas.AtlasSubset]:
    return list(dict.fromkeys(map(atlas.subset_named, request.subset or atlas.SUBSETS)))
