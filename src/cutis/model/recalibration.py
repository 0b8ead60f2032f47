"""Refitting a screening model's probabilities and thresholds on a clinic's own cases."""

from copy import copy
from dataclasses import replace

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.loading import labelled_like
from cutis.data.visits import visits_of
from cutis.errors import CutisError
from cutis.learn.calibration import CalibratedLearner, cases_needed, check_sensitivity
from cutis.model.preparation import prepare
from cutis.model.trained import Model, load_model
from cutis.model.training_request import RecalibrateRequest
from cutis.model.triage import lesion_thresholds
from cutis.options import with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.progress import decimal, log

CONFIDENCE = 0.8
"""That the threshold reaches the sensitivity on the clinic's future cases."""
FEWEST_NEGATIVES = 20


@with_keywords(RecalibrateRequest)
def recalibrate(request: RecalibrateRequest) -> Model:
    """Refit a screening model's probabilities and thresholds on a clinic's labelled cases.

    The result is a copy of the model, and ranks photos as before.

    Parameters:
        data: The cases, as a `Dataset` or whatever `load_dataset` reads.
        model: A `Model` or its file. By default, the starter.

    Example:
        >>> cutis.recalibrate("clinic", "lesions.cutis", sensitivity=0.9).save("clinic.cutis")
    """
    model = request.model
    model = model if isinstance(model, Model) else load_model(model, request.encoder)
    if not isinstance(model.learner, CalibratedLearner) or not model.triage:
        raise CutisError(f"{model.name} is no screening model; only those are recalibrated.")
    learner = copy(model.learner)
    if request.sensitivity is not None:
        learner.sensitivity = request.sensitivity
    check_sensitivity(learner.sensitivity)

    given = labelled_like(request.data, request.reading, model.job, model.labels, model.card.policy)
    _check_size(_deciding(given, learner), learner.sensitivity)
    with on_cluster(request.scheduler):
        dataset, _, (features,), _ = prepare(
            given, [model.extractor], request.skip_unreadable, model=model
        )
    _check_size(_deciding(dataset, learner), learner.sensitivity)

    learner.calibrate(learner.decision_function(features), dataset.y, CONFIDENCE, dataset.groups)
    called = learner.decide(learner.held_out)
    for k, (label, truth) in enumerate(_deciding(dataset, learner).truth.items()):
        rates = [called[truth == value, k].mean() for value in (1, 0)]
        log.info(
            "%s: threshold %s, reached by %.0f%% of these positives and %.0f%% of negatives",
            label, decimal(learner.thresholds[k]), 100 * rates[0], 100 * rates[1],
        )  # fmt: skip
    pooled = lesion_thresholds(visits_of(dataset), dataset.y, learner, CONFIDENCE)
    triage = replace(model.triage, lesion_thresholds=pooled, modality_thresholds=None)
    return replace(model, learner=learner, triage=triage, card=model.card.recalibrated_on(dataset))


def _deciding(dataset: Dataset, learner: CalibratedLearner) -> Dataset:
    """Give the cases the labels that thresholds are set for."""
    return dataset.for_referral() if learner.distribution else dataset


def _check_size(dataset: Dataset, sensitivity: float) -> None:
    needed = cases_needed(sensitivity, CONFIDENCE)
    for label, truth in dataset.truth.items():
        positive, negative = (len(np.unique(dataset.groups[truth == value])) for value in (1, 0))
        if positive < needed or negative < FEWEST_NEGATIVES:
            raise CutisError(
                f"too few cases to recalibrate: {label} has {positive} positive and {negative} "
                f"negative patients or lesions that the model has not seen. A threshold for "
                f"{sensitivity:.0%} sensitivity needs {needed:,} and {FEWEST_NEGATIVES}."
            )
