"""From trained networks to the starter model, with its thresholds and its card."""

from dataclasses import replace

import numpy as np

from cutis.data.labels.modalities import MODALITIES
from cutis.features.extraction import FeatureList
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.photos.quality import Quality
from cutis.learn.calibration import Calibration
from cutis.learn.lesion_network.album import Lesson
from cutis.learn.lesion_network.heads import LesionHeads
from cutis.model.judging import decide, judge
from cutis.model.trained import Model
from cutis.model.triage import Triage
from cutis.starter.bank import PRECISION
from cutis.starter.card import Answers, starter_card
from cutis.starter.operating_point import clearing_limits, modality_thresholds, retake_limits
from cutis.starter.sources import LABELS, MEANINGS, Sources
from cutis.starter.trial import Trial

SIZE_ALONE = Quality(light=0, detail=0, sharpness=0)
"""The network judges light and sharpness, since fixed limits turn away dark or smooth skin."""


def assembled(
    sources: Sources, trial: Trial, lesson: Lesson, tried: LesionWeights, shipped: LesionWeights
) -> Model:
    """Set the thresholds on the photos that `tried` never saw, and write the card."""
    rows, tried_heads, heads = trial.held_out, plain_heads(tried), plain_heads(shipped)
    cases, looks = sources.dataset.cases.iloc[rows], LesionLooks.of(tried, PRECISION)
    features = list(FeatureList(looks, list(cases["content"]), list(cases["digest"])))
    thresholds = modality_thresholds(
        tried_heads.predict_proba(features), sources.dataset.y[rows], sources.photos.iloc[rows]
    )
    triage = Triage(SIZE_ALONE, np.full(len(LABELS), np.nan), modality_thresholds=thresholds)
    heads.calibration_ = replace(heads.calibration_, thresholds=thresholds[0])
    heads.shares_, limits = lesson.class_shares(), retake_limits(tried_heads.retake_odds(features))
    for own in (heads, tried_heads):
        own.retake_limits_, own.clearing_limits_ = limits, clearing_limits(limits)

    # These are the decisions of `screen`, with the modality taken from each photo.
    scores = judge(tried_heads, triage, [features], [Quality()] * len(rows))
    answers = Answers(
        rows,
        tried_heads.differential(features),
        np.array([decide(score, [True] * len(LABELS)) for score in scores]),
        lesson.take(trial.train).class_shares(),
    )
    by_modality = dict(zip(MODALITIES, thresholds, strict=True))
    card = starter_card(sources, trial, heads.shares_, by_modality, answers)
    return Model("encoder", LesionLooks.of(shipped, PRECISION), heads, card, triage=triage)


def plain_heads(weights: LesionWeights) -> LesionHeads:
    """Heads whose labels' probabilities are the plain sums of their classes'."""
    heads, count = LesionHeads().adopt(weights, MEANINGS), len(LABELS)
    heads.calibration_ = Calibration(np.ones(count), np.zeros(count), np.full(count, np.nan))
    return heads
