"""The records of an evaluation's figures, which are what `metrics.json` holds."""

from dataclasses import dataclass

from cutis.evaluation.clinical.gaps import Gap
from cutis.evaluation.clinical.operating_points import TradeOff
from cutis.evaluation.differential import DifferentialResult
from cutis.evaluation.intervals import Estimate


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


DIRECTLY, THROUGH_TERMS = "directly", "through the terms"


@dataclass(frozen=True)
class Ranking:
    """How well a method of terms ranks the diagnoses that come with them."""

    method: str
    trial: str
    route: str
    """DIRECTLY or THROUGH_TERMS."""
    differential: DifferentialResult
