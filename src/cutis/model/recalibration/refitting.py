"""Refitting every probability and threshold of a model, without changing how it ranks photos."""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from cutis.data.labels.modalities import MODALITIES, has_both_modalities
from cutis.learn.calibration import CalibratedLearner
from cutis.model.lesions.modality_thresholds import Rows, modality_thresholds
from cutis.model.lesions.stage import (
    SUREST,
    LesionStage,
    View,
    evidence_of,
)
from cutis.model.recalibration.clinic import FEWEST_NEGATIVES, Aim, Clinic
from cutis.model.triage import Triage, lesion_thresholds

JUST_BELOW = 1 - 1e-4
"""A threshold is a positive's own score, which another batch's rounding must not drop below it."""
WIDEST_SHIFT = 60


def refitted(clinic: Clinic, aim: Aim) -> tuple[CalibratedLearner, Triage]:
    """Give the learner and the triage for this clinic."""
    photos, triage = clinic.photos, clinic.triage
    if triage.stage:
        learner = copy(clinic.learner)  # Its probabilities are the stage's input, so they stay.
        learner.sensitivity = aim.sensitivity
        stage = _refitted_stage(triage.stage, clinic, aim)
        learner.distribution = stage.plain_learner.distribution
        return learner, replace(triage, stage=stage)

    rows = Rows(clinic.features, photos.y, photos.groups, photos.modalities)
    learner = _recalibrated(clinic.learner, rows, aim)
    for_means = JUST_BELOW * lesion_thresholds(photos.visits, photos.y, learner, aim.confidence)
    triage = replace(triage, lesion_thresholds=for_means)
    mixed = has_both_modalities(photos.modalities)
    if triage.modality_thresholds is None and not mixed:
        return learner, triage
    return learner, replace(
        triage,
        lesion_thresholds=for_means if mixed else for_means * np.nan,
        modality_thresholds=JUST_BELOW * _by_modality(learner, clinic, rows, aim),
        sees_modality=triage.sees_modality and triage.modality_thresholds is not None,
    )


def _recalibrated(old: CalibratedLearner, rows: Rows, aim: Aim) -> CalibratedLearner:
    learner = copy(old)
    learner.sensitivity = aim.sensitivity
    learner.calibrate(learner.decision_function(rows.X), rows.y, aim.confidence, rows.groups)
    if aim.prevalence:
        learner.shift_odds(_shifts(learner, rows.y, aim.prevalence))
    learner.thresholds[:] *= JUST_BELOW
    return learner


def _shifts(learner: CalibratedLearner, y: np.ndarray, prevalence: float) -> np.ndarray:
    """Find the change in each label's log odds that makes its probabilities right on average.

    Cases are weighted so that those with any label make up `prevalence`, in their present mix.
    """
    truth, odds = learner.deciding_truth(y), _log_odds(learner.deciding(learner.held_out))
    positive, negative = (truth == 1).any(axis=1), (truth == 0).all(axis=1)
    weights = prevalence * positive / positive.sum() + (1 - prevalence) * negative / negative.sum()

    def excess(shift: float, k: int) -> float:
        return float(np.nansum(weights * (expit(odds[:, k] + shift) - truth[:, k])))

    return np.array([brentq(excess, -WIDEST_SHIFT, WIDEST_SHIFT, (k,)) for k in range(y.shape[1])])


def _by_modality(learner: CalibratedLearner, clinic: Clinic, rows: Rows, aim: Aim) -> np.ndarray:
    """Set each modality's thresholds. One with too few cases keeps the model's own, if it has any.

    Where neither modality has enough, they share the threshold that all the cases give.
    """
    otherwise = np.tile(learner.thresholds, (len(MODALITIES), 1))
    if (old := clinic.triage.modality_thresholds) is not None:
        before = _log_odds(learner.deciding(clinic.learner.predict_proba(rows.X)))
        after = _log_odds(learner.deciding(learner.held_out))
        most = np.max([rows.class_sizes(learner, kind)[0] for kind in MODALITIES], axis=0)
        for k in np.flatnonzero(most >= aim.fewest_positives):
            rescaling = np.polyfit(before[:, k], after[:, k], 1)
            otherwise[:, k] = expit(np.polyval(rescaling, _log_odds(old[:, k])))
    return modality_thresholds(learner, rows, otherwise, aim.confidence, aim.fewest_positives)


def _refitted_stage(stage: LesionStage, clinic: Clinic, aim: Aim) -> LesionStage:
    """Recalibrate each view that the clinic has enough lesions for. The others stay as they are."""
    evidence = evidence_of(clinic.learner, clinic.learner.predict_proba(clinic.features))
    has_values = not np.isnan(clinic.photos.values).all()

    def refitted_view(view: View) -> View:
        rows = clinic.photos.rows(view.name, evidence, view.with_values)
        positives, negatives = rows.class_sizes(view.learner).min(axis=1)
        too_few = positives < aim.fewest_positives or negatives < FEWEST_NEGATIVES
        if too_few or (view.with_values and not has_values):
            return view
        return replace(view, learner=_recalibrated(view.learner, rows, aim))

    return replace(stage, views=list(map(refitted_view, stage.views)))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, SUREST, 1 - SUREST))
