"""What an evaluation finds. `metrics.json` is these records."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.clinical.gaps import Gap
from cutis.evaluation.clinical.operating_points import TradeOff
from cutis.evaluation.differential import DifferentialResult
from cutis.evaluation.intervals import Estimate
from cutis.evaluation.localisation import Localisation
from cutis.evaluation.protocols import Trial, tested_rows, trained_rows
from cutis.evaluation.seals import Ledger

FITTED, SAVED, SUBMITTED = "fitted here", "saved model", "file of predictions"
"""Where a method's probabilities come from."""
TRAINED, CROSS_VALIDATED, TESTED, UNUSED = "training", "cross-validation", "test", "not used"
"""What a case is used for."""


@dataclass(frozen=True, eq=False)
class PartAnswers:
    """What one part of each lesion's record says alone, such as its clinical photos."""

    probabilities: np.ndarray
    """Those that meet the thresholds; NaN for a lesion that lacks the part."""
    thresholds: np.ndarray
    decisions: np.ndarray


@dataclass(frozen=True, eq=False)
class LesionAnswers:
    """What `screen --per-lesion` says: a row for each lesion and visit, in order of first photo."""

    numbers: np.ndarray
    """For each photo, its row in the other arrays."""
    probabilities: np.ndarray
    called: np.ndarray
    decisions: np.ndarray | None
    notes: Sequence[str] = ()
    thresholds: np.ndarray | float = np.nan
    """Each label's mean over the lesions."""
    parts: dict[str, PartAnswers] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One method's held-out answers in one trial. Arrays run parallel to `rows`."""

    method: str
    trial: str
    rows: np.ndarray
    """Rows of the dataset."""
    folds: np.ndarray
    """Each row's fold, numbered from 0."""
    probabilities: np.ndarray
    called: np.ndarray
    """NaN where another program gave scores but no decisions."""
    thresholds: np.ndarray
    """(folds, labels)"""
    decisions: np.ndarray | None = None
    """What `screen` says. None in annotation, and for scores that came without a threshold."""
    notes: Sequence[str] = ()
    """The reason for a retake, or for a referral that the probabilities do not explain."""
    per_lesion: LesionAnswers | None = None
    """None unless some photos share a lesion and a visit."""
    modality_thresholds: dict[str, np.ndarray] = field(default_factory=dict)
    """Where each modality has its own: each label's mean over the photos."""
    parts: dict[str, PartAnswers] = field(default_factory=dict)
    """Only where the rows are lesions."""
    differentials: np.ndarray | None = None
    """(rows, diagnoses), from a saved model that gives them beside its labels."""
    shares: np.ndarray | None = None
    """(folds, labels): those that a distribution's probabilities hold at, if they are known."""


@dataclass(frozen=True)
class Discrimination:
    """How well one label is told apart. A retake counts in every field but the AUCs."""

    positives: int
    negatives: int
    auc: Estimate
    """Pooled over folds."""
    auc_mean_per_fold: Estimate
    auc_per_fold: list[float]
    """NaN for a fold with one class, which the mean skips."""
    sensitivity: Estimate
    """In screening, the share of the positives that is referred."""
    specificity: Estimate
    """In screening, the share of the negatives that is routine."""


@dataclass(frozen=True)
class PredictiveValues:
    prevalence: float
    positive: float
    negative: float
    ppv: Estimate
    """`positive` with its interval, as `npv` is `negative`."""
    npv: Estimate


@dataclass(frozen=True)
class LabelResult(Discrimination):
    threshold: float
    """Mean over folds."""
    average_precision: Estimate
    partial_auc: Estimate
    """Above 80% sensitivity, as in ISIC 2024. Like the next two, only estimated in screening."""
    calibration_slope: Estimate
    calibration_intercept: Estimate
    brier: float
    accuracy: Estimate
    f1: Estimate
    prevalence_among_scored: float
    """The average precision of one score for all."""
    always_absent_accuracy: float
    majority_accuracy: float
    predictive_values: list[PredictiveValues]
    per_lesion: Discrimination | None


@dataclass(frozen=True)
class Tally:
    """How many images got each decision."""

    refer: int
    routine: int
    retake: int


@dataclass(frozen=True)
class Referral:
    """The decisions that `screen` gives. A retake is neither referred nor routine."""

    referred: dict[str, Estimate]
    """Of each label's positives."""
    routine: Estimate
    """Of the images that are negative for every label."""
    retakes: int
    cancer_retakes: int
    """The retakes that show any cancer, whether or not a label looks for it."""
    positives: dict[str, Tally]
    """By label."""
    negatives: Tally | None
    """The images that are negative for every label. None for scores without a threshold."""


@dataclass(frozen=True)
class Subgroup:
    column: str
    value: str
    images: int
    groups: int
    labels: dict[str, Discrimination]
    macro_auc: Estimate
    macro_auc_mean_per_fold: Estimate
    macro_sensitivity: Estimate
    macro_specificity: Estimate
    retakes: int
    reference: str
    """The column's largest subgroup that has an AUC. It has no gaps of its own."""
    gaps: dict[str, Gap]
    """By label or, where labels are averaged, for "macro average"."""


@dataclass(frozen=True)
class Result:
    """All the figures of one method in one trial."""

    method: str
    trial: str
    images: int
    groups: int
    labels: dict[str, LabelResult]
    macro_auc: Estimate
    macro_auc_mean_per_fold: Estimate
    referral: Referral | None
    losses: dict[str, Estimate]
    """Annotation only: Hamming loss, one-error, coverage, ranking loss, average precision."""
    unranked: int
    """Images with no true or no false term, which the ranking losses skip."""
    subgroups: list[Subgroup]
    trade_offs: list[TradeOff]
    """Screening only: one for each label and prevalence."""
    modality_thresholds: dict[str, dict[str, float]]
    """By modality and label, where each modality has its own."""
    differential: DifferentialResult | None = None
    """Only where the labels are one distribution. Each is then called where it is likeliest."""
    differential_per_lesion: DifferentialResult | None = None


@dataclass(frozen=True)
class Difference:
    """`method` minus `other`, on the same images and resamples."""

    trial: str
    method: str
    other: str
    label: str
    auc: Estimate
    auc_mean_per_fold: Estimate
    p_value: float
    """Of the pooled difference."""


@dataclass(frozen=True)
class DifferentialDifference:
    """`method` minus `other`, where the labels are one distribution."""

    trial: str
    method: str
    other: str
    balanced_accuracy: Estimate
    balanced_accuracy_equal_priors: Estimate


@dataclass(frozen=True)
class Contribution:
    """How one part of a lesion's record does alone, on the lesions that have it."""

    method: str
    trial: str
    label: str
    part: str
    positives: int
    negatives: int
    auc: Estimate
    gain: Estimate
    """The whole record's AUC minus this, on the same lesions."""
    threshold: float
    sensitivity: Estimate
    specificity: Estimate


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


DIRECTLY, THROUGH_TERMS = "directly", "through the terms"


@dataclass(frozen=True)
class Ranking:
    """How well a method of terms ranks the diagnoses that come with them."""

    method: str
    trial: str
    route: str
    """DIRECTLY or THROUGH_TERMS."""
    differential: DifferentialResult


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
