"""The images that an evaluation uses, and the trials that they are split into."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutis.data.dataset import ADDED, HELD_OUT, MAIN, Dataset
from cutis.data.loading import combine, labelled_like, without_unlabelled
from cutis.data.tables.cells import is_blank
from cutis.data.tables.free_text import without_remarks
from cutis.errors import CutisError
from cutis.evaluation import atlas
from cutis.evaluation.audit.overlap import repeats, shared_with_training
from cutis.evaluation.protocols import (
    Fold,
    Trial,
    cross_validation,
    given_folds,
    training_fractions,
)
from cutis.jobs import Job
from cutis.methods import Pipeline
from cutis.model.preparation import unseen_by
from cutis.model.trained import Model
from cutis.model.training import as_dataset
from cutis.options import listed
from cutis.progress import counted
from cutis.runs.request import Request

SHARED_OPTIONS = ("mapping", "vocabulary")
"""Those that also apply to added data, whose columns and folders are its own."""
USUAL_FOLDS = 5


def gather_cohort(request: Request, model: Model | None) -> Dataset:
    """No image is opened yet."""
    options = request.reading
    if model and not isinstance(request.data, Dataset):
        options = options | labelled_like(model.job, model.labels, model.card.policy)
    elif request.on_atlas and not isinstance(request.data, Dataset):
        options = {"target": "melanoma"} | options
    main = relevant(as_dataset(request.data, options), request)
    if model:
        return _labelled(main, model.job, model.labels, model.card.policy, HELD_OUT)
    main = without_remarks(main)
    shared = {name: value for name, value in options.items() if name in SHARED_OPTIONS}
    options = options | labelled_like(main.job, main.labels, main.policy)
    parts = [main]
    for data, own, role in ((request.test, options, HELD_OUT), (request.also_train, shared, ADDED)):
        if data is not None:
            other = as_dataset(data, {} if isinstance(data, Dataset) else own)
            parts.append(_labelled(other, main.job, main.labels, main.policy, role))
    return combine(parts)


def without_overlap(dataset: Dataset, request: Request, model: Model | None) -> Dataset:
    """Takes a checked cohort, in which the copies of a photo are linked."""
    if model:
        return unseen_by(model, dataset)
    if request.test is not None:
        dataset = _apart(dataset, HELD_OUT, request.separate_ids, "a training image")
        if not (dataset.cases["role"] == HELD_OUT).any():
            raise CutisError(
                "no test image is left once those that share a patient, lesion or photo with the "
                "training data are left out. If the same ids are other people, add --separate-ids."
            )
    if request.also_train is not None:
        dataset = _apart(dataset, ADDED, request.separate_ids, "an image of the main data")
    return dataset


def _apart(dataset: Dataset, role: str, separate_ids: bool, other: str) -> Dataset:
    """Less the rows of this role that are tied to the rows of another."""
    own = (dataset.cases["role"] == role).to_numpy()
    rest, part = dataset.take(np.flatnonzero(~own)), dataset.take(np.flatnonzero(own))
    repeated, shared = np.zeros((2, len(dataset)), dtype=bool)
    repeated[own], shared[own] = repeats(rest, part), shared_with_training(rest, part, separate_ids)
    what = "the test image" if role == HELD_OUT else "the added image"
    dataset = dataset.without(repeated, f"{what} repeats {other}")
    return dataset.without(shared[~repeated], f"{what} shares a patient or lesion with {other}")


def _labelled(dataset: Dataset, job: Job, labels: list[str], policy: str, role: str) -> Dataset:
    if dataset.job != job:
        raise CutisError(f"{dataset.name} is data for {dataset.job}, but this run is of {job}.")
    labelled = without_unlabelled(dataset.with_labels(labels, policy))
    if not len(labelled):
        raise CutisError(f"no image of {dataset.name} is labelled for {', '.join(labels)}.")
    return labelled.with_fields(role=role)


def relevant(dataset: Dataset, request: Request) -> Dataset:
    """Less the rows that no trial can use, so that their files need not be read."""
    if request.fold_column:
        dataset = dataset.without(dataset.column(request.fold_column).map(is_blank), "no fold")
    if request.fold_lists:
        lists = [atlas.listed(dataset, s, Path(request.fold_lists)) for s in _subsets(request)]
        dataset = dataset.without(~np.any(lists, axis=0), "in no fold list")
    if not len(dataset):
        raise CutisError(f"no image has a fold.\n{dataset!r}")
    return dataset


def trials_of(dataset: Dataset, request: Request) -> list[Trial]:
    """Added rows join every fold's training, and change no fold's test rows."""
    main, held_out, added = (
        np.flatnonzero(dataset.cases["role"] == role) for role in (MAIN, HELD_OUT, ADDED)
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
        main = (dataset.cases["role"] == MAIN).to_numpy()
        folds = (fold for trial in trials_of(dataset, request) for fold in trial.folds)
        largest = max(int(main[fold.train].sum()) for fold in folds)
        for pipeline in limited:
            pipeline.check_size(largest)


def _divisions(dataset: Dataset, request: Request) -> list[Trial]:
    if request.fold_column:
        column = dataset.column(request.fold_column)
        return [given_folds(dataset, column, f'the column "{column.name}"')]
    if request.train_fraction:
        return training_fractions(dataset, listed(request.train_fraction), request.seed)
    if request.fold_lists:
        return [atlas.exact_trial(dataset, s, Path(request.fold_lists)) for s in _subsets(request)]
    usual = atlas.PAPER_FOLDS if request.subset else USUAL_FOLDS
    folds = usual if request.folds is None else request.folds
    if request.subset:
        hairy = Path(request.exclude) if request.exclude else None
        return [
            atlas.approximate_trial(dataset, subset, hairy, folds, request.seed)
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
