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


def modality_thresholds(learner: CalibratedLearner, rows: Rows) -> np.ndarray:
    """Set (MODALITIES, labels) thresholds on the learner's held-out probabilities.

    A modality with too few positive groups takes the learner's threshold, and lowers that only
    where its few positives demand it.
    """
    scores = learner.deciding(learner.held_out)
    positive = (learner.deciding_truth(rows.y) == 1) & ~np.isnan(scores)
    thresholds = np.tile(learner.thresholds, (2, 1))
    for m, k in np.ndindex(thresholds.shape):
        chosen = positive[:, k] & (rows.modalities == MODALITIES[m])
        if cases := len(np.unique(rows.groups[chosen])):
            own = threshold_for(scores[chosen, k], learner.sensitivity)
            thresholds[m, k] = own if cases >= FEWEST_POSITIVES else min(own, thresholds[m, k])
    return thresholds
