"""Two views of a run's answers: as a distribution over diagnoses, and as referral alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER
from cutis.data.labels.classes import classes_for, classes_in_common, merging
from cutis.data.labels.policies import EVERY_DIAGNOSIS, refers_on
from cutis.evaluation.differential import can_be_summed
from cutis.evaluation.predictions import LesionAnswers, Predictions
from cutis.learn.learner import Learner
from cutis.runs.folds import Experiment


def referable_scores(dataset: Dataset, scores: np.ndarray) -> np.ndarray:
    """Sum each case's referable classes as (cases, 1); in no distribution, take the highest."""
    own = scores[:, refers_on(dataset.labels, dataset.policy)]
    if can_be_summed(scores):
        combined = own.sum(axis=1).clip(max=1)
    else:
        combined = own.max(axis=1, initial=np.nanmin(scores))
    return np.where(np.isnan(scores).any(axis=1), np.nan, combined)[:, None]


def as_referral(experiment: Experiment) -> Experiment:
    """Restate the answers on diagnoses as answers on the one label `referable`."""
    dataset = experiment.dataset

    def columns(answers: Predictions | LesionAnswers) -> dict:
        scores = referable_scores(dataset, answers.probabilities)
        called = np.full(scores.shape, np.nan)
        if answers.decisions is not None:
            called[:, 0] = answers.decisions == REFER
        return {"probabilities": scores, "called": called}

    def restated(own: Predictions) -> Predictions:
        lesions = own.per_lesion and replace(own.per_lesion, **columns(own.per_lesion))
        thresholds = own.thresholds[:, :1]
        return replace(own, **columns(own), thresholds=thresholds, per_lesion=lesions, shares=None)

    predictions = list(map(restated, experiment.predictions))
    return replace(experiment, dataset=dataset.for_referral(), predictions=predictions)


def as_differential(experiment: Experiment, learner: Learner) -> Experiment:
    """Score a saved model on the differential that it gives beside its labels.

    Its classes are summed where the data pools them. Its decisions stay its own.
    """
    wanted = classes_for(set(experiment.dataset.cases["diagnosis"]))
    classes = classes_in_common(learner.diagnoses, wanted)
    summing, (own,) = merging(learner.diagnoses, classes), experiment.predictions
    assert own.differentials is not None
    p, lesions = own.differentials @ summing, own.per_lesion
    if lesions:
        means = pd.DataFrame(p).groupby(lesions.numbers).mean().to_numpy()
        means = np.where(np.isnan(lesions.probabilities[:, :1]), np.nan, means)
        called = np.full(means.shape, np.nan)
        lesions = LesionAnswers(lesions.numbers, means, called, lesions.decisions, lesions.notes)
    restated = replace(
        own,
        probabilities=p,
        called=np.full(p.shape, np.nan),
        thresholds=np.full((1, len(classes)), np.nan),
        per_lesion=lesions,
        modality_thresholds={},
        shares=learner.diagnosis_shares[None] @ summing,
    )
    dataset = experiment.dataset.with_labels(classes, EVERY_DIAGNOSIS)
    return replace(experiment, dataset=dataset, predictions=[restated])
