"""The stage that turns the scores of a lesion's photos, and its covariates, into one answer.

It learns from out-of-fold scores, so it trusts the photos no more than they deserve on new lesions.
Any photo or value may be missing, so each *view* of a lesion has its own learner and thresholds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.groups import rows_by_key
from cutis.data.labels.modalities import MODALITIES, has_both_modalities, stated_modalities
from cutis.data.visits import visits_of
from cutis.learn.calibration import FEWEST_POSITIVES, CalibratedLearner
from cutis.learn.learner import Learner
from cutis.learn.lesion_learner import LesionLearner
from cutis.model.lesions.covariates import Covariate, encoded
from cutis.model.lesions.modality_thresholds import Rows, modality_thresholds
from cutis.storage.archive import Stored

BOTH, ONE_PHOTO, SEVERAL_PHOTOS, NO_PHOTO = "both", "one photo", "several photos", "no photo"
"""The views, beside each modality alone. The middle two take no notice of modality."""
SHARES = {BOTH: (0.45, 0.3, 0.25), NO_PHOTO: ()}
"""Before any lesion is seen: the weight of dermoscopy, clinical photos, and the higher of them."""
SUREST = 1e-9


@dataclass(frozen=True, eq=False)
class Photos:
    """What is known of some labelled photos. It holds no id or text, so it can go to a cluster."""

    y: np.ndarray
    groups: np.ndarray
    visits: np.ndarray
    modalities: np.ndarray
    values: np.ndarray
    """(photos, widths) of the covariates."""

    @classmethod
    def of(cls, dataset: Dataset, covariates: Sequence[Covariate] = ()) -> Self:
        modalities, values = stated_modalities(dataset.table), encoded(covariates, dataset.table)
        return cls(dataset.y, dataset.groups, visits_of(dataset), modalities, values)

    def rows(self, view: str, evidence: np.ndarray, with_values: bool) -> Rows:
        """Give a row for each lesion that has scored photos for this view."""
        lesions = np.arange(len(self.y)) if view == ONE_PHOTO else self.visits
        photos = _photo_terms(view, evidence, self.modalities, lesions)
        values = np.nan_to_num(_means(self.values, lesions)) if with_values else photos[:, :0]
        whole = ~np.isnan(photos).any(axis=1)
        first = representatives(lesions, self.y)[whole]
        X = np.hstack([photos, values])[whole]
        return Rows(X, self.y[first], self.groups[first], self.modalities[first])


@dataclass(frozen=True, eq=False)
class View(Stored, kind="LesionView"):
    """The learner for the lesions that have these photos, with or without covariates."""

    name: str
    with_values: bool
    learner: CalibratedLearner

    @property
    def title(self) -> str:
        photos = {BOTH: "both modalities"} | {kind: f"{kind} photos alone" for kind in MODALITIES}
        return photos.get(self.name, self.name) + (", and covariates" if self.with_values else "")


@dataclass(frozen=True, eq=False)
class LesionStage(Stored, kind="LesionStage"):
    """A model's covariates, and a learner for each view of a lesion that its training data had."""

    covariates: list[Covariate]
    views: list[View]

    @classmethod
    def fit(cls, learner: CalibratedLearner, photos: Photos, covariates: list[Covariate]) -> Self:
        """Fit on the out-of-fold probabilities of the photos that `learner` was fitted on."""
        evidence = evidence_of(learner, learner.held_out)
        names = [SEVERAL_PHOTOS, ONE_PHOTO]
        names += [BOTH, *MODALITIES] if has_both_modalities(photos.modalities) else []
        wanted = [(name, False) for name in names]
        wanted += [(name, True) for name in (*names, NO_PHOTO)] if covariates else []
        everyone = photos.rows(SEVERAL_PHOTOS, evidence, False)
        enough = np.minimum(everyone.class_sizes(learner) / 2, FEWEST_POSITIVES)
        views = []
        for name, with_values in wanted:
            rows = photos.rows(name, evidence, with_values)
            if (rows.class_sizes(learner) >= enough).all():
                views.append(View(name, with_values, _fitted(name, learner, rows)))
        return cls(covariates, views)

    def view_for(self, modalities: Sequence[str], values: np.ndarray) -> View:
        """Choose the view of a lesion with photos of these modalities, and these values."""
        kinds, with_values = set(modalities), not np.isnan(values).all()
        names = [BOTH] if kinds == set(MODALITIES) else [*kinds] if len(kinds) == 1 else []
        names += [ONE_PHOTO if len(modalities) == 1 else SEVERAL_PHOTOS]
        if not kinds:
            names, with_values = [NO_PHOTO], True
        views = {view.name: view for view in self.views if view.with_values == with_values}
        return next(views[name] for name in names if name in views)

    @property
    def plain_learner(self) -> CalibratedLearner:
        """The learner for a single photo that comes with no table."""
        return self.view_for([""], np.zeros(0)).learner

    def answers(
        self, evidence: np.ndarray, cells: pd.DataFrame, cases: Sequence[str]
    ) -> np.ndarray:
        """Give each of a table's photos the probabilities of its case, with no decision."""
        facts = stated_modalities(cells), encoded(self.covariates, cells)
        sightings = [Sighting(self, *own) for own in zip(evidence, *facts, strict=True)]
        probabilities = np.empty_like(evidence)
        for rows in rows_by_key(cases):
            learner, X, _ = lesion_row([sightings[row] for row in rows])
            probabilities[rows] = learner.predict_proba(X)
        return probabilities

    def notes(self) -> list[str]:
        """Say what the stage takes, for a model's card and a report."""
        both = any(view.name == BOTH for view in self.views)
        photos = "dermoscopic and clinical photos" if both else "photos"
        names = ", ".join(covariate.name for covariate in self.covariates)
        return [
            f"A lesion gets one answer, from a logistic stage on the scores of its {photos}"
            f"{names and f' and on these covariates: {names}'}. The stage and its thresholds were "
            "fitted on out-of-fold scores within the training data."
        ]


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one photo and its row bring to the stage."""

    stage: LesionStage
    evidence: np.ndarray
    """(labels,) from `evidence_of`."""
    modality: str
    values: np.ndarray

    def without_values(self) -> Self:
        return replace(self, values=self.values * np.nan)


def lesion_row(
    sightings: Sequence[Sighting], with_photos: bool = True
) -> tuple[CalibratedLearner, np.ndarray, np.ndarray]:
    """Give the learner for one lesion, the row of `X` that it takes, and the lesion's values."""
    lesion = np.zeros(len(sightings), dtype=int)
    modalities = [sighting.modality for sighting in sightings]
    values = _means(np.array([sighting.values for sighting in sightings]), lesion)
    view = sightings[0].stage.view_for(modalities if with_photos else [], values)
    evidence = np.array([sighting.evidence for sighting in sightings])
    photos = _photo_terms(view.name, evidence, np.array(modalities), lesion)
    X = np.hstack([photos, np.nan_to_num(values)]) if view.with_values else photos
    return view.learner, X, values[0]


