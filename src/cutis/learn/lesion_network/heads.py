"""From a photo's two looks to its diagnosis, its modality, and whether it must be retaken."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np

from cutis.data.labels.modalities import CLINICAL, DERMOSCOPIC
from cutis.features.lesion_network.answers import BARE_SKIN, BLURRED, DARK, NOT_SKIN, USABLE
from cutis.features.lesion_network.weights import LesionWeights
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.learner import Samples

CLOSE_SHARE = 0.8
"""The close look's part in the diagnosis. The glance has the rest."""
CAUSES = {
    BARE_SKIN: "no lesion in view",
    NOT_SKIN: "does not look like a photo of skin",
    BLURRED: "too blurred",
    DARK: "too dark",
}


@dataclass(eq=False)
class LesionHeads(CalibratedLearner, kind="LesionHeads"):
    """The lesion network's own linear heads, on the features of `LesionLooks`.

    It holds one distribution over classes. A label's score is the log odds of the classes that
    have the label against those that lack it.
    """

    steps: ClassVar[str] = (
        "crop frame > glance, for the outline > close look at the lesion > distribution over"
        " diagnoses > calibration"
    )

    clearing_limits_ = cast(np.ndarray | None, None)
    """Stricter `retake_limits_`, if any, for a photo that would be routine."""

    def adopt(self, weights: LesionWeights, meanings: np.ndarray) -> Self:
        """`meanings` is (classes, labels): 1, 0, or NaN where a class does not settle a label."""
        self.classes_, self.meanings_ = weights.classes, meanings
        self.diagnosis_ = weights.head("diagnosis_head")
        self.photo_ = weights.head("photo_head")
        self.shares_ = np.full(len(self.classes_), np.nan)
        """The classes' shares at which the distribution holds, if they are known."""
        self.retake_limits_: np.ndarray | None = None
        """For each verdict, the log odds from which it is given; None if there are no retakes."""
        return self

    def logits(self, X: Samples) -> np.ndarray:
        """(photos, classes)"""
        close, glance = _answers(X, self.diagnosis_)
        return CLOSE_SHARE * close + (1 - CLOSE_SHARE) * glance

    def decision_function(self, X: Samples) -> np.ndarray:
        return label_scores(self.logits(X), self.meanings_)

    @property
    def diagnoses(self) -> list[str]:
        """Empty if a class is known only by its labels, or shares its diagnosis with another."""
        if self.distribution:
            return super().diagnoses
        named = set(self.classes_) - {""}
        return self.classes_ if len(named) == len(self.classes_) else []

    @property
    def diagnosis_shares(self) -> np.ndarray:
        if self.distribution or not self.diagnoses:
            return super().diagnosis_shares
        return self.shares_

    def calibrate(self, *scores_and_truth: Any, **options: Any) -> None:
        """Calibrate on other cases, whose shares then replace those of training."""
        self.shares_ = np.full(len(self.classes_), np.nan)
        super().calibrate(*scores_and_truth, **options)

    def differential(self, X: Samples) -> np.ndarray:
        """The distribution, rescaled so that it agrees with the labels' calibrated probabilities.

        Each label in turn takes its probability from the classes that no earlier label has, as
        `melanoma` lies within `malignant`. That changes nothing until the model is recalibrated.
        """
        if self.distribution or not self.diagnoses:
            return super().differential(X)
        logits = self.logits(X)
        calibrated = self.calibration_(label_scores(logits, self.meanings_))
        reached = np.maximum.accumulate(calibrated, axis=1)
        shares = np.diff(reached, axis=1, prepend=0, append=1)
        bands = np.column_stack([self.meanings_ == 1, np.ones(len(self.classes_))]).argmax(axis=1)
        distribution = np.zeros_like(logits)
        for band in np.unique(bands):
            own = logits[:, bands == band]
            distribution[:, bands == band] = shares[:, [band]] * np.exp(own - _log_total(own))
        return distribution / distribution.sum(axis=1, keepdims=True)

    def modalities(self, X: Samples) -> list[str]:
        close, glance = _answers(X, self.photo_[:, -1])
        return [CLINICAL if odds > 0 else DERMOSCOPIC for odds in close + glance]

    def retake_odds(self, X: Samples) -> np.ndarray:
        """(photos, verdicts): the log odds of each against a usable photo.

        Light and sharpness are the glance's to judge, as a close look at a small lesion is
        enlarged. Whether a lesion is in view takes both looks.
        """
        close, glance = (v - v[:, [USABLE]] for v in _answers(X, self.photo_[:, :-1]))
        odds = (close + glance) / 2
        odds[:, [BLURRED, DARK]] = glance[:, [BLURRED, DARK]]
        return odds

    def faults(self, X: Samples, is_cleared: np.ndarray) -> list[str]:
        if self.retake_limits_ is None:
            return super().faults(X, is_cleared)
        odds, limits = self.retake_odds(X), self.retake_limits_
        if self.clearing_limits_ is not None:
            limits = np.where(is_cleared[:, None], self.clearing_limits_, limits)
        causes = np.where(odds > limits, odds, -np.inf)
        return [CAUSES[row.argmax()] if row.max() > -np.inf else "" for row in causes]

    def explain(self, X: Samples) -> list[np.ndarray]:
        """For bags of cells whose mean is the vector: each cell's first-order effect."""
        effects = []
        for cells in X:
            logits, step = self.logits(cells), 1 / len(cells)
            mean = logits.mean(axis=0, keepdims=True)
            moved = label_scores(mean + step * (logits - mean), self.meanings_)
            effects.append(moved - label_scores(mean, self.meanings_))
        return effects


def label_scores(logits: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """(photos, labels): the log odds of the classes with each label against those without it."""
    return np.hstack(
        [_log_total(logits[:, has == 1]) - _log_total(logits[:, has == 0]) for has in meanings.T]
    )


def _log_total(logits: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(logits, axis=1, keepdims=True)


def _answers(X: Samples, head: np.ndarray) -> np.ndarray:
    """(2, photos, outputs): a head on the close looks, and on the glances."""
    weights = head[:-1].astype(float)
    return np.stack([vector.reshape(2, -1) @ weights + head[-1] for vector in X], axis=1)
