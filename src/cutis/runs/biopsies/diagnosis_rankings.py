"""Scoring a run of terms on its diagnoses too: ranked directly, and through the terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.labels.own_diagnoses import class_marks
from cutis.evaluation.differential import DifferentialScores
from cutis.evaluation.intervals import Bootstrap
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.protocols import Trial
from cutis.evaluation.results import DIRECTLY, THROUGH_TERMS, Ranking
from cutis.methods import Pipeline
from cutis.model.biopsies.term_rates import learn_rates, rankable, through_terms
from cutis.model.preparation import Prepared
from cutis.model.trained import Model
from cutis.runs.candidates import Candidate
from cutis.runs.folds import Experiment, Plan, run_trials


def diagnosis_rankings(
    prepared: Prepared, experiment: Experiment, candidates: Sequence[Candidate], seed: int
) -> list[Ranking]:
    """Score each way of ranking diagnoses on the run's own folds. Empty if there are none."""
    cases, trials = prepared.cases, {trial.name: trial for trial in experiment.trials}
    model = next((candidate for candidate in candidates if isinstance(candidate, Model)), None)
    if cases.job.labels_from_diagnosis or cases.exclusive:
        return []
    classes = (
        [*(model.diagnoses.diagnoses if model.diagnoses else ())] if model else rankable(cases)
    )
    if len(classes) < 2 or not cases.cases["diagnosis"].isin(classes).any():
        return []
    truth = class_marks(cases.cases["diagnosis"], classes).fillna(0)

    def ranking(route: str, own: Predictions, p: np.ndarray, shares: np.ndarray) -> Ranking:
        y, bootstrap = truth.to_numpy()[own.rows], Bootstrap(cases.groups[own.rows], seed)
        figures = DifferentialScores(classes, y, p, bootstrap, shares).result()
        return Ranking(own.method, own.trial, route, figures)

    as_classes = prepared._replace(cases=replace(cases, truth=truth, exclusive=True))
    direct = _direct(as_classes, experiment, candidates)
    return [
        *(ranking(DIRECTLY, p, p.probabilities, np.asarray(p.shares)[p.folds]) for p in direct),
        *(
            ranking(THROUGH_TERMS, p, *_through_terms(cases, classes, trials[p.trial], p, model))
            for p in experiment.predictions
        ),
    ]


def _direct(
    prepared: Prepared, experiment: Experiment, candidates: Sequence[Candidate]
) -> list[Predictions]:
    """Fit the methods that can learn diagnoses as classes once more, on the same features."""
    able = [
        k
        for k, candidate in enumerate(candidates)
        if type(candidate) is Pipeline and candidate.learner.learns_distribution
    ]
    if not able:
        return []
    features, qualities = (
        [prepared.features[k] for k in able],
        [prepared.qualities[k] for k in able],
    )
    chosen = prepared._replace(features=features, qualities=qualities)
    return run_trials(
        chosen, Plan(experiment.trials, None), [candidates[k] for k in able]
    ).predictions


def _through_terms(
    cases: Dataset, classes: list[str], trial: Trial, terms: Predictions, model: Model | None
) -> tuple[np.ndarray, np.ndarray]:
    """Rank as `annotate` does, with each fold's own rates, and give the priors too."""
    p, priors = np.full((2, len(terms.rows), len(classes)), np.nan)
    for number, fold in enumerate(trial.folds):
        training, tested = cases.take(fold.train), terms.folds == number
        rates = model.diagnoses if model else learn_rates(training, classes)
        if rates:
            prevalence = model.card.prevalence if model else training.truth.mean().to_numpy()
            ranked = through_terms(
                rates, prevalence, terms.probabilities[tested], terms.called[tested]
            )
            columns = np.equal.outer(rates.diagnoses, classes)  # A fold may lack a diagnosis.
            p[tested], priors[tested] = ranked @ columns, (rates.priors @ columns).clip(1e-9)
    return p, priors
