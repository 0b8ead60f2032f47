"""The parts of a screening decision that lie outside the learner."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.images.reading import read_image
from cutis.data.visits import visits_of
from cutis.features.photos.quality import Quality
from cutis.learn.calibration import CalibratedLearner, threshold_for
from cutis.parallel.threads import in_parallel
from cutis.storage.archive import Stored

QUALITY_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Triage(Stored, kind="Triage"):
    """A screening model's limits on photo quality, and its thresholds per lesion and modality."""

    limits: Quality
    lesion_thresholds: np.ndarray
    """(labels,) for the mean over a lesion's photos; NaN if no training lesion had several."""
    retake_novelty: float = 0.0
    """From this novelty a picture is taken for no lesion photo. 0 where none was established."""
    modality_thresholds: np.ndarray | None = None
    """(MODALITIES, labels). If there are any, they replace the learner's and those for a lesion."""

    @classmethod
    def fit(cls, dataset: Dataset, learner: CalibratedLearner, side: int | None) -> Self:
        """Fit on photos decoded at `side`, and the learner's out-of-fold probabilities of them."""
        sample = dataset.cases["content"].iloc[quality_sample(len(dataset))]
        measured = list(in_parallel(lambda path: Quality.of(read_image(path, side)), sample))
        thresholds = lesion_thresholds(visits_of(dataset), dataset.y, learner)
        return cls(Quality.limits_for(measured), thresholds)


def quality_sample(photos: int) -> np.ndarray:
    """Choose the training photos whose quality sets the limits."""
    return pd.Series(range(photos)).sample(min(photos, QUALITY_SAMPLE), random_state=0).to_numpy()


def lesion_thresholds(
    visits: np.ndarray,
    y: np.ndarray,
    learner: CalibratedLearner,
    confidence: float | None = None,
) -> np.ndarray:
    """Set each label's threshold for the mean of the photos that share a number in `visits`."""
    if len(np.unique(visits)) == len(visits):
        return np.full(y.shape[1], np.nan)
    means = pd.DataFrame(learner.deciding(learner.held_out)).groupby(visits).mean().to_numpy()
    positive = pd.DataFrame(learner.deciding_truth(y)).groupby(visits).max().to_numpy() == 1
    positive &= ~np.isnan(means)
    pairs = zip(means.T, positive.T, strict=True)
    return np.array([threshold_for(p[rows], learner.sensitivity, confidence) for p, rows in pairs])
