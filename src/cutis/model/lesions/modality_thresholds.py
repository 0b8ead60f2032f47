"""A threshold for dermoscopic photos and one for clinical photos, which score differently."""

from typing import NamedTuple

import numpy as np

from cutis.data.labels.modalities import MODALITIES
from cutis.learn.calibration import FEWEST_POSITIVES, CalibratedLearner, threshold_for
from cutis.learn.learner import Samples


class Rows(NamedTuple):
    """The photos or lesions that a learner is calibrated on."""

    X: Samples
    y: np.ndarray
    groups: np.ndarray
    modalities: np.ndarray
    """For a lesion, that of its first photo."""

    def class_sizes(self, learner: CalibratedLearner, modality: str = "") -> np.ndarray:
        """Count the groups that are positive and negative for each threshold, as (2, labels)."""
        chosen = (self.modalities == modality) | (not modality)
        truth, groups = learner.deciding_truth(self.y[chosen]).T, self.groups[chosen]
        return np.array([[len(np.unique(groups[t == value])) for t in truth] for value in (1, 0)])


def modality_thresholds(
    learner: CalibratedLearner,
    rows: Rows,
    otherwise: np.ndarray | None = None,
    confidence: float | None = None,
    fewest: int = FEWEST_POSITIVES,
) -> np.ndarray:
    """Set (MODALITIES, labels) thresholds on the learner's held-out probabilities.

    A modality with under `fewest` positive groups takes the threshold in `otherwise`, by default
    the learner's, and lowers that only where its few positives demand it.
    """
    scores = learner.deciding(learner.held_out)
    positive = (learner.deciding_truth(rows.y) == 1) & ~np.isnan(scores)
    thresholds = np.tile(learner.thresholds, (2, 1)) if otherwise is None else otherwise.copy()
    for m, k in np.ndindex(thresholds.shape):
        chosen = positive[:, k] & (rows.modalities == MODALITIES[m])
        if cases := len(np.unique(rows.groups[chosen])):
            counted = cases if confidence else None
            own = threshold_for(scores[chosen, k], learner.sensitivity, confidence, counted)
            thresholds[m, k] = own if cases >= fewest else min(own, thresholds[m, k])
    return thresholds
