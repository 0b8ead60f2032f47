"""The recipe of the skin encoder and the starter model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.seen import Seen
from cutis.data.subset import Subset
from cutis.features.adaptation import open_tail
from cutis.features.encoder import Encoder
from cutis.features.skin import SkinWeights, skin_features
from cutis.features.trunk import Trunk
from cutis.files import replacing
from cutis.learn.blend import Blend
from cutis.learn.calibration import SENSITIVITY, Calibration
from cutis.learn.finetune import Finetune, Tuned
from cutis.learn.kernel_head import KernelHead
from cutis.model.card import ModelCard
from cutis.model.preparation import extracted
from cutis.model.trained import STARTER, Model
from cutis.model.training import fine_diagnoses
from cutis.model.triage import Triage
from cutis.progress import log
from cutis.starter.card import card_notes
from cutis.starter.legs import Leg, legs_of
from cutis.stored import write_archive
from cutis.workers import in_parallel

PRECISION = "int8"
HEAD_VIEWS = 3
RETAKE_NOVELTY = 1.2


def build(dataset: Dataset, folder: Path) -> None:
    """Takes a checked dataset of several sources. Each fine-tuning resumes from the cache."""
    trunk = Trunk(precision=PRECISION).pinned()
    dataset, (tokens,) = extracted(dataset, [trunk])
    outside, inside = np.full((2, *dataset.truth.shape), np.nan)
    for leg in legs_of(dataset):
        log.info("Leaving out %s", leg.source)
        _score_leg(leg, dataset, tokens, outside, inside)

    log.info("Training on everything")
    tuned, learner = _fit(dataset, tokens)
    level = _level_per_label(outside, dataset.y)
    learner.set_params(sensitivity=level).calibrate(outside, dataset.y)
    learner.sensitivity = SENSITIVITY
    weights = SkinWeights(trunk.encoder, trunk.side, tuned.adaptation, Seen.of(dataset))
    encoder = Encoder(weights.name, PRECISION)
    triage = Triage.fit(dataset, learner.held_out, level, encoder.side_needed)
    card = ModelCard.of(dataset, card_notes(dataset, learner, outside, inside))
    model = Model(
        "encoder", encoder, learner, card, triage=replace(triage, retake_novelty=RETAKE_NOVELTY)
    )

    with replacing(folder / f"{weights.name}.zip") as scratch:
        write_archive(scratch, weights, {})
    (folder / "skin.txt").write_text(f"{weights.name}\n")
    model.save(folder / STARTER.name, force=True)


def _level_per_label(scores: np.ndarray, y: np.ndarray) -> float:
    """The least sensitivity of each threshold at which referring on either reaches SENSITIVITY."""

    def suffices(level: float) -> bool:
        calibration = Calibration.fit(scores, y, level)
        referred = (calibration(scores) >= calibration.thresholds).sum(axis=1) > 0
        return all(referred[truth == 1].mean() >= SENSITIVITY for truth in y.T)

    return next(filter(suffices, np.arange(0.8, SENSITIVITY, 0.005).tolist()), SENSITIVITY)


def _score_leg(
    leg: Leg, dataset: Dataset, tokens: Sequence, outside: np.ndarray, inside: np.ndarray
) -> None:
    tuned, learner = _fit(dataset.take(leg.train), Subset(tokens, leg.train))
    for rows, held_out in ((leg.outside, outside), (leg.inside, inside)):
        if len(rows):
            held_out[rows] = learner.decision_function(_features(tuned, Subset(tokens, rows)))


def _fit(dataset: Dataset, tokens: Sequence) -> tuple[Tuned, Blend]:
    tuned = Finetune().adapt(tokens, dataset.y, fine_diagnoses(dataset))
    readings = np.concatenate([views.readings[:HEAD_VIEWS] for views in tokens])
    y, groups = (part.repeat(HEAD_VIEWS, axis=0) for part in (dataset.y, dataset.groups))
    head = KernelHead().fit(readings, y, groups)
    sample = np.random.default_rng(0).permutation(len(dataset))[:1000]
    return tuned, Blend().combine(head, tuned.head, _features(tuned, Subset(tokens, sample)))


def _features(tuned: Tuned, tokens: Sequence) -> np.ndarray:
    """As the skin encoder would give them, at the precision that it runs at."""
    tail = open_tail(Finetune.encoder, Finetune.side, tuned.adaptation, PRECISION)
    return np.array(
        list(in_parallel(lambda v: skin_features(v.readings[0], tail(v.tokens[0])), tokens))
    )
