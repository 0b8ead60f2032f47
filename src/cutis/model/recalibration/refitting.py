"""Refitting every probability and threshold of a model, without changing how it ranks photos."""

from copy import copy
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from cutis.data.labels.modalities import MODALITIES, has_both_modalities
from cutis.learn.calibration import CalibratedLearner
from cutis.model.lesions.modality_thresholds import Rows
from cutis.model.lesions.stage import ONE_PHOTO, LesionStage, Photos, View, evidence_of
from cutis.model.recalibration.clinic import FEWEST_NEGATIVES, Aim, Clinic
from cutis.model.recalibration.thresholds import joint_thresholds, log_odds
from cutis.model.triage import Triage, lesion_means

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
    for_means = JUST_BELOW * _for_means(learner, photos, aim)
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
    learner, truth = copy(old), old.deciding_truth(rows.y)
    learner.sensitivity = aim.sensitivity
    if learner.distribution:
        # Refitting each class would unlearn any cancer that these cases happen to lack.
        learner.hold_out(learner.decision_function(rows.X))
        learner.shift_odds(_shifts(learner, rows.y, float(np.nanmean(truth))))
    else:
        learner.calibrate(learner.decision_function(rows.X), rows.y)
    level, scores = np.full(truth.shape[1], 0.5), learner.deciding(learner.held_out)
    learner.thresholds[:] = joint_thresholds(level, scores, truth, rows.groups, aim)
    if aim.prevalence:
        learner.shift_odds(_shifts(learner, rows.y, aim.prevalence))
    learner.thresholds[:] *= JUST_BELOW
    return learner


def _for_means(learner: CalibratedLearner, photos: Photos, aim: Aim) -> np.ndarray:
    """Set the thresholds for the mean of a lesion's photos; NaN if no lesion has several."""
    first = np.unique(photos.visits, return_index=True)[1]
    if len(first) == len(photos.y):
        return learner.thresholds * np.nan
    means, truth = lesion_means(photos.visits, photos.y, learner)
    return joint_thresholds(learner.thresholds, means, truth, photos.groups[first], aim)


def _shifts(learner: CalibratedLearner, y: np.ndarray, prevalence: float) -> np.ndarray:
    """Find the change in each label's log odds that makes its probabilities right on average.

    Cases are weighted so that those with any label make up `prevalence`, in their present mix.
    """
    truth, odds = learner.deciding_truth(y), log_odds(learner.deciding(learner.held_out))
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
    old = clinic.triage.modality_thresholds
    if old is not None and any(_has_enough(learner, rows, aim, kind) for kind in MODALITIES):
        before = log_odds(learner.deciding(clinic.learner.predict_proba(rows.X)))
        after = log_odds(learner.deciding(learner.held_out))
        for k in range(old.shape[1]):
            rescaling = np.polyfit(before[:, k], after[:, k], 1)
            otherwise[:, k] = expit(np.polyval(rescaling, log_odds(old[:, k])))
    pairs = zip(MODALITIES, otherwise, strict=True)
    return np.array([_of_modality(learner, rows, aim, *pair) for pair in pairs])


def _of_modality(
    learner: CalibratedLearner, rows: Rows, aim: Aim, modality: str, otherwise: np.ndarray
) -> np.ndarray:
    """Set one modality's thresholds. Too few positives may only lower those in `otherwise`."""
    own = rows.modalities == modality
    cases = learner.deciding(learner.held_out[own]), learner.deciding_truth(rows.y[own])
    if _has_enough(learner, rows, aim, modality):
        return joint_thresholds(learner.thresholds, *cases, rows.groups[own], aim)
    return np.minimum(otherwise, joint_thresholds(otherwise, *cases, rows.groups[own], aim))


def _has_enough(learner: CalibratedLearner, rows: Rows, aim: Aim, modality: str) -> bool:
    return bool(rows.class_sizes(learner, modality)[0].min() >= aim.fewest_positives)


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
        learner = _recalibrated(view.learner, rows, aim)
        if view.name == ONE_PHOTO and has_both_modalities(rows.modalities):  # It may be either.
            each = [_of_modality(learner, rows, aim, m, learner.thresholds) for m in MODALITIES]
            learner.thresholds[:] = JUST_BELOW * np.min(each, axis=0)
        return replace(view, learner=learner)

    return replace(stage, views=list(map(refitted_view, stage.views)))
