"""The parts of a screening decision that lie outside the learner."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.images import read_image
from cutis.features.quality import Quality
from cutis.learn.calibration import threshold_for
from cutis.stored import Stored
from cutis.workers import in_parallel

QUALITY_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Triage(Stored):
    limits: Quality
    lesion_thresholds: np.ndarray
    """(labels,) for the mean over a lesion's photos; NaN if no training lesion had several."""
    retake_novelty: float = 0.0
    """From this novelty a picture is taken for no lesion photo. 0 where none was established."""

    @classmethod
    def fit(
        cls, dataset: Dataset, held_out: np.ndarray, sensitivity: float, side: int | None
    ) -> Self:
        """`held_out` is each image's out-of-fold probabilities; `side`, the size of decoding."""
        sample = dataset.cases["content"].sample(min(len(dataset), QUALITY_SAMPLE), random_state=0)
        measured = list(in_parallel(lambda path: Quality.of(read_image(path, side)), sample))
        return cls(Quality.limits_for(measured), lesion_thresholds(dataset, held_out, sensitivity))


def lesion_thresholds(
    dataset: Dataset, held_out: np.ndarray, sensitivity: float, confidence: float | None = None
) -> np.ndarray:
    if len(np.unique(dataset.lesions)) == len(dataset):
        return np.full(len(dataset.labels), np.nan)
    means = pd.DataFrame(held_out).groupby(dataset.lesions).mean().to_numpy()
    positive = dataset.truth.groupby(dataset.lesions).max().to_numpy() == 1
    positive &= ~np.isnan(means)
    pairs = zip(means.T, positive.T, strict=True)
    return np.array([threshold_for(p[rows], sensitivity, confidence) for p, rows in pairs])
