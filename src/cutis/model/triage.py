"""The parts of a screening decision that lie outside the learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.labels.modalities import MODALITIES, has_both_modalities
from cutis.features.extraction import CachedExtractor
from cutis.features.photos.quality import Quality, QualityMeter
from cutis.learn.calibration import CalibratedLearner, threshold_for
from cutis.learn.learner import Learner
from cutis.model.lesions.covariates import Covariate, learn_covariates
from cutis.model.lesions.modality_thresholds import Rows, modality_thresholds
from cutis.model.lesions.stage import LesionStage, Photos
from cutis.parallel.threads import in_parallel
from cutis.progress import decimal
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
    """(MODALITIES, labels). If there are any, they replace the learner's."""
    sees_modality: bool = True
    """Whether the learner tells the modality of a photo whose table does not."""
    stage: LesionStage | None = None
    """In a model of whole lesions. Its probabilities and thresholds replace all the others."""

    @property
    def covariates(self) -> list[Covariate]:
        return self.stage.covariates if self.stage else []

    def thresholds_for(self, modality: str) -> np.ndarray:
        """Give a modality's thresholds. A photo of unknown modality gets the lower of the two."""
        assert self.modality_thresholds is not None
        both = self.modality_thresholds
        return both[MODALITIES.index(modality)] if modality else both.min(axis=0)

    def plain_thresholds(self, learner: Learner) -> np.ndarray | float:
        """Give those of a photo that comes with no table."""
        if self.stage:
            return self.stage.plain_learner.thresholds
        return learner.thresholds if self.sees_modality else self.thresholds_for("")

    def notes(self, learner: Learner, labels: Sequence[str]) -> list[str]:
        """Say what replaces the learner's own thresholds, if anything does."""
        if self.modality_thresholds is None:
            return self.stage.notes() if self.stage else []
        names = ["the referable diagnoses together"] if learner.distribution else labels
        each = (
            f"{name}, {decimal(dermoscopic)} and {decimal(clinical)}"
            for name, (dermoscopic, clinical) in zip(
                names, self.modality_thresholds.T, strict=False
            )
        )
        return [
            f"Dermoscopic and clinical photos each have their own threshold: {'; '.join(each)}. A "
            "photo gets the lower one unless its table has the column modality or image_type."
        ]


@dataclass(frozen=True, eq=False)
class TriageData:
    """What a triage is fitted on. It holds no id, so it can be sent to a cluster."""

    limits: Quality
    photos: Photos
    covariates: list[Covariate] | None
    """None unless the model is to answer for whole lesions."""

    @classmethod
    def of(cls, training: Dataset, limits: Quality, columns: Sequence[str] | None) -> Self:
        covariates = None if columns is None else learn_covariates(training, columns)
        return cls(limits, Photos.of(training, covariates or ()), covariates)

    def triage(self, learner: Learner) -> Triage:
        """Fit on the learner's out-of-fold probabilities of these photos."""
        photos, unset = self.photos, np.full(self.photos.y.shape[1], np.nan)
        if not isinstance(learner, CalibratedLearner):  # A user's own, with no held-out scores.
            return Triage(self.limits, unset)
        if self.covariates is not None:
            stage = LesionStage.fit(learner, photos, self.covariates)
            return Triage(self.limits, unset, stage=stage)
        for_means = lesion_thresholds(photos.visits, photos.y, learner)
        if not has_both_modalities(photos.modalities):
            return Triage(self.limits, for_means)
        each = modality_thresholds(learner, Rows((), photos.y, photos.groups, photos.modalities))
        return Triage(self.limits, for_means, modality_thresholds=each, sees_modality=False)


def quality_limits(dataset: Dataset, side: int | None) -> Quality:
    """Set the limits from a sample of the training photos, decoded at `side`."""
    sample = dataset.cases[["content", "digest"]].iloc[quality_sample(len(dataset))]
    measure = CachedExtractor(QualityMeter(side))
    measured = in_parallel(lambda photo: measure(*photo), sample.itertuples(index=False))
    return Quality.limits_for([Quality(*np.asarray(fields)) for fields in measured])


def quality_sample(photos: int) -> np.ndarray:
    """Choose the training photos whose quality sets the limits."""
    return pd.Series(range(photos)).sample(min(photos, QUALITY_SAMPLE), random_state=0).to_numpy()


def lesion_thresholds(visits: np.ndarray, y: np.ndarray, learner: CalibratedLearner) -> np.ndarray:
    """Set each label's threshold for the mean of the photos that share a number in `visits`."""
    if len(np.unique(visits)) == len(visits):
        return np.full(y.shape[1], np.nan)
    means, truth = lesion_means(visits, y, learner)
    pairs = zip(means.T, ((truth == 1) & ~np.isnan(means)).T, strict=True)
    return np.array([threshold_for(p[rows], learner.sensitivity) for p, rows in pairs])


def lesion_means(
    visits: np.ndarray, y: np.ndarray, learner: CalibratedLearner
) -> tuple[np.ndarray, np.ndarray]:
    """Give each lesion's mean of what meets a threshold, from held-out photos, and its truth."""
    means = pd.DataFrame(learner.deciding(learner.held_out)).groupby(visits).mean()
    return means.to_numpy(), pd.DataFrame(learner.deciding_truth(y)).groupby(
        visits
    ).max().to_numpy()
