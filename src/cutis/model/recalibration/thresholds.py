"""Thresholds that reach a sensitivity together, as a case is referred when it meets any of them."""

import numpy as np
from scipy.special import expit, logit

from cutis.learn.calibration import threshold_for
from cutis.model.recalibration.clinic import Aim

EXTREMES = np.finfo(float).tiny, 1 - np.finfo(float).eps


def joint_thresholds(
    start: np.ndarray, scores: np.ndarray, truth: np.ndarray, groups: np.ndarray, aim: Aim
) -> np.ndarray:
    """Move the `start` thresholds by one step in log odds, as high as keeps every label's aim.

    `scores` and `truth` are (cases, labels). A case's margin is the most by which it clears any
    threshold. That is a single score, so the binomial bound of `threshold_for` holds for it.
    With no positive case, the thresholds stay.
    """
    margins = np.where(aim.referring, log_odds(scores) - log_odds(start), -np.inf).max(axis=1)
    steps = [
        threshold_for(margins[own], aim.sensitivity, aim.confidence, len(np.unique(groups[own])))
        for own in (truth[:, aim.referring] == 1).T
        if own.any()
    ]
    return np.where(aim.referring, expit(log_odds(start) + min(steps, default=0)), start)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, *EXTREMES))
