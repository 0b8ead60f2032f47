"""What `screen` would say of an evaluation's test photos, one by one and per lesion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.groups import rows_by_key
from cutis.data.labels.policies import refers_on
from cutis.data.visits import visits_of
from cutis.errors import UnusableImage
from cutis.evaluation.results import LesionAnswers, Predictions
from cutis.features.photos.quality import Measured, Quality
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.learner import Learner
from cutis.model.judging import decide, judge
from cutis.model.prediction import Score
from cutis.model.screening import pooled
from cutis.model.triage import Triage, lesion_thresholds, quality_sample

AS_SUBMITTED = "as the file of predictions says"


@dataclass(frozen=True, eq=False)
class TriageData:
    """What a fold's triage is fitted on. It holds no id, so it can be sent to a cluster."""

    limits: Quality
    visits: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, training: Dataset, qualities: Sequence[Quality]) -> Self:
        limits = Quality.limits_for([qualities[row] for row in quality_sample(len(training))])
        return cls(limits, visits_of(training), training.y)

    def triage(self, learner: Learner) -> Triage:
        """Build the triage that `train` would save with this learner."""
        if not isinstance(learner, CalibratedLearner):  # A user's own, with no held-out scores.
            return Triage(self.limits, np.full(self.y.shape[1], np.nan))
        return Triage(self.limits, lesion_thresholds(self.visits, self.y, learner))


@dataclass(frozen=True, eq=False)
class FoldScreening:
    """What judging a fold's test photos takes beside the learner and their features."""

    triage: Triage | TriageData
    qualities: list[Measured]
    modalities: Sequence[str] = ()

    def scores(self, learner: Learner, features: Sequence) -> list[Score]:
        triage = self.triage if isinstance(self.triage, Triage) else self.triage.triage(learner)
        return judge(learner, triage, [features], self.qualities, self.modalities)


def with_decisions(dataset: Dataset, held_out: Predictions, scores: Sequence[Score]) -> Predictions:
    """Add to the predictions a decision for each of their `scores`, and for each lesion."""
    referring = refers_on(dataset.labels, dataset.policy)
    tested = dataset.take(held_out.rows)
    visits, names = visits_of(tested), tested.cases["image"].to_numpy()
    per_lesion = None
    if len(np.unique(visits)) < len(visits):
        lesions = [
            pooled(names[rows].tolist(), [scores[row] for row in rows], referring)
            for rows in rows_by_key(visits)
        ]
        per_lesion = LesionAnswers(
            visits,
            np.array([lesion.probabilities for lesion in lesions]),
            np.array([lesion.called for lesion in lesions]),
            np.array([decide(lesion, referring) for lesion in lesions]),
        )
    return replace(
        held_out,
        decisions=np.array([decide(score, referring) for score in scores]),
        notes=[score.note or score.doubt for score in scores],
        per_lesion=per_lesion,
    )


def with_submitted_decisions(dataset: Dataset, submitted: Predictions) -> Predictions:
    """Add decisions to a file's predictions. Any photo that it refers decides for a lesion."""
    if submitted.decisions is None and np.isnan(submitted.called).any():
        return submitted

    def score(p: np.ndarray, called: np.ndarray, decision: str) -> Score:
        if decision == RETAKE:
            return Score.failed(UnusableImage(AS_SUBMITTED), len(p))
        doubt = AS_SUBMITTED if decision == REFER else ""
        return Score(p, (called == 1) & (decision != ROUTINE), doubt=doubt)

    said = [""] * len(submitted.rows) if submitted.decisions is None else submitted.decisions
    scores = list(map(score, submitted.probabilities, submitted.called, said))
    decided = with_decisions(dataset, submitted, scores)
    return (
        decided if submitted.decisions is None else replace(decided, decisions=submitted.decisions)
    )
