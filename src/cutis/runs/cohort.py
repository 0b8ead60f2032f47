"""The images that an evaluation uses, and the trials that they are split into."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutis.data.dataset import ADDED, HELD_OUT, MAIN, Dataset
from cutis.data.loading import as_dataset, combine, labelled_like, load_labelled
from cutis.data.options import DataOptions
from cutis.data.tables.cells import is_blank
from cutis.data.tables.free_text import without_remarks
from cutis.errors import CutisError
from cutis.evaluation import atlas
from cutis.evaluation.mask_key import MaskKey
from cutis.evaluation.protocols import (
    Fold,
    Trial,
    cross_validation,
    given_folds,
    tested_rows,
    trained_rows,
    training_fractions,
)
from cutis.evaluation.seals import refuse_sealed
from cutis.evaluation.subgroups import subgroup_columns
from cutis.learn.calibration import CalibratedLearner
from cutis.methods import Pipeline, reading_for
from cutis.model.biopsies.drawn_regions import check_can_learn_from_masks
from cutis.model.lesions.covariates import check_lesion_options
from cutis.model.trained import Model
from cutis.options import listed
from cutis.progress import counted
from cutis.runs.candidates import Candidate
from cutis.runs.folds import Plan, check_trials
from cutis.runs.request import Request
from cutis.runs.restating.lesions import check_lesions_are_whole

USUAL_FOLDS = 5


def gather_cohort(request: Request, model: Model | None) -> Dataset:
    """Load the main, held-out and added data as one dataset. No image is checked yet."""
    options = reading_for(request.method, request.data, request.reading)
    if model:
        if request.target:
            model.check_differential()
        tested = labelled_like(request.data, options, model.job, model.labels, model.card.policy)
        # A model file may hold diagnoses as independent labels.
        tested = replace(tested, exclusive=model.learner.distribution is not None)
        return tested.with_fields(role=HELD_OUT)
    if request.on_atlas and not isinstance(request.data, Dataset):
        options = replace(options, target=options.target or "melanoma")
    main = without_remarks(_relevant(as_dataset(request.data, options), request))
    added = request.also_train
    if added is not None and not isinstance(added, Dataset):  # Its columns and folders are its own.
        shared = DataOptions(
            job=options.job, mapping=options.mapping, vocabulary=options.vocabulary
        )
        if main.exclusive and main.job.reads_tissue:
            shared = replace(shared, target=main.policy, job=main.job.name)
        added = load_labelled(added, shared)
    parts = [main]
    for data, role in ((request.test, HELD_OUT), (added, ADDED)):
        if data is not None:
            own = DataOptions() if isinstance(data, Dataset) else options
            other = labelled_like(data, own, main.job, main.labels, main.policy)
            parts.append(other.with_fields(role=role))
    return combine(parts)


def _relevant(dataset: Dataset, request: Request) -> Dataset:
    """Leave out the rows that no trial can use, so that their files need not be read."""
    if request.fold_column:
        dataset = dataset.without(dataset.column(request.fold_column).map(is_blank), "no fold")
    if request.fold_lists:
        lists = [atlas.listed(dataset, s, Path(request.fold_lists)) for s in _subsets(request)]
        dataset = dataset.without(~np.any(lists, axis=0), "in no fold list")
    if not len(dataset):
        raise CutisError(f"no image has a fold.\n{dataset!r}")
    return dataset


def plan_trials(request: Request, candidates: Sequence[Candidate], cases: Dataset) -> Plan:
    """Divide checked cases into trials, and refuse any that could not be run or reported."""
    trials = _trials_of(cases, request)
    if not request.model:
        refuse_sealed(cases.take(trained_rows(trials)), request.data_paths)
    check_trials(cases, trials, candidates)
    subgroup_columns(cases.take(tested_rows(trials)), request.subgroups)
    if request.lesion_columns is not None:
        check_lesions_are_whole(cases, trials)
    masks = MaskKey.of(cases.images or cases, request.mask_values, request.learn_from_masks)
    return Plan(trials, masks, request.learn_from_masks, request.lesion_columns)


def _trials_of(dataset: Dataset, request: Request) -> list[Trial]:
    """Divide the main rows as asked. Added rows join every fold's training, and no fold's test."""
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


def refuse_early(dataset: Dataset, request: Request, candidates: Sequence[Candidate]) -> None:
    """Refuse a misspelt column or too much training data, before any file is read."""
    for column in request.subgroups:
        dataset.column(column)
    pipelines = [candidate for candidate in candidates if isinstance(candidate, Pipeline)]
    if request.learn_from_masks:
        check_can_learn_from_masks([pipeline.learner for pipeline in pipelines])
    check_lesion_options(dataset, request.lesion_columns)
    if request.covariate and not all(isinstance(p.learner, CalibratedLearner) for p in pipelines):
        raise CutisError(
            "covariates are weighed against out-of-fold scores, which this learner does not give. "
            "Use a scikit-learn classifier, or derive it from CalibratedLearner."
        )
    limited = [p for p in pipelines if p.limit is not None and p.limit < len(dataset)]
    if limited and not request.skip_unreadable:  # Count only rows that reading cannot remove.
        main = (dataset.cases["role"] == MAIN).to_numpy()
        folds = (fold for trial in _trials_of(dataset, request) for fold in trial.folds)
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
