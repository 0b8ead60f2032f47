"""`recalibrate`: a screening model's probabilities and thresholds, from a clinic's own cases."""

from dataclasses import replace

from cutis.data.dataset import Dataset
from cutis.data.loading import labelled_like
from cutis.errors import CutisError
from cutis.learn.calibration import CalibratedLearner, check_sensitivity
from cutis.model.preparation import prepare
from cutis.model.recalibration.account import account
from cutis.model.recalibration.clinic import FEWEST_NEGATIVES, Aim, Clinic
from cutis.model.recalibration.refitting import refitted
from cutis.model.trained import Model, load_model
from cutis.model.training_request import RecalibrateRequest
from cutis.options import with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.progress import log


@with_keywords(RecalibrateRequest)
def recalibrate(request: RecalibrateRequest) -> Model:
    """Refit a screening model's probabilities and thresholds on a clinic's labelled cases.

    The result is a copy of the model, and ranks photos as before. Its card gives the decisions on
    those cases before and after.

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
    sensitivity = model.learner.sensitivity if request.sensitivity is None else request.sensitivity
    check_sensitivity(sensitivity)
    aim = Aim(sensitivity, request.prevalence, _referring(model))

    given = labelled_like(request.data, request.reading, model.job, model.labels, model.card.policy)
    _check_size(given, model, aim)
    with on_cluster(request.scheduler):
        dataset, _, (features,), (qualities,) = prepare(
            given, [model.extractor], request.skip_unreadable, model=model, keep_retakes=True
        )
    clinic = Clinic.of(model.learner, model.triage, dataset, features, qualities)
    _check_size(clinic.dataset, model, aim)

    learner, triage = refitted(clinic, aim)
    unguarded = refitted(clinic, replace(aim, confidence=None))
    said = account(clinic, aim, (learner, triage), unguarded)
    log.info("%s\n\n%s", said.table, "\n".join(said.sentences))
    card = model.card.recalibrated_on(dataset, said.summary)
    return replace(model, learner=learner, triage=triage, card=card)


def _referring(model: Model) -> list[bool]:
    """Mark the thresholds that refer. In a distribution, each is that of the referable sum."""
    referring = model.referring
    if not any(referring) or (model.learner.distribution and all(referring)):
        raise CutisError(
            f"{model.name} has no threshold to recalibrate: that takes both a harmless diagnosis "
            "and one to refer. Train a model on cases of both."
        )
    return [True] * len(referring) if model.learner.distribution else referring


def _check_size(dataset: Dataset, model: Model, aim: Aim) -> None:
    deciding = dataset.for_referral() if model.learner.distribution else dataset
    for label in deciding.labels:
        positive, negative = deciding.class_sizes(label)
        if positive < aim.fewest_positives or negative < FEWEST_NEGATIVES:
            raise CutisError(
                f"too few cases to recalibrate: {label} has {positive} positive and {negative} "
                f"negative patients or lesions that the model has not seen. A threshold for "
                f"{aim.sensitivity:.0%} sensitivity needs {aim.fewest_positives:,} and "
                f"{FEWEST_NEGATIVES}."
            )
