"""The evaluation loop: fit on each fold's training rows, predict its test rows."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from cutis.data.bags import Subset
from cutis.data.dataset import Dataset
from cutis.errors import CutisError
from cutis.evaluation.evaluation import Fit, MethodDescription
from cutis.evaluation.localisation import Localisation, localisations, pixel_aucs
from cutis.evaluation.mask_key import MaskKey
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.protocols import Fold, Trial
from cutis.evaluation.results import Ranking
from cutis.features.photos.quality import Measured, Quality, unusable_rows
from cutis.learn.learner import Learner
from cutis.methods import Pipeline
from cutis.model.biopsies.drawn_regions import masked_images
from cutis.model.prediction import Score, differentials
from cutis.model.preparation import Prepared
from cutis.model.trained import Model
from cutis.model.training import fitting, learnable
from cutis.model.triage import TriageData, quality_sample
from cutis.parallel.cluster import anywhere
from cutis.parallel.threads import core_count, in_parallel, one_blas_thread
from cutis.progress import log, track
from cutis.report.explain.evidence import Example, explained_examples
from cutis.runs.candidates import Candidate, describe, method_name
from cutis.runs.custom_method import OwnPipeline
from cutis.runs.decisions import FoldScreening, with_decisions

FOLDS_AT_ONCE = 5


class Plan(NamedTuple):
    """How the cases are divided, and what their masks mean if they have any."""

    trials: list[Trial]
    masks: MaskKey | None
    learns_from_masks: bool = False
    lesion_columns: Sequence[str] | None = None
    """The covariates, if lesions are the cases."""


class Tested(NamedTuple):
    """One fold's fitted learner, and its answers on the test rows."""

    learner: Learner
    probabilities: np.ndarray
    called: np.ndarray
    scores: list[Score]
    """Only in screening."""
    seconds: float


@dataclass(frozen=True, eq=False)
class Experiment:
    """Held-out predictions that await scoring. The lists fill as each trial and method is run."""

    dataset: Dataset
    trials: list[Trial]
    methods: dict[str, MethodDescription]
    predictions: list[Predictions] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    evidence: list[Localisation] = field(default_factory=list)
    rankings: list[Ranking] = field(default_factory=list)


def check_trials(
    dataset: Dataset, trials: Sequence[Trial], candidates: Sequence[Candidate]
) -> None:
    """Refuse a fold with nothing to test, too little to learn from, or too much for a method."""
    pipelines = [candidate for candidate in candidates if isinstance(candidate, Pipeline)]
    for fold in (fold for trial in trials for fold in trial.folds):
        if not len(fold.test):
            raise CutisError("there are too few patients or lesions to leave any for testing.")
        if pipelines:
            learnable(dataset.take(fold.train), f"the training part of fold {fold.name}")
        for pipeline in pipelines:
            pipeline.check_size(len(dataset.images_of(fold.train)))


def run_trials(prepared: Prepared, plan: Plan, candidates: Sequence[Candidate]) -> Experiment:
    """Fit and test each candidate in each fold. A cluster takes all those folds at once."""
    dataset, (trials, masks, learns_from_masks, _) = prepared.cases, plan
    features = [
        c.features(prepared, measured)
        if isinstance(c, OwnPipeline) and c.function is not None
        else own
        for c, own, measured in zip(candidates, prepared.features, prepared.qualities, strict=True)
    ]
    for trial in trials:
        log.info("%s: %s", trial.name or "Protocol", trial.description)
    runs = [
        (_less_unusable(dataset, trial, candidate, measured), candidate, own, measured)
        for trial in trials
        for candidate, own, measured in zip(candidates, features, prepared.qualities, strict=True)
    ]
    jobs = (
        partial(
            _test,
            _learning(dataset, fold, candidate, own, masks if learns_from_masks else None),
            Subset(own, fold.test),
            _screening(dataset, fold, candidate, measured, plan) if measured else None,
        )
        for trial, candidate, own, measured in runs
        for fold in trial.folds
    )
    folds = (fold for trial in trials for fold in trial.folds)
    largest = max(len(rows) for fold in folds for rows in (fold.train, fold.test))
    small = all(largest <= candidate.learner.small_fit for candidate in candidates)
    tested = anywhere(
        call, jobs, alone=lambda _: not small, threads=min(core_count(), FOLDS_AT_ONCE), per_task=1
    )
    experiment = Experiment(dataset, trials, {method_name(c): describe(c) for c in candidates})
    with closing(tested):
        for trial, candidate, own, _ in runs:
            _collect(experiment, trial, method_name(candidate), own, plan, tested)
    return experiment


