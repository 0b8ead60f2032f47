"""An evaluation whose cases are lesions: from the photos' answers to one row for each lesion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.groups import rows_by_key
from cutis.data.labels.modalities import COLUMNS, MODALITIES, stated_modalities
from cutis.data.tables.cells import column_key
from cutis.data.visits import visits_of
from cutis.errors import CutisError
from cutis.evaluation.predictions import LesionAnswers, Predictions
from cutis.evaluation.protocols import Trial
from cutis.model.lesions.stage import BOTH, representatives
from cutis.runs.folds import Experiment


def check_lesions_are_whole(photos: Dataset, trials: Sequence[Trial]) -> None:
    """Refuse folds that test one lesion's photos apart, as it would get two answers."""
    lesions = lesion_numbers(photos)
    for trial in trials:
        rows = np.concatenate([fold.test for fold in trial.folds])
        folds = np.repeat([f.name for f in trial.folds], [len(f.test) for f in trial.folds])
        divided = rows[pd.Series(folds).groupby(lesions[rows]).transform("nunique") > 1]
        if len(divided):
            raise CutisError(
                f"the lesion of {photos.cases['place'][divided[0]]} has photos in several folds. "
                "For results per lesion, give all its photos one fold."
            )


def by_lesion(experiment: Experiment) -> Experiment:
    """Restate an experiment on photos as one on lesions, each at one visit."""
    photos = experiment.dataset
    lesions = lesion_numbers(photos)

    def restated(trial: Trial) -> Trial:
        folds = [
            replace(fold, train=np.unique(lesions[fold.train]), test=np.unique(lesions[fold.test]))
            for fold in trial.folds
        ]
        return replace(trial, folds=folds)

    return replace(
        experiment,
        dataset=joined_lesions(photos, lesions),
        trials=list(map(restated, experiment.trials)),
        predictions=[_lesion_predictions(own, photos, lesions) for own in experiment.predictions],
    )


def lesion_numbers(photos: Dataset) -> np.ndarray:
    """Number each photo's lesion and visit. A test set's lesion is never one of training's."""
    return photos.cases.groupby([visits_of(photos), "role"], sort=False).ngroup().to_numpy()


def joined_lesions(photos: Dataset, lesions: np.ndarray) -> Dataset:
    """Make a case of each lesion, named as `screen --per-lesion` names it."""
    members, images = rows_by_key(lesions), photos.cases["image"].to_numpy()
    leading = zip(representatives(lesions, photos.y), members, strict=True)
    ordered = [[first, *(row for row in rows if row != first)] for first, rows in leading]
    joined = photos.joined(ordered, [";".join(images[rows]) for rows in members], "lesion")

    # A lesion's age, say, may be written beside only one of its photos.
    written = photos.table.mask(photos.table == "").groupby(lesions).first().fillna("")
    table = joined.table.mask(joined.table == "", written)
    stated = stated_modalities(photos.table)
    kinds = [set(stated[rows]) - {""} for rows in members]
    for column in table.columns[[column_key(name) in COLUMNS for name in table.columns]]:
        table[column] = [BOTH if own == set(MODALITIES) else "".join(own) for own in kinds]
    return replace(joined, table=table)


def _lesion_predictions(own: Predictions, photos: Dataset, lesions: np.ndarray) -> Predictions:
    answers = own.per_lesion
    if not answers:  # Each lesion has one photo, or the scores came without a threshold.
        visits = visits_of(photos.take(own.rows))
        p, called = (
            pd.DataFrame(v).groupby(visits).mean() for v in (own.probabilities, own.called)
        )
        answers = LesionAnswers(visits, p.to_numpy(), called.to_numpy(), own.decisions)
    first = np.unique(answers.numbers, return_index=True)[1]
    return replace(
        own,
        rows=lesions[own.rows[first]],
        folds=own.folds[first],
        probabilities=answers.probabilities,
        called=answers.called,
        thresholds=np.reshape(answers.thresholds, (1, -1)) * np.ones_like(own.thresholds),
        decisions=answers.decisions,
        notes=answers.notes,
        per_lesion=None,
        differentials=None,
        modality_thresholds={},
        parts=answers.parts,
    )
