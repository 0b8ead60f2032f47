"""A method's held-out answers, before they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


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