def _less_unusable(
    dataset: Dataset, trial: Trial, candidate: Candidate, qualities: Sequence[Measured]
) -> Trial:
    """Take the photos without features out of training. They are still tested, as retakes."""
    if not (unusable := list(unusable_rows(qualities))):
        return trial
    folds = [replace(f, train=f.train[~np.isin(f.train, unusable)]) for f in trial.folds]
    trial = replace(trial, folds=folds)
    check_trials(dataset, [trial], [candidate])
    return trial


def _learning(
    dataset: Dataset, fold: Fold, candidate: Candidate, features: Sequence, masks: MaskKey | None
) -> Callable[[], Learner]:
    if isinstance(candidate, Model):
        learner = candidate.learner
        return lambda: learner
    return fitting(candidate, Subset(features, fold.train), dataset.take(fold.train), masks)


def _screening(
    dataset: Dataset, fold: Fold, candidate: Candidate, qualities: Sequence[Measured], plan: Plan
) -> FoldScreening:
    tested = [qualities[row] for row in fold.test]
    if isinstance(candidate, Model):
        assert candidate.triage
        return FoldScreening.of(candidate.triage, dataset.take(fold.test), tested)
    sample = Subset(qualities, fold.train[quality_sample(len(fold.train))])
    limits = Quality.limits_for(list(sample))
    training = TriageData.of(dataset.take(fold.train), limits, plan.lesion_columns)
    return FoldScreening.of(training, dataset.take(fold.test), tested)


def _test(learn: Callable[[], Learner], X: Sequence, screening: FoldScreening | None) -> Tested:
    start = time.perf_counter()
    learner = learn()
    with one_blas_thread:  # As on a cluster's worker, and as a saved model scores.
        if screening:
            scores = screening.scores(learner, X)
            probabilities = np.array([score.probabilities for score in scores])
            called = np.array([score.called for score in scores])
        else:
            scores, probabilities = [], learner.predict_proba(X)
            called = learner.decide(probabilities)
    return Tested(learner, probabilities, called, scores, time.perf_counter() - start)


def _collect(
    experiment: Experiment,
    trial: Trial,
    method: str,
    features: Sequence,
    plan: Plan,
    tested: Iterator[Tested],
) -> None:
    """Add one method's results in one trial, taking its folds from `tested` as they finish."""
    dataset, masks = experiment.dataset, plan.masks
    answers, scores, examples, aucs, withheld, shares = [], [], [], [], [], []
    task = f"{method} {trial.name}".strip() + " folds"
    for number, fold in enumerate(track(trial.folds, task, len(trial.folds))):
        learner, probabilities, called, judged, seconds = next(tested)
        scores += judged
        shares.append(learner.diagnosis_shares)
        thresholds = np.array(np.broadcast_to(learner.thresholds, (1, len(dataset.labels))))
        if len({np.asarray(s.thresholds).tobytes() for s in judged if not s.problem}) > 1:
            thresholds[:] = np.nan  # Each modality had its own.
        elif usable := [score for score in judged if not score.problem]:
            thresholds[:] = usable[0].thresholds
        numbers = np.full(len(fold.test), number)
        answers.append((fold.test, numbers, probabilities, called, thresholds))
        notes, facts = learner.notes(), learner.facts()
        experiment.fits.append(Fit(method, trial.name, len(fold.train), seconds, notes, facts))
        if number == 0 and dataset.job.reads_tissue:
            examples = explained_examples(dataset, fold.test, method, learner, features)
        if masks and examples:  # With none, the learner gives no evidence.
            aucs += _pixel_aucs(dataset, fold, learner, features, masks)
            withheld += [*learner.withheld_maps()]
    experiment.examples.extend(examples)
    if masks and aucs:
        experiment.evidence.extend(localisations(masks, method, trial.name, aucs, withheld))
    rows, numbers, probabilities, called, thresholds = map(
        np.concatenate, zip(*answers, strict=True)
    )
    predictions = Predictions(method, trial.name, rows, numbers, probabilities, called, thresholds)
    if learner.distribution:
        predictions = replace(predictions, shares=np.array(shares))
    elif learner.diagnoses and scores:
        predictions = replace(predictions, differentials=differentials(learner, scores))
    if scores:
        predictions = with_decisions(dataset, predictions, scores, plan.lesion_columns is not None)
    experiment.predictions.append(predictions)
    if stage := next((score.sighting.stage for score in scores if score.sighting), None):
        about = experiment.methods[method]
        notes = list(dict.fromkeys([*about.notes, *stage.notes()]))
        experiment.methods[method] = replace(about, notes=notes)


def _pixel_aucs(
    dataset: Dataset, fold: Fold, learner: Learner, features: Sequence, masks: MaskKey
) -> list[np.ndarray]:
    def of_case(row: int) -> list[np.ndarray]:
        images = masked_images(dataset, row, features)
        return [pixel_aucs(masks, image, bag, *learner.explain([bag])) for _, image, bag in images]

    return [aucs for case in in_parallel(of_case, fold.test) for aucs in case]
