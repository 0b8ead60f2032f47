"""From a photo's features to a decision: the one rule of `screen`, `evaluate` and the server."""

from collections.abc import Sequence

import numpy as np

from cutis.data.decisions import ERROR, REFER, RETAKE, ROUTINE
from cutis.data.subset import Subset
from cutis.errors import UnusableImage
from cutis.features.quality import Measured, Quality
from cutis.learn.learner import Learner
from cutis.model.scoring import Score
from cutis.model.triage import Triage

UNUSUAL = "unlike the photos that the model learnt from, so referred whatever its score"
NO_LESION = "does not look like a close photo of a skin lesion"
PHOTOS_AT_ONCE = 1024


def judge(
    learner: Learner, triage: Triage, views: Sequence[Sequence], qualities: Sequence[Measured]
) -> list[Score]:
    """A score for each photo, which does not depend on the other photos.

    `views[0]` holds the photos' features. Further views, such as flips, only join the mean of the
    probabilities. No features are read of a photo that its quality rules out.
    """
    labels = len(triage.lesion_thresholds)
    faults = [triage.limits.fault(q) if isinstance(q, Quality) else str(q) for q in qualities]
    good = np.flatnonzero([not fault for fault in faults])
    scores = _scores(learner, triage, [Subset(view, good) for view in views]) if len(good) else []
    remaining = iter(scores)
    return [
        Score.failed(UnusableImage(fault), labels) if fault else next(remaining) for fault in faults
    ]


def decide(score: Score, referring: Sequence[bool]) -> str:
    """The decision for a photo or a lesion. `referring` marks the labels that lead to referral."""
    if score.called[referring].any() or score.doubt:
        return REFER
    if score.problem:
        return RETAKE if isinstance(score.problem, UnusableImage) else ERROR
    # A probability that is not a number can never be routine.
    return REFER if np.isnan(score.probabilities).any() else ROUTINE


def _scores(learner: Learner, triage: Triage, views: Sequence[Subset]) -> list[Score]:
    """Of photos whose quality is good enough."""
    probabilities = np.mean([learner.predict_proba(view) for view in views], axis=0)
    thresholds = np.broadcast_to(learner.thresholds, probabilities.shape[1])

    def score(p: np.ndarray, called: np.ndarray, novelty: float) -> Score:
        if 0 < triage.retake_novelty <= novelty:
            return Score.failed(UnusableImage(NO_LESION), len(p))
        return Score(
            p,
            called,
            doubt=UNUSUAL if novelty > 1 else "",
            thresholds=thresholds,
            lesion_thresholds=triage.lesion_thresholds,
        )

    novelties = _novelties(learner, views[0])
    return list(map(score, probabilities, learner.decide(probabilities), novelties))


def _novelties(learner: Learner, photos: Subset) -> np.ndarray:
    starts = range(0, len(photos), PHOTOS_AT_ONCE)
    return np.concatenate([learner.novelty(photos[k : k + PHOTOS_AT_ONCE]) for k in starts])
