"""What `screen` would say of an evaluation's test photos, one by one and per lesion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.groups import rows_by_key
from cutis.data.labels.modalities import MODALITIES, has_both_modalities, stated_modalities
from cutis.data.labels.policies import refers_on
from cutis.data.visits import visits_of
from cutis.errors import UnusableImage
from cutis.evaluation.metrics import mean_of_known
from cutis.evaluation.predictions import LesionAnswers, PartAnswers, Predictions
from cutis.features.photos.quality import Measured
from cutis.learn.learner import Learner
from cutis.model.judging import decide, judge, staged, together
from cutis.model.lesions.covariates import encoded
from cutis.model.prediction import Score
from cutis.model.screening import pooled
from cutis.model.triage import Triage, TriageData

AS_SUBMITTED = "as the file of predictions says"
NOT_THERE = UnusableImage("the lesion has no such photo")


@dataclass(frozen=True, eq=False)
class FoldScreening:
    """What judging a fold's test photos takes beside the learner and their features."""

    triage: Triage | TriageData
    qualities: list[Measured]
    modalities: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, triage: Triage | TriageData, tested: Dataset, qualities: list[Measured]) -> Self:
        values = encoded(triage.covariates or (), tested.table)
        return cls(triage, qualities, stated_modalities(tested.table), values)

    def scores(self, learner: Learner, features: Sequence) -> list[Score]:
        triage = self.triage if isinstance(self.triage, Triage) else self.triage.triage(learner)
        return judge(learner, triage, [features], self.qualities, self.modalities, self.values)


def with_decisions(
    dataset: Dataset, held_out: Predictions, scores: Sequence[Score], with_parts: bool = False
) -> Predictions:
    """Add to the predictions a decision for each of their `scores`, and for each lesion.

    `with_parts` adds what each part of a lesion's record would say alone.
    """
    referring = refers_on(dataset.labels, dataset.policy)
    tested = dataset.take(held_out.rows)
    visits, names = visits_of(tested), tested.cases["image"].to_numpy()
    per_lesion = None
    if with_parts or len(np.unique(visits)) < len(visits):
        members = rows_by_key(visits)
        lesions = [
            pooled(names[rows].tolist(), [scores[row] for row in rows], referring)
            for rows in members
        ]
        per_lesion = LesionAnswers(
            visits,
            np.array([lesion.probabilities for lesion in lesions]),
            np.array([lesion.called for lesion in lesions]),
            np.array([decide(lesion, referring) for lesion in lesions]),
            [lesion.note or lesion.doubt for lesion in lesions],
            _mean_thresholds(lesions),
            _parts(tested, members, scores, referring) if with_parts else {},
        )
    kinds = [kind for kind in MODALITIES if any(score.modality == kind for score in scores)]
    return replace(
        held_out,
        decisions=np.array([decide(score, referring) for score in scores]),
        notes=[score.note or score.doubt for score in scores],
        per_lesion=per_lesion,
        modality_thresholds={
            kind: _mean_thresholds([s for s in scores if s.modality == kind]) for kind in kinds
        },
    )


def _mean_thresholds(scores: Sequence[Score]) -> np.ndarray:
    """Average each label's threshold over the cases that had one."""
    return mean_of_known(np.array([np.broadcast_to(s.thresholds, s.called.shape) for s in scores]))


def _parts(
    tested: Dataset, members: list[list[int]], scores: Sequence[Score], referring: Sequence[bool]
) -> dict[str, PartAnswers]:
    """Answer for each lesion from one part alone: a modality, its photos or its covariates."""
    modalities, nothing = stated_modalities(tested.table), Score.failed(NOT_THERE, len(referring))

    def from_photos(rows: list[int], modality: str = "") -> Score:
        own = [scores[row] for row in rows if modality in ("", modalities[row])]
        usable = [s for s in own if not s.problem]
        bare = [replace(s, sighting=s.sighting and s.sighting.without_values()) for s in usable]
        return together(bare) if bare else nothing

    def from_covariates(rows: list[int]) -> Score:
        sightings = [seen for row in rows if (seen := scores[row].sighting)]
        unscored = replace(nothing, problem=None)
        return staged(unscored, sightings, with_photos=False) if sightings else nothing

    parts = {}
    for kind in MODALITIES if has_both_modalities(modalities) else ():
        parts[f"{kind} photos alone"] = [from_photos(rows, kind) for rows in members]
    if any(score.sighting and score.sighting.stage.covariates for score in scores):
        parts["photos alone"] = list(map(from_photos, members))
        parts["covariates alone"] = list(map(from_covariates, members))
    return {
        name: PartAnswers(
            np.array([s.met for s in own]),
            np.array([np.broadcast_to(s.thresholds, len(referring)) for s in own]),
            np.array([decide(s, referring) for s in own]),
        )
        for name, own in parts.items()
    }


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
