"""From trained networks to the starter model, with its thresholds and its card."""

from dataclasses import dataclass, replace

import numpy as np

from cutis.data.labels.modalities import CLINICAL, DERMOSCOPIC, MODALITIES
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.photos.quality import Quality
from cutis.learn.calibration import Calibration
from cutis.learn.lesion_network.album import Lesson
from cutis.learn.lesion_network.heads import LesionHeads
from cutis.model.judging import decide, judge
from cutis.model.trained import Model
from cutis.model.triage import Triage
from cutis.progress import log
from cutis.starter.bank import PRECISION, Bank
from cutis.starter.card import FEWEST_TO_REPORT, Answers, starter_card
from cutis.starter.operating_point import modality_thresholds, retake_limits
from cutis.starter.sources import LABELS, MEANINGS, Sources
from cutis.starter.trials import LEFT_OUT, trials_of

SIZE_ALONE = Quality(light=0, detail=0, sharpness=0)
"""The network judges light and sharpness, since fixed limits turn away dark or smooth skin."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Photos, with their features and the heads of a network that never saw them."""

    rows: np.ndarray
    features: np.ndarray
    heads: LesionHeads


def built(sources: Sources) -> Model:
    """Train each trial's network and the one to ship. Every stage resumes from the cache."""
    bank = Bank.of(sources)
    outside: list[HeldOut] = []
    inside: list[HeldOut] = []
    for trial, (clinics, _) in zip(trials_of(sources), LEFT_OUT, strict=True):
        log.info("Leaving out %s", ", ".join(clinics))
        weights = bank.trained(trial.train)
        for parts, rows in ((outside, trial.outside), (inside, trial.inside)):
            if len(rows):
                parts.append(HeldOut(rows, bank.features(weights, rows), plain_heads(weights)))
    log.info("Training on everything")
    shipped = bank.trained(np.arange(len(sources.photos)))
    return assembled(sources, bank.lesson, shipped, outside, inside)


def assembled(
    sources: Sources,
    lesson: Lesson,
    shipped: LesionWeights,
    outside: list[HeldOut],
    inside: list[HeldOut],
) -> Model:
    """Set the thresholds on the sources that were left out, and write the card."""
    thresholds = _thresholds(sources, outside, inside)
    limits = retake_limits(np.vstack([part.heads.retake_odds(part.features) for part in outside]))

    triage = Triage(SIZE_ALONE, np.full(len(LABELS), np.nan), modality_thresholds=thresholds)
    heads = plain_heads(shipped)
    heads.calibration_ = replace(heads.calibration_, thresholds=thresholds[0])
    for learner in (heads, *(part.heads for part in outside + inside)):
        learner.retake_limits_ = limits

    heads.shares_ = shares = lesson.class_shares()
    by_modality = dict(zip(MODALITIES, thresholds, strict=True))
    card = starter_card(
        sources, shares, by_modality, _answers(outside, triage), _answers(inside, triage)
    )
    return Model("encoder", LesionLooks.of(shipped, PRECISION), heads, card, triage=triage)


def _thresholds(sources: Sources, outside: list[HeldOut], inside: list[HeldOut]) -> np.ndarray:
    """Set each modality's thresholds by the trials that can stand for the shipped network.

    For dermoscopy that is all of them. Without MILK10k a network has seen only a tenth of the
    clinical melanomas, so clinical thresholds come from the first trial's photos alone.
    """
    parts = [(DERMOSCOPIC, part) for part in outside]
    parts += [(CLINICAL, outside[0]), (CLINICAL, inside[0])]
    photos, y = sources.photos, sources.dataset.y
    melanomas = photos.assign(count=y[:, 0]).groupby(["clinic", "modality"])["count"]
    is_enough = (melanomas.transform("sum") >= FEWEST_TO_REPORT).to_numpy()
    rows: list[int] = []
    probabilities = []
    for modality, part in parts:
        own = (is_enough & (photos["modality"] == modality).to_numpy())[part.rows]
        rows.extend(part.rows[own])
        probabilities.append(part.heads.predict_proba(part.features[own]))
    return modality_thresholds(np.vstack(probabilities), y[rows], photos.iloc[rows])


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
        for score in judge(part.heads, triage, [list(part.features)], [Quality()] * len(part.rows))
    ]
    return Answers(
        np.concatenate([part.rows for part in parts]),
        np.vstack([part.heads.differential(part.features) for part in parts]),
        np.array([decide(score, [True] * len(LABELS)) for score in scores]),
    )
