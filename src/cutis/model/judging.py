"""From a photo's features to a decision: the one rule of `screen`, `evaluate` and the server."""

from collections.abc import Sequence

import numpy as np

from cutis.data.bags import Subset
from cutis.data.decisions import ERROR, REFER, RETAKE, ROUTINE
from cutis.data.labels.modalities import MODALITIES
from cutis.errors import UnusableImage
from cutis.features.photos.quality import Measured, Quality
from cutis.learn.learner import Learner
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
    modalities: Sequence[str] = (),
) -> list[Score]:
    """Score each photo, independently of the others.

    `views[0]` holds the photos' features. Further views, such as flips, only join the mean of the
    probabilities. No features are read of a photo that its quality rules out. `modalities` are
    those that the photos' table states, blank where it does not.
    """
    labels = len(triage.lesion_thresholds)
    faults = [triage.limits.fault(q) if isinstance(q, Quality) else str(q) for q in qualities]
    good = np.flatnonzero([not fault for fault in faults])
    stated = [modalities[row] if modalities else "" for row in good.tolist()]
    usable = [Subset(view, good) for view in views]
    scores = _scores(learner, triage, usable, stated) if len(good) else []
    remaining = iter(scores)
    return [
        Score.failed(UnusableImage(fault), labels) if fault else next(remaining) for fault in faults
    ]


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
    if triage.modality_thresholds is None:
        called = learner.decide(probabilities)
        thresholds = np.broadcast_to(learner.thresholds, probabilities.shape)
        for_lesion = np.broadcast_to(triage.lesion_thresholds, probabilities.shape)
    else:
        pairs = zip(stated, learner.modalities(photos), strict=True)
        kinds = [MODALITIES.index(told or seen) for told, seen in pairs]
        thresholds = for_lesion = triage.modality_thresholds[kinds]
        called = deciding >= thresholds
    faults, novelties = learner.faults(photos), _novelties(learner, photos)

    def score(row: int) -> Score:
        if faults[row] or 0 < triage.retake_novelty <= novelties[row]:
            return Score.failed(UnusableImage(faults[row] or NO_LESION), probabilities.shape[1])
        return Score(
            probabilities[row],
            called[row],
            doubt=UNUSUAL if novelties[row] > 1 else "",
            thresholds=thresholds[row],
            lesion_thresholds=for_lesion[row],
            differential=differentials[row],
            deciding=deciding[row],
        )

    return list(map(score, range(len(photos))))


def _novelties(learner: Learner, photos: Subset) -> np.ndarray:
    starts = range(0, len(photos), PHOTOS_AT_ONCE)
    return np.concatenate([learner.novelty(photos[k : k + PHOTOS_AT_ONCE]) for k in starts])
