"""A whole evaluation: its data, methods, answers and figures, as a report reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.localisation import Localisation
from cutis.evaluation.predictions import Predictions
from cutis.evaluation.protocols import Trial, tested_rows, trained_rows
from cutis.evaluation.results import (
    Contribution,
    Difference,
    DifferentialDifference,
    Ranking,
    Result,
    Subgroup,
)
from cutis.evaluation.seals import Ledger

FITTED, SAVED, SUBMITTED = "fitted here", "saved model", "file of predictions"
"""Where a method's probabilities come from."""
TRAINED, CROSS_VALIDATED, TESTED, UNUSED = "training", "cross-validation", "test", "not used"
"""What a case is used for."""


@dataclass(frozen=True)
class Fit:
    """One method fitted in one fold."""

    method: str
    trial: str
    training_images: int
    seconds: float
    notes: list[str]
    facts: dict[str, float]


@dataclass(frozen=True)
class MethodDescription:
    steps: list[str]
    notes: list[str]
    settings: dict[str, object]
    origin: str = FITTED
    training: str = ""
    """For a saved model, the sentences that name it and say what it learnt from."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """All that a run found. `predictions` and `results` have an entry per trial and method."""

    dataset: Dataset
    trials: list[Trial]
    methods: dict[str, MethodDescription]
    predictions: list[Predictions]
    fits: list[Fit]
    results: list[Result]
    differences: list[Difference]
    ledgers: list[Ledger]
    audit: list[str]
    """What the audit found, in sentences that name no case."""
    evidence: Sequence[Localisation] = ()
    contributions: Sequence[Contribution] = ()
    rankings: Sequence[Ranking] = ()
    differential_differences: Sequence[DifferentialDifference] = ()
    referable: "Evaluation | None" = None
    """Where lesions' labels are one distribution, the same run on the one label `referable`."""

    @property
    def for_referral(self) -> "Evaluation":
        """The run with the labels that its decisions rest on."""
        return self.referable or self

    @property
    def origin(self) -> str:
        return next(iter(self.methods.values())).origin

    @property
    def tested(self) -> np.ndarray:
        return tested_rows(self.trials)

    @property
    def uses(self) -> dict[str, np.ndarray]:
        """The rows of each use that occurs. Cross-validation both trains and tests on its rows."""
        trained, tested = trained_rows(self.trials), self.tested
        uses = {
            TRAINED: np.setdiff1d(trained, tested),
            CROSS_VALIDATED if np.isin(tested, trained).any() else TESTED: tested,
            UNUSED: np.setdiff1d(np.arange(len(self.dataset)), np.r_[trained, tested]),
        }
        return {use: rows for use, rows in uses.items() if len(rows)}

    @property
    def compared_labels(self) -> list[str]:
        """The labels on which methods and subgroups are compared. "" stands for their average."""
        return [""] if self.dataset.job.averages_labels else self.dataset.labels

    @property
    def is_learning_curve(self) -> bool:
        return len(self.trials) > 1 and "train_fraction" in self.trials[0].columns

    @property
    def main_trials(self) -> list[str]:
        """The names of all trials or, in a learning curve, of the one that trains on most."""
        return [trial.name for trial in self.trials[-1 if self.is_learning_curve else 0 :]]

    @property
    def main_results(self) -> list[Result]:
        return [result for result in self.results if result.trial in self.main_trials]

    @property
    def last_predictions(self) -> list[Predictions]:
        return [one for one in self.predictions if one.trial == self.trials[-1].name]

    @property
    def subgroups_by_column(self) -> dict[str, list[tuple[Result, Subgroup]]]:
        """The subgroups of the main results, by the column that defines them."""
        columns: dict[str, list[tuple[Result, Subgroup]]] = {}
        for result in self.main_results:
            for subgroup in result.subgroups:
                columns.setdefault(subgroup.column, []).append((result, subgroup))
        return columns
