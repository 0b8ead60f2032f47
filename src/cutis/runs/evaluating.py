"""Evaluating methods on a dataset."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.specimens import by_case, by_specimen
from cutis.evaluation.audit.summary import audit_of
from cutis.evaluation.localisation import MaskKey
from cutis.evaluation.protocols import Trial, tested_rows, trained_rows
from cutis.evaluation.results import SAVED, Evaluation, MethodDescription
from cutis.evaluation.scorer import PREVALENCES, Scorer, differences
from cutis.evaluation.seals import enter, find_sealed, refuse_sealed
from cutis.evaluation.subgroups import subgroup_columns
from cutis.features.photos.quality import Measured, unusable_rows
from cutis.methods import METHODS, Pipeline, build_pipelines
from cutis.model.preparation import checked, extracted, extracted_and_measured, new_to_encoders
from cutis.model.trained import Model, load_model
from cutis.options import listed, with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.progress import log
from cutis.runs.cohort import gather_cohort, refuse_oversized, trials_of, without_overlap
from cutis.runs.custom_method import OwnPipeline, own_pipeline
from cutis.runs.decisions import with_submitted_decisions
from cutis.runs.folder import check_run_destination
from cutis.runs.folds import Candidate, Experiment, check_trials, method_name, run_trials
from cutis.runs.request import Request
from cutis.runs.run import Run, record_of
from cutis.runs.saved import SavedRun
from cutis.runs.submitted.files import submitted_experiment


@with_keywords(Request)
def evaluate(request: Request) -> Run:
    """Score methods on images that they were not fitted on, and write the run folder `out`.

    `extractor` (a function of a PIL picture) and `learner` (a cutis learner or a scikit-learn
    classifier) add a method of your own, on the same folds as those named in `method`.
    """
    out, force = request.out, request.force
    if out:
        inputs = [*request.data_paths, request.predictions, request.supersedes]
        check_run_destination(Path(out), force, inputs)
    superseded = SavedRun.open(request.supersedes).id if request.supersedes else None
    with on_cluster(request.scheduler):
        experiment = (submitted_experiment if request.predictions else fitted_experiment)(request)
    evaluation = _scored(experiment, request)
    examples = [example for outcome in experiment.outcomes for example in outcome.examples]
    run = Run(evaluation, record_of(evaluation, request, superseded), examples)
    if out:
        run.save(out, force)
    return run


def _scored(experiment: Experiment, request: Request) -> Evaluation:
    dataset, outcomes = experiment.dataset, experiment.outcomes
    audit = _audit(experiment, request)
    rows = tested_rows(experiment.trials)
    tested = dataset.images_of(rows)
    subgroups = {
        name: cells.set_axis(rows).reindex(dataset.cases.index)
        for name, cells in subgroup_columns(dataset.take(rows), request.subgroups).items()
    }
    predictions = [outcome.predictions for outcome in outcomes]
    if request.predictions and dataset.job.decides:
        predictions = [with_submitted_decisions(dataset, submitted) for submitted in predictions]
    scorers = [Scorer(dataset, one, request.seed) for one in predictions]
    return Evaluation(
        dataset=dataset,
        trials=experiment.trials,
        methods=experiment.methods,
        predictions=predictions,
        fits=[fit for outcome in outcomes for fit in outcome.fits],
        results=[s.result(subgroups, listed(request.prevalence) or PREVALENCES) for s in scorers],
        differences=differences(scorers),
        audit=audit,
        evidence=[found for outcome in outcomes for found in outcome.evidence],
        ledgers=[
            enter(sealed, tested, list(experiment.methods))
            for sealed in find_sealed(tested, request.data_paths)
        ],
    )


def _audit(experiment: Experiment, request: Request) -> list[str]:
    """Of the data that is tested on: a cue that only tells it from other data inflates nothing."""
    dataset = experiment.dataset
    if not dataset.is_checked:
        return ["The images were not at hand, so duplicates and shortcuts were not looked for."]
    roles = dataset.cases["role"]
    rows = np.flatnonzero(roles == roles[tested_rows(experiment.trials)[0]])
    return audit_of(dataset.images_of(rows), request.fold_column, request.seed).sentences


def fitted_experiment(request: Request) -> Experiment:
    """Whatever can be refused is refused before the features are extracted."""
    model = request.model
    if isinstance(model, str | PathLike):
        model = load_model(model, request.encoder)
    given = gather_cohort(request, model)
    for column in request.subgroups:
        given.column(column)  # Refuses a typo before the images are read.
    candidates: Sequence[Candidate] = [model] if model else _pipelines(request, given)
    refuse_oversized(given, request, [c for c in candidates if isinstance(c, Pipeline)])
    extractors = [candidate.extractor for candidate in candidates]
    dataset = without_overlap(checked(given, request.skip_unreadable), request, model)
    dataset = dataset if model else new_to_encoders(dataset, extractors)
    trials = _checked_trials(dataset, request, candidates)
    masks = MaskKey.of(dataset, request.mask_values)

    usable, features, qualities = _features(dataset, candidates)
    cases = by_specimen(usable)
    features = [by_case(cases, own) for own in features]
    if len(cases) < len(dataset):
        trials = _checked_trials(cases, request, candidates)
    for line in cases.describe_left_out(since=len(given.left_out)):
        log.info("%s", line)
    for trial in trials:
        log.info("%s: %s", trial.name or "Protocol", trial.description)
    outcomes = run_trials(cases, trials, candidates, features, masks, qualities)
    methods = {method_name(candidate): _describe(candidate) for candidate in candidates}
    return Experiment(cases, trials, methods, outcomes)


def _features(
    dataset: Dataset, candidates: Sequence[Candidate]
) -> tuple[Dataset, list[Sequence], Sequence[Sequence[Measured]]]:
    """Annotation leaves out an unusable image. Screening keeps it, as it is a retake."""
    extractors = [candidate.extractor for candidate in candidates]
    qualities: list[list[Measured]] = [[] for _ in candidates]
    if dataset.job.decides:
        features, qualities = extracted_and_measured(dataset, extractors)
    else:
        dataset, features = extracted(dataset, extractors)
    for k, candidate in enumerate(candidates):
        if isinstance(candidate, OwnPipeline) and candidate.function is not None:
            features[k] = candidate.features(dataset, unusable_rows(qualities[k]))
    unusable = {row: own[row] for own in qualities for row in sorted(unusable_rows(own))}
    for row, why in unusable.items():
        log.warning('A retake, and not learnt from: "%s": %s', dataset.cases["image"][row], why)
    return dataset, features, qualities


def _pipelines(request: Request, dataset: Dataset) -> list[Candidate]:
    settings = request.method_settings
    if request.extractor is None and request.learner is None:
        return [*build_pipelines(request.method, dataset, settings, request.seed)]
    names = [dataset.job.default_method, *request.method]
    built = build_pipelines(names, dataset, settings, request.seed)
    own = own_pipeline(built[0], request.extractor, request.learner, dataset)
    return [*(pipeline for pipeline in built if pipeline.method.name in request.method), own]


def _checked_trials(
    dataset: Dataset, request: Request, candidates: Sequence[Candidate]
) -> list[Trial]:
    trials = trials_of(dataset, request)
    if not request.model:
        refuse_sealed(dataset.take(trained_rows(trials)), request.data_paths)
    check_trials(dataset, trials, candidates)
    subgroup_columns(dataset.take(tested_rows(trials)), request.subgroups)
    return trials


def _describe(candidate: Candidate) -> MethodDescription:
    notes = candidate.extractor.notes() if candidate.extractor else []
    method = METHODS[candidate.method] if isinstance(candidate, Model) else candidate.method
    on_images = candidate.extractor or isinstance(candidate, OwnPipeline)
    steps = (candidate.learner.steps or method.steps).split(" > ") if on_images else []
    if isinstance(candidate, Model):
        # The file's digest without its name, which is part of a path.
        return MethodDescription(steps, notes, {"model": candidate.name.rpartition("@")[2]}, SAVED)
    return MethodDescription(steps, notes, candidate.settings)
