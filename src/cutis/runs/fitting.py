"""Held-out predictions from methods fitted here, or from a saved model."""

from collections.abc import Sequence
from pathlib import Path

from cutis.data.dataset import SCREENING, Dataset
from cutis.data.specimens import by_specimen
from cutis.evaluation.localisation import MaskKey
from cutis.evaluation.protocols import Trial, tested_rows, trained_rows
from cutis.evaluation.results import SAVED, MethodDescription
from cutis.evaluation.seals import refuse_sealed
from cutis.evaluation.subgroups import subgroup_columns
from cutis.features.quality import Measured, unusable_rows
from cutis.methods import DEFAULT_METHODS, METHODS, Pipeline, build_pipelines
from cutis.model.memory import new_to_encoders
from cutis.model.preparation import checked, extracted, extracted_and_measured
from cutis.model.trained import Model, load_model
from cutis.model.training import gather_settings
from cutis.progress import log
from cutis.runs.cohort import gather_cohort, without_overlap
from cutis.runs.designs import refuse_oversized, trials_of
from cutis.runs.folds import Candidate, Experiment, check_trials, method_name, run_trials
from cutis.runs.own import OwnPipeline, own_pipeline
from cutis.runs.request import Request


def fitted_experiment(request: Request) -> Experiment:
    """Whatever can be refused is refused before the features are extracted."""
    model = request.model
    if isinstance(model, Path):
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
    cases, features = by_specimen(usable, features)
    if len(cases) < len(dataset):
        trials = _checked_trials(cases, request, candidates)
    for line in cases.describe_left_out(since=len(given.left_out)):
        log.info("%s", line)
    for trial in trials:
        log.info("%s: %s", trial.name or "Protocol", trial.description)
    outcomes = run_trials(cases, trials, candidates, features, masks, qualities)
    methods = {method_name(candidate): _describe(candidate) for candidate in candidates}
    return Experiment(cases, trials, methods, outcomes, usable)


def _features(
    dataset: Dataset, candidates: Sequence[Candidate]
) -> tuple[Dataset, list[Sequence], Sequence[Sequence[Measured]]]:
    """Annotation leaves out an unusable image. Screening keeps it, as it is a retake."""
    extractors = [candidate.extractor for candidate in candidates]
    qualities: list[list[Measured]] = [[] for _ in candidates]
    if dataset.job == SCREENING:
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
    named = {name: getattr(request, name) for name in ("encoder", "precision", "sensitivity")}
    settings = gather_settings(request.settings, **named)
    if request.extractor is None and request.learner is None:
        return [*build_pipelines(request.method, dataset, settings, request.seed)]
    names = [DEFAULT_METHODS[dataset.job], *request.method]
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
