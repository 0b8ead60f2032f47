"""Evaluating methods on a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.audit.summary import audit_of
from cutis.evaluation.comparisons import contributions, differences, differential_differences
from cutis.evaluation.evaluation import Evaluation
from cutis.evaluation.protocols import tested_rows
from cutis.evaluation.scorer import Scorer
from cutis.evaluation.seals import enter, find_sealed
from cutis.evaluation.subgroups import subgroup_columns
from cutis.methods import build_pipelines
from cutis.model.lesions.covariates import check_lesion_options
from cutis.model.preparation import prepare
from cutis.model.trained import load_model
from cutis.options import listed, with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.runs.biopsies.diagnosis_rankings import diagnosis_rankings
from cutis.runs.candidates import Candidate
from cutis.runs.cohort import gather_cohort, plan_trials, refuse_early
from cutis.runs.custom_method import own_pipeline
from cutis.runs.folder import check_run_destination
from cutis.runs.folds import Experiment, run_trials
from cutis.runs.request import Request
from cutis.runs.restating.differential import as_differential, as_referral
from cutis.runs.restating.lesions import by_lesion
from cutis.runs.run import Run, record_of
from cutis.runs.saved import SavedRun
from cutis.runs.submitted.files import submitted_experiment


@with_keywords(Request)
def evaluate(request: Request) -> Run:
    """Test methods on images that they were not fitted on, and return the run.

    Parameters:
        data: A `Dataset`, or whatever `load_dataset` reads. So are `test` and `also_train`.
        extractor: Your own function from a PIL picture to its features.
        learner: Your own cutis learner or scikit-learn classifier. With either of these, your
            method is tested on the same folds as those named in `method`.

    Example:
        >>> run = cutis.evaluate("lesions", folds=3, out="run")
        >>> aucs = run.summary[["method", "label", "auc"]]
    """
    out, force = request.out, request.force
    if out:
        inputs = [*request.data_paths, request.predictions, request.supersedes]
        check_run_destination(Path(out), force, inputs)
    superseded = SavedRun.open(request.supersedes).id if request.supersedes else None

    with on_cluster(request.scheduler):
        if request.predictions:
            experiment = submitted_experiment(request)
            check_lesion_options(experiment.dataset, request.lesion_columns)
        else:
            model = request.model
            if isinstance(model, str | PathLike):
                model = load_model(model, request.encoder)
            given = gather_cohort(request, model)
            candidates: Sequence[Candidate] = [model] if model else _pipelines(request, given)
            refuse_early(given, request, candidates)
            # The plan that vets the cases is kept, unless extraction then leaves some out.
            plan = cache(partial(plan_trials, request, candidates))
            prepared = prepare(
                given,
                [candidate.extractor for candidate in candidates],
                request.skip_unreadable,
                model=model,
                separate_ids=request.separate_ids,
                keep_retakes=given.job.decides,
                vet=plan,
            )
            experiment = run_trials(prepared, plan(prepared.cases), candidates)
            experiment.rankings.extend(
                diagnosis_rankings(prepared, experiment, candidates, request.seed)
            )
            if model and request.target and not model.learner.distribution:
                experiment = as_differential(experiment, model.learner)

    if request.lesion_columns is not None and experiment.dataset.unit != "lesion":
        experiment = by_lesion(experiment)
    evaluation = _scored(experiment, request)
    run = Run(evaluation, record_of(evaluation, request, superseded), experiment.examples)
    if out:
        run.save(out, force)
    return run


def _scored(experiment: Experiment, request: Request) -> Evaluation:
    """Score the held-out predictions, audit the data, and enter the run in any seal's ledger."""
    dataset, audit = experiment.dataset, _audit(experiment, request)
    tested = dataset.images_of(tested_rows(experiment.trials))
    evaluation = _evaluation(experiment, request, audit)
    ledgers = [
        enter(sealed, tested, list(experiment.methods))
        for sealed in find_sealed(tested, request.data_paths)
    ]
    referable = None
    if dataset.exclusive and dataset.job.decides:
        referable = replace(_evaluation(as_referral(experiment), request, audit), ledgers=ledgers)
    return replace(evaluation, ledgers=ledgers, referable=referable)


def _evaluation(experiment: Experiment, request: Request, audit: list[str]) -> Evaluation:
    """Compute every figure of the held-out predictions."""
    dataset, predictions = experiment.dataset, experiment.predictions
    rows = tested_rows(experiment.trials)
    subgroups = {
        name: cells.set_axis(rows).reindex(dataset.cases.index)
        for name, cells in subgroup_columns(dataset.take(rows), request.subgroups).items()
    }
    scorers = [Scorer(dataset, one, request.seed) for one in predictions]
    return Evaluation(
        dataset=dataset,
        trials=experiment.trials,
        methods=experiment.methods,
        predictions=predictions,
        fits=experiment.fits,
        results=[s.result(subgroups, listed(request.prevalence)) for s in scorers],
        differences=differences(scorers),
        audit=audit,
        evidence=experiment.evidence,
        contributions=[] if dataset.exclusive else [c for s in scorers for c in contributions(s)],
        rankings=experiment.rankings,
        differential_differences=differential_differences(scorers),
        ledgers=[],
    )


def _audit(experiment: Experiment, request: Request) -> list[str]:
    """Audit the data that is tested on. A cue that tells it from other data inflates nothing."""
    dataset = experiment.dataset
    if not dataset.is_checked:
        return ["The images were not at hand, so duplicates and shortcuts were not looked for."]
    roles = dataset.cases["role"]
    rows = np.flatnonzero(roles == roles[tested_rows(experiment.trials)[0]])
    return audit_of(dataset.images_of(rows), request.fold_column, request.seed).sentences


def _pipelines(request: Request, dataset: Dataset) -> list[Candidate]:
    """Build the named methods, and one from the user's own parts if any are given."""
    settings = request.method_settings
    if request.extractor is None and request.learner is None:
        return [*build_pipelines(request.method, dataset, settings, request.seed)]
    names = [dataset.job.default_method, *request.method]
    built = build_pipelines(names, dataset, settings, request.seed)
    own = own_pipeline(built[0], request.extractor, request.learner, dataset)
    return [*(pipeline for pipeline in built if pipeline.method.name in request.method), own]
