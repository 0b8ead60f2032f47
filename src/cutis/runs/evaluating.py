"""Evaluating methods on a dataset."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cutis.cluster import on_cluster
from cutis.data.dataset import SCREENING, Dataset
from cutis.data.loading import Data
from cutis.evaluation.audit import audit_of
from cutis.evaluation.ledger import enter
from cutis.evaluation.protocols import tested_rows
from cutis.evaluation.results import Evaluation
from cutis.evaluation.scoring import PREVALENCES, Scorer, differences
from cutis.evaluation.seals import find_sealed
from cutis.evaluation.subgroups import subgroup_columns
from cutis.methods import Settings
from cutis.model.trained import Model
from cutis.runs.decisions import with_submitted_decisions
from cutis.runs.designs import ROLE
from cutis.runs.fitting import fitted_experiment
from cutis.runs.folder import check_run_destination
from cutis.runs.folds import Experiment
from cutis.runs.record import record_of
from cutis.runs.request import Request
from cutis.runs.run import Run
from cutis.runs.saved import SavedRun
from cutis.runs.submitted import submitted_experiment


def evaluate(
    data: Dataset | Data,
    method: str | Sequence[str] = (),
    *,
    extractor: Callable[[Image.Image], Any] | None = None,
    learner: Any = None,
    encoder: str | None = None,
    precision: str | None = None,
    sensitivity: float | None = None,
    settings: Settings | None = None,
    by: str | Sequence[str] = (),
    folds: int | None = None,
    fold_column: str | None = None,
    train_fraction: float | Sequence[float] = (),
    test: Dataset | Data | None = None,
    also_train: Dataset | Data | None = None,
    separate_ids: bool = False,
    model: Model | str | PathLike[str] | None = None,
    predictions: str | PathLike[str] | None = None,
    threshold: float | None = None,
    subset: str | Sequence[str] = (),
    fold_lists: str | PathLike[str] | None = None,
    exclude: str | PathLike[str] | None = None,
    prevalence: float | Sequence[float] = (),
    mask_values: Mapping[int | str, str] | None = None,
    seed: int = 0,
    skip_unreadable: bool = False,
    scheduler: str | None = None,
    supersedes: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    **options: Any,
) -> Run:
    """Score methods on images that they were not fitted on, and write the run folder `out`.

    Arguments are the command line's options; the remaining ones go to `load_dataset`.
    `extractor` (a function of a PIL picture) and `learner` (a cutis learner or a scikit-learn
    classifier) add a method of your own, on the same folds as those named in `method`.
    """
    request = Request.of(locals())
    if out:
        inputs = [*request.data_paths, request.predictions, request.supersedes]
        check_run_destination(Path(out), force, inputs)
    superseded = SavedRun.open(supersedes).id if supersedes else None
    with on_cluster(scheduler):
        experiment = (submitted_experiment if predictions else fitted_experiment)(request)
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
    tested = experiment.images_of(rows)
    subgroups = {
        name: cells.set_axis(rows).reindex(dataset.cases.index)
        for name, cells in subgroup_columns(dataset.take(rows), request.subgroups).items()
    }
    predictions = [outcome.predictions for outcome in outcomes]
    if request.predictions and dataset.job == SCREENING:
        predictions = [with_submitted_decisions(dataset, submitted) for submitted in predictions]
    scorers = [Scorer(dataset, one, request.seed) for one in predictions]
    return Evaluation(
        dataset=dataset,
        trials=experiment.trials,
        methods=experiment.methods,
        predictions=predictions,
        fits=[fit for outcome in outcomes for fit in outcome.fits],
        results=[s.result(subgroups, request.prevalence or PREVALENCES) for s in scorers],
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
    if not dataset.cases["digest"].iloc[0]:
        return ["The images were not at hand, so duplicates and shortcuts were not looked for."]
    if (roles := dataset.cases.get(ROLE)) is not None:
        rows = np.flatnonzero(roles == roles[tested_rows(experiment.trials)[0]])
        dataset = experiment.images_of(rows)
    return audit_of(dataset, request.fold_column, request.seed).sentences
