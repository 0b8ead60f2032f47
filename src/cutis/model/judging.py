"""From a photo's features to a decision: the one rule of `screen`, `evaluate` and the server."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutis.data.bags import Subset
from cutis.data.decisions import ERROR, REFER, RETAKE, ROUTINE
from cutis.errors import UnusableImage
from cutis.features.photos.quality import Measured, Quality
from cutis.learn.learner import Learner
from cutis.model.lesions.covariates import lacking
from cutis.model.lesions.stage import Sighting, evidence_of, lesion_row
from cutis.model.prediction import Score
from cutis.model.triage import Triage

UNUSUAL = "unlike the photos that the model learnt from, so referred whatever its score"
NO_LESION = "does not look like a close photo of a skin lesion"
PHOTOS_AT_ONCE = 1024


def judge(
    learner: Learner,
    triage: Triage,
    views: Sequence[Sequence],
    qualities: Sequence[Measured],
    modalities: Sequence[str] | np.ndarray = (),
    values: np.ndarray | None = None,
) -> list[Score]:
    """Score each photo, independently of the others.

    `views[0]` holds the photos' features. Further views, such as flips, only join the mean of the
    probabilities. No features are read of a photo that its quality rules out. `modalities` are
    those that the photos' table states, blank where it does not, and `values` its covariates.
    """
    labels = len(triage.lesion_thresholds)
    faults = [triage.limits.fault(q) if isinstance(q, Quality) else str(q) for q in qualities]
    good = np.flatnonzero([not fault for fault in faults])
    stated = [str(modalities[row]) if len(modalities) else "" for row in good.tolist()]
    usable = [Subset(view, good) for view in views]
    scores = _scores(learner, triage, usable, stated) if len(good) else []
    if triage.stage:
        assert values is not None
        for k, (own, row) in enumerate(zip(scores, good, strict=True)):
            evidence = evidence_of(learner, own.probabilities)
            sighting = Sighting(triage.stage, evidence, stated[k], values[row])
            scores[k] = own if own.problem else together([replace(own, sighting=sighting)])
    remaining = iter(scores)
    return [
        Score.failed(UnusableImage(fault), labels) if fault else next(remaining) for fault in faults
    ]


def together(scores: Sequence[Score]) -> Score:
    """Score a lesion from its usable photos: by the model's stage, or else by their mean."""
    whole = scores[0] if len(scores) == 1 else _mean(scores)
    sightings = [score.sighting for score in scores if score.sighting]
    return staged(whole, sightings) if sightings else whole


def staged(score: Score, sightings: Sequence[Sighting], with_photos: bool = True) -> Score:
    """Replace a score's probabilities and calls by those of the stage for whole lesions."""
    learner, X, values = lesion_row(sightings, with_photos)
    (probabilities,) = learner.predict_proba(X)
    return replace(
        score,
        probabilities=probabilities,
        called=learner.decide(probabilities),
        thresholds=learner.thresholds,
        deciding=learner.deciding(probabilities),
        differential=probabilities if learner.distribution else score.differential,
        lacking=lacking(sightings[0].stage.covariates, values),
    )


def decide(score: Score, referring: Sequence[bool]) -> str:
    """Decide on a photo or a lesion. `referring` marks the labels that lead to referral."""
    if score.called[referring].any() or score.doubt:
        return REFER
    if score.problem:
        return RETAKE if isinstance(score.problem, UnusableImage) else ERROR
    # A probability that is not a number can never be routine.
    return REFER if np.isnan(score.probabilities).any() else ROUTINE


def _scores(
    learner: Learner, triage: Triage, views: Sequence[Subset], stated: Sequence[str]
) -> list[Score]:
    """Score the photos whose quality is good enough."""
    photos = views[0]
    probabilities = np.mean([learner.predict_proba(view) for view in views], axis=0)
    deciding, differentials = learner.deciding(probabilities), probabilities
    if not learner.distribution:  # The labels are others, but it may give a differential too.
        differentials = np.mean([learner.differential(view) for view in views], axis=0)
    kinds = [""] * len(photos)
    if triage.modality_thresholds is None:
        called = learner.decide(probabilities)
        thresholds = np.broadcast_to(learner.thresholds, probabilities.shape)
    else:
        seen = learner.modalities(photos) if triage.sees_modality else kinds
        kinds = [told or own for told, own in zip(stated, seen, strict=True)]
        thresholds = np.array(list(map(triage.thresholds_for, kinds)))
        called = deciding >= thresholds
    is_cleared = np.logical_not(called.any(axis=1))
    faults, novelties = learner.faults(photos, is_cleared), _novelties(learner, photos)

    def score(row: int) -> Score:
        if faults[row] or 0 < triage.retake_novelty <= novelties[row]:
            return Score.failed(UnusableImage(faults[row] or NO_LESION), probabilities.shape[1])
        return Score(
            probabilities[row],
            called[row],
            doubt=UNUSUAL if novelties[row] > 1 else "",
            thresholds=thresholds[row],
            lesion_thresholds=triage.lesion_thresholds,
            differential=differentials[row],
            deciding=deciding[row],
            modality=kinds[row],
        )

    return list(map(score, range(len(photos))))


def _novelties(learner: Learner, photos: Subset) -> np.ndarray:
    starts = range(0, len(photos), PHOTOS_AT_ONCE)
    return np.concatenate([learner.novelty(photos[k : k + PHOTOS_AT_ONCE]) for k in starts])


def _mean(scores: Sequence[Score]) -> Score:
    """Average a lesion's photos, and call the labels by the threshold for such a mean."""
    mean = np.mean([score.probabilities for score in scores], axis=0)
    own = [np.broadcast_to(score.lesion_thresholds, mean.shape) for score in scores]
    thresholds = np.mean(own, axis=0)
    kinds = {score.modality for score in scores}
    # The threshold for a mean was set on both modalities, so it does not hold for one alone.
    if all(kinds) and (len(kinds) == 1 or np.isnan(thresholds).all()):
        thresholds = np.mean([np.broadcast_to(s.thresholds, mean.shape) for s in scores], axis=0)
    # With no threshold for a mean, any photo that is called decides.
    by_any = np.any([score.called for score in scores], axis=0)
    deciding = np.mean([score.met for score in scores], axis=0)
    called = np.where(np.isnan(thresholds), by_any, deciding >= thresholds)
    doubt = max(score.doubt for score in scores)
    differential = np.array([score.differential for score in scores]).mean(axis=0)
    score = Score(mean, called, doubt=doubt, thresholds=thresholds)
    return replace(score, differential=differential, deciding=deciding)
