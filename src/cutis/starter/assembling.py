"""From trained networks to the starter model, with its thresholds and its card."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis.data.labels.modalities import MODALITIES
from cutis.features.extraction import FeatureList
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.photos.quality import Quality
from cutis.learn.calibration import Calibration
from cutis.learn.lesion_network.heads import LesionHeads
from cutis.model.judging import decide, judge
from cutis.model.trained import Model
from cutis.model.triage import Triage
from cutis.starter.card import Answers, starter_card
from cutis.starter.networks import Trial, lesson_of
from cutis.starter.operating_point import modality_thresholds, retake_limits
from cutis.starter.sources import LABELS, MEANINGS, Sources

PRECISION = "int8"
SIZE_ALONE = Quality(light=0, detail=0, sharpness=0)
"""The network judges light and sharpness, since fixed limits turn away dark or smooth skin."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Photos as a network that never saw them sees them, just as `screen` would."""

    rows: np.ndarray
    features: list[np.ndarray]
    heads: LesionHeads

    @classmethod
    def of(cls, sources: Sources, rows: np.ndarray, weights: LesionWeights) -> Self:
        cases = sources.dataset.cases.iloc[rows]
        looks = LesionLooks.of(weights, PRECISION)
        features = FeatureList(looks, list(cases["content"]), list(cases["digest"]))
        usable = [k for k in range(len(rows)) if k not in features.unusable]
        return cls(rows[usable], [features[k] for k in usable], plain_heads(weights))


def assembled(
    sources: Sources, shipped: LesionWeights, trials: list[tuple[Trial, LesionWeights]]
) -> Model:
    outside = [HeldOut.of(sources, trial.outside, weights) for trial, weights in trials]
    inside = [HeldOut.of(sources, t.inside, weights) for t, weights in trials if len(t.inside)]
    rows = np.concatenate([part.rows for part in outside])
    probabilities = np.vstack([part.heads.predict_proba(part.features) for part in outside])
    thresholds = modality_thresholds(
        probabilities, sources.dataset.y[rows], sources.photos.iloc[rows]
    )
    limits = retake_limits(np.vstack([part.heads.retake_odds(part.features) for part in outside]))

    triage = Triage(SIZE_ALONE, np.full(len(LABELS), np.nan), modality_thresholds=thresholds)
    heads = plain_heads(shipped)
    heads.calibration_ = replace(heads.calibration_, thresholds=thresholds[0])
    for learner in (heads, *(part.heads for part in outside + inside)):
        learner.retake_limits_ = limits

    lesson = lesson_of(sources, np.ones(len(sources.photos)))
    shares = lesson.chances() @ (lesson.allowed / lesson.allowed.sum(axis=1, keepdims=True))
    by_modality = dict(zip(MODALITIES, thresholds, strict=True))
    card = starter_card(
        sources, shares, by_modality, _answers(outside, triage), _answers(inside, triage)
    )
    return Model("encoder", LesionLooks.of(shipped, PRECISION), heads, card, triage=triage)


def plain_heads(weights: LesionWeights) -> LesionHeads:
    """Heads whose labels' probabilities are the plain sums of their classes'."""
    heads, count = LesionHeads().adopt(weights, MEANINGS), len(LABELS)
    heads.calibration_ = Calibration(np.ones(count), np.zeros(count), np.full(count, np.nan))
    return heads


def _answers(parts: list[HeldOut], triage: Triage) -> Answers:
    """What `screen` would say, with the modality taken from each photo."""
    scores = [
        score
        for part in parts
        for score in judge(part.heads, triage, [part.features], [Quality()] * len(part.rows))
    ]
    return Answers(
        np.concatenate([part.rows for part in parts]),
        np.vstack([part.heads.differential(part.features) for part in parts]),
        np.array([decide(score, [True] * len(LABELS)) for score in scores]),
    )
