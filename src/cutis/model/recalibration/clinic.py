"""A clinic's labelled photos as a model sees them, and what its thresholds are to achieve there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis.data.bags import Subset
from cutis.data.dataset import Dataset
from cutis.data.groups import rows_by_key
from cutis.data.labels.policies import refers_on
from cutis.features.photos.quality import Measured
from cutis.learn.calibration import CalibratedLearner, cases_needed
from cutis.model.judging import decide, judge
from cutis.model.lesions.stage import Photos, representatives
from cutis.model.screening import pooled
from cutis.model.triage import Triage

CONFIDENCE = 0.8
FEWEST_NEGATIVES = 20


@dataclass(frozen=True)
class Aim:
    """What a recalibration is asked for."""

    sensitivity: float
    prevalence: float | None
    """The share of the clinic's lesions that should be referred, if these cases are no sample."""
    referring: list[bool]
    """Whether reaching each label's threshold refers a case."""
    confidence: float | None = CONFIDENCE
    """That a threshold reaches the sensitivity on future cases. None to reach it on average."""

    @property
    def fewest_positives(self) -> int:
        return cases_needed(self.sensitivity, CONFIDENCE)


@dataclass(frozen=True, eq=False)
class Clinic:
    """The photos that a model can score, with the model as it was."""

    learner: CalibratedLearner
    triage: Triage
    dataset: Dataset
    features: Sequence
    qualities: Sequence[Measured]
    photos: Photos
    """Their modalities are those that the model judges them by, if it tells them apart."""
    retakes: int
    """The other photos, which no recalibration changes."""

    @classmethod
    def of(
        cls,
        learner: CalibratedLearner,
        triage: Triage,
        dataset: Dataset,
        features: Sequence,
        qualities: Sequence[Measured],
    ) -> Self:
        stated = Photos.of(dataset, triage.covariates)
        scores = judge(learner, triage, [features], qualities, stated.modalities, stated.values)
        rows = np.flatnonzero([not score.problem for score in scores])
        scored = dataset.take(rows)
        modalities = np.array([scores[row].modality or stated.modalities[row] for row in rows])
        photos = replace(Photos.of(scored, triage.covariates), modalities=modalities)
        if learner.distribution:
            photos = replace(photos, y=_by_referral(scored))
        kept = Subset(features, rows), Subset(qualities, rows)
        return cls(learner, triage, scored, *kept, photos, len(dataset) - len(rows))

    @property
    def cases(self) -> np.ndarray:
        """Number each photo's case: its lesion for a model of whole lesions, or else itself."""
        return self.photos.visits if self.triage.stage else np.arange(len(self.dataset))

    @property
    def first_photos(self) -> np.ndarray:
        """The photo whose truth and modality stand for each case."""
        return representatives(self.cases, self.photos.y)

    def decisions(self, learner: CalibratedLearner, triage: Triage) -> np.ndarray:
        """Decide on each case as `screen` would with this learner and triage."""
        photos, referring = self.photos, refers_on(self.dataset.labels, self.dataset.policy)
        scores = judge(
            learner, triage, [self.features], self.qualities, photos.modalities, photos.values
        )
        cases = (
            pooled([""] * len(rows), [scores[row] for row in rows], referring)
            for rows in rows_by_key(self.cases)
        )
        return np.array([decide(case, referring) for case in cases])


def _by_referral(dataset: Dataset) -> np.ndarray:
    """Widen diagnoses to the referable classes or the rest, so those the model lacks count too."""
    referable = np.array(refers_on(dataset.labels, dataset.policy))
    truth = dataset.for_referral().y
    return np.select([truth == 1, (truth == 0) & referable], [referable, 0.0], np.nan)
