"""From the user's choice of protocol to one dataset and its trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.loading import combine, without_unlabelled
from cutis.data.tables import is_blank
from cutis.errors import CutisError
from cutis.evaluation import atlas
from cutis.evaluation.overlap import shared_with_training, whole_groups
from cutis.evaluation.protocols import (
    Fold,
    Trial,
    cross_validation,
    given_folds,
    training_fractions,
)
from cutis.model.trained import Model

USUAL_FOLDS = 5
HELD_OUT = "held_out"
"""The column of `cases` that marks a separate test set."""


@dataclass(frozen=True)
class Design:
    folds: int | None = None
    fold_column: str | None = None
    train_fractions: Sequence[float] = ()
    subsets: Sequence[str] = ()
    fold_lists: Path | None = None
    exclude: Path | None = None
    seed: int = 0

    def check(self, test: bool, model: bool) -> None:
        chosen = {
            "--folds": self.folds is not None,
            "--fold-column": self.fold_column,
            "--train-fraction": self.train_fractions,
            "--fold-lists": self.fold_lists,
            "--test": test,
            "--model": model,
        }
        given = [name for name, value in chosen.items() if value]
        if self.subsets and given and given[0] not in ("--folds", "--fold-lists"):
            given.append("--subset")
        if len(given) > 1:
            raise CutisError(f"{' and '.join(given)} are different protocols. Choose one.")
        if self.exclude and (self.fold_lists or not self.subsets):
            raise CutisError("--exclude goes with --subset, and not with --fold-lists.")

    @property
    def on_atlas(self) -> bool:
        return bool(self.subsets or self.fold_lists)

    def relevant(self, dataset: Dataset) -> Dataset:
        """Less the rows that no trial can use, so that their files need not be read."""
        if self.fold_column:
            dataset = dataset.without(dataset.column(self.fold_column).map(is_blank), "no fold")
        if self.fold_lists:
            lists = [atlas.listed(dataset, subset, self.fold_lists) for subset in self._subsets]
            dataset = dataset.without(~np.any(lists, axis=0), "in no fold list")
        if not len(dataset):
            raise CutisError(f"no image has a fold.\n{dataset!r}")
        return dataset

    def trials(self, dataset: Dataset) -> list[Trial]:
        if HELD_OUT in dataset.cases:
            test = dataset.cases[HELD_OUT].to_numpy()
            fold = Fold("test", np.flatnonzero(~test), np.flatnonzero(test))
            how = "a separate test set" if len(fold.train) else "a saved model, as it is"
            return [Trial(how, [fold])]
        if self.fold_column:
            column = dataset.column(self.fold_column)
            return [given_folds(dataset, column, f'the column "{column.name}"')]
        if self.train_fractions:
            return training_fractions(dataset, self.train_fractions, self.seed)
        if self.fold_lists:
            return [atlas.exact_trial(dataset, subset, self.fold_lists) for subset in self._subsets]
        if self.subsets:
            folds = atlas.PAPER_FOLDS if self.folds is None else self.folds
            return [
                atlas.approximate_trial(dataset, subset, self.exclude, folds, self.seed)
                for subset in self._subsets
            ]
        return [
            cross_validation(dataset, USUAL_FOLDS if self.folds is None else self.folds, self.seed)
        ]

    @property
    def _subsets(self) -> list[atlas.AtlasSubset]:
        return list(dict.fromkeys(map(atlas.subset_named, self.subsets or atlas.SUBSETS)))


def with_test_set(train: Dataset, test: Dataset, separate_ids: bool) -> Dataset:
    if test.job != train.job:
        raise CutisError(f"the training data is for {train.job}, but the test data for {test.job}.")
    test = without_unlabelled(test.with_labels(train.labels, train.policy))
    shared = shared_with_training(train, test, separate_ids)
    if shared.all():
        raise CutisError(
            "no labelled test image is left once those that share a patient, lesion or file with "
            "the training data are left out. If the same ids are other people, add --separate-ids."
        )
    test = test.without(shared, "the test image's patient, lesion or file is also in training")
    return combine([_marked(train, False), _marked(test, True)])


def unseen_by(model: Model, dataset: Dataset) -> Dataset:
    if dataset.job != model.job:
        raise CutisError(f"{model.name} is for {model.job}, but this data is for {dataset.job}.")
    dataset = without_unlabelled(dataset.with_labels(model.labels, model.card.policy))
    seen = whole_groups(dataset, model.card.has_seen(list(dataset.cases["digest"])))
    if seen.all():
        raise CutisError(
            f"{model.name} was trained on these images or their groups, or knows none of their "
            "labels, so nothing is left to test. Use other data, or drop --model to cross-validate."
        )
    return _marked(dataset.without(seen, "the model was trained on the image or its group"), True)


def _marked(dataset: Dataset, held_out: bool) -> Dataset:
    return replace(dataset, cases=dataset.cases.assign(**{HELD_OUT: held_out}))