def evidence_of(learner: Learner, probabilities: np.ndarray) -> np.ndarray:
    """Put photos' probabilities on the scale on which evidence adds up."""
    probabilities = np.clip(probabilities, SUREST, 1 - SUREST)
    return np.log(probabilities) - (0 if learner.distribution else np.log1p(-probabilities))


def representatives(lesions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Choose the photo whose truth stands for each lesion: the first with most positive labels."""
    order = np.lexsort([np.isnan(y).sum(axis=1), -(y == 1).sum(axis=1), lesions])
    return order[np.unique(lesions[order], return_index=True)[1]]


def _fitted(view: str, like: CalibratedLearner, rows: Rows) -> LesionLearner:
    learner = LesionLearner(like.sensitivity, like.random_state, SHARES.get(view, (1.0,)))
    learner.distribution = like.distribution
    learner.fit(rows.X, rows.y, rows.groups)
    if view == ONE_PHOTO and has_both_modalities(rows.modalities):  # It could be of either.
        each = modality_thresholds(learner, rows)
        learner.thresholds[:] = each.min(axis=0)
    return learner


def _photo_terms(
    view: str, evidence: np.ndarray, modalities: np.ndarray, lesions: np.ndarray
) -> np.ndarray:
    """Average each lesion's evidence over each kind of photo that the view takes, side by side."""
    kinds = MODALITIES if view == BOTH else [view] if view in MODALITIES else []
    parts = [np.where((modalities == kind)[:, None], evidence, np.nan) for kind in kinds]
    whole = evidence[:, :0] if view == NO_PHOTO else evidence
    means = _means(np.hstack(parts or [whole]), lesions)
    # A sign of cancer in either modality counts for more than its absence from the other.
    return np.hstack([means, np.maximum(*np.hsplit(means, 2))]) if view == BOTH else means


def _means(values: np.ndarray, lesions: np.ndarray) -> np.ndarray:
    """Average each lesion's rows, passing over NaN. Lesions are numbered from 0."""
    if len(values) == 1:
        return values
    sums, counts = np.zeros((2, lesions.max() + 1, values.shape[1]))
    known = ~np.isnan(values)
    np.add.at(sums, lesions, np.where(known, values, 0))
    np.add.at(counts, lesions, known)
    return sums / np.where(counts, counts, np.nan)
