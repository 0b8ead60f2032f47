"""Evaluating methods on a dataset."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from cutis.data.dataset import Dataset
from cutis.data.loading import Data
from cutis.errors import CutisError
from cutis.evaluation.results import Evaluation, MethodDescription
from cutis.evaluation.scoring import PREVALENCES, Scorer, differences
from cutis.evaluation.subgroups import subgroups_of
from cutis.methods import METHODS, Settings, build_pipelines
from cutis.model.preparation import checked, extracted
from cutis.model.trained import Model, load_model
from cutis.model.training import as_dataset, gather_settings
from cutis.progress import log
from cutis.runs.designs import Design, unseen_by, with_test_set
from cutis.runs.folds import Candidate, check_trials, method_name, run_trial
from cutis.runs.record import record_of
from cutis.runs.run import Run, check_run_destination


def evaluate(
    data: Dataset | Data,
    method: str | Sequence[str] = (),
    *,
    encoder: str | None = None,
    precision: str | None = None,
    sensitivity: float | None = None,
    settings: Settings | None = None,
    by: str | Sequence[str] = (),
    folds: int | None = None,
    fold_column: str | None = None,
    train_fraction: float | Sequence[float] = (),
    test: Dataset | Data | None = None,
    separate_ids: bool = False,
    model: Model | str | PathLike[str] | None = None,
    subset: str | Sequence[str] = (),
    fold_lists: str | PathLike[str] | None = None,
    exclude: str | PathLike[str] | None = None,
    prevalence: float | Sequence[float] = (),
    seed: int = 0,
    skip_unreadable: bool = False,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    **options: Any,
) -> Run:
    """Score methods on images that they were not fitted on, and write the run folder `out`.

    Arguments are the command line's options; the remaining ones go to `load_dataset`.
    """
    design = Design(
        folds, fold_column, _several(train_fraction), _several(subset),
        Path(fold_lists) if fold_lists else None, Path(exclude) if exclude else None, seed,
    )  # fmt: skip
    design.check(test is not None, model is not None)
    prevalences = _several(prevalence) or PREVALENCES
    if not all(0 < value < 1 for value in prevalences):
        raise CutisError("--prevalence must lie between 0 and 1, such as 0.02.")
    if out:
        check_run_destination(Path(out), force)
    if model is not None:
        if method or precision or sensitivity or settings or options.get("target"):
            raise CutisError("a saved model has its own method, settings and target. Drop them.")
        model = model if isinstance(model, Model) else load_model(model, encoder)
    if not isinstance(data, Dataset) and (model or design.on_atlas):
        options = {"target": model.card.policy if model else "melanoma"} | options

    given = design.relevant(as_dataset(data, options))
    dataset = given
    test_set = (
        None if test is None else as_dataset(test, {} if isinstance(test, Dataset) else options)
    )
    chosen = gather_settings(
        settings, encoder=encoder, precision=precision, sensitivity=sensitivity
    )
    candidates: Sequence[Candidate] = (
        [model] if model else build_pipelines(_several(method), dataset, chosen, seed)
    )
    extractors = [candidate.extractor for candidate in candidates]
    dataset = checked(dataset, skip_unreadable)
    if test_set is not None:
        dataset = with_test_set(
            dataset, checked(test_set, skip_unreadable), separate_ids
        )
    if model:
        dataset = unseen_by(model, dataset)
    columns = [*(["source"] if dataset.cases["source"].nunique() > 1 else []), *_several(by)]
    for column in columns:
        subgroups_of(dataset, column)  # Refuses now, rather than after the extraction.
    trials = design.trials(dataset)
    check_trials(dataset, trials, candidates)

    usable, features = extracted(dataset, extractors)
    if len(usable) < len(dataset):
        dataset, trials = usable, design.trials(usable)
    for line in dataset.describe_left_out(since=len(given.left_out)):
        log.info("%s", line)
    for trial in trials:
        log.info("%s: %s", trial.name or "Protocol", trial.description)
    outcomes = [
        run_trial(dataset, trial, candidate, own)
        for trial in trials
        for candidate, own in zip(candidates, features, strict=True)
    ]
    scorers = [Scorer(dataset, outcome.predictions, seed) for outcome in outcomes]
    subgroups = {str(cells.name): cells for cells in (subgroups_of(dataset, c) for c in columns)}
    evaluation = Evaluation(
        dataset=dataset,
        trials=trials,
        methods={method_name(c): _describe(c) for c in candidates},
        predictions=[outcome.predictions for outcome in outcomes],
        fits=[fit for outcome in outcomes for fit in outcome.fits],
        results=[scorer.result(subgroups, prevalences) for scorer in scorers],
        differences=differences(scorers),
    )
    protocol = asdict(design) | {"by": _several(by), "separate_ids": separate_ids}
    record = record_of(evaluation, candidates, protocol, options)
    run = Run(evaluation, record, [example for o in outcomes for example in o.examples])
    if out:
        run.save(out, force)
    return run


def _several(value: Any) -> list:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _describe(candidate: Candidate) -> MethodDescription:
    notes = candidate.extractor.notes() if candidate.extractor else []
    steps = METHODS[method_name(candidate)].steps.split(" > ") if candidate.extractor else []
    return MethodDescription(
        steps, notes, {} if isinstance(candidate, Model) else candidate.settings
    )
