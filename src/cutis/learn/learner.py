"""What every learner is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, cast

import numpy as np

from cutis.errors import CutisError, check_choice
from cutis.evaluation.metrics import likeliest_marks
from cutis.features.extractor import Extractor
from cutis.learn.distribution import Distribution
from cutis.storage.archive import Stored

Samples = Sequence | np.ndarray
"""One entry per image: a vector or a bag. It may stream from disk, so index it sparingly."""


@dataclass(eq=False)
class Estimator(Stored):
    """scikit-learn's parameter protocol for dataclasses.

    It does not derive from `BaseEstimator`, whose import alone takes longer than screening a photo.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name; with `deep`, also those of inner estimators, as `part__name`."""
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        parts = [(name, part) for name, part in params.items() if hasattr(part, "get_params")]
        for name, part in parts if deep else ():
            params |= {f"{name}__{inner}": value for inner, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        for name in sorted(params):  # So a part is replaced before its own parameters are set.
            check_choice("parameter", name, self.get_params())
            part, _, inner = name.partition("__")
            if inner:
                getattr(self, part).set_params(**{inner: params[name]})
            else:
                setattr(self, name, params[name])
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


@dataclass(eq=False)
class Learner(Estimator):
    """Learns one probability per label. Fields are settings; fitted state ends in `_`."""

    learns_diagnoses: ClassVar[bool] = False
    """Whether `fit` takes each image's diagnosis too."""
    learns_distribution: ClassVar[bool] = False
    """Whether it heeds `distribution`, so that its probabilities then sum to 1."""
    learns_from_masks: ClassVar[bool] = False
    """Whether `fit` takes `lessons` too."""
    takes_vectors: ClassVar[bool] = False
    """Whether an image is one vector, so that `X` can be an ordinary table."""
    small_fit: ClassVar[int] = 0
    """Up to this many images a fit uses one core and little memory, so folds run side by side."""

    limit: ClassVar[int | None] = None
    """The most training images that it takes, if its cost grows with their square."""

    steps: ClassVar[str] = ""
    """The pipeline's diagram, where a saved model's is not its method's."""

    distribution = cast(Distribution | None, None)
    """Set before `fit` where the labels are the classes of one distribution. It is no setting."""

    @property
    def instance_limit(self) -> int | None:
        """Like `limit`, for the instances of all training bags together."""
        return None

    def check(self) -> None:
        """Refuse bad settings, before any features are extracted."""

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Learn from `y`, (images, labels) of 0, 1 or NaN. No inner split divides a group."""
        raise NotImplementedError

    def explain(self, X: Samples) -> list[np.ndarray]:
        """Score each bag's instances as (instances, labels); higher is more evidence."""
        raise NotImplementedError

    def novelty(self, X: Samples) -> np.ndarray:
        """Score how unusual each image is; above 1 is stranger than nearly all training images."""
        return np.zeros(len(X))

    def faults(self, X: Samples, is_cleared: np.ndarray) -> list[str]:
        """For each photo, why it must be retaken, or "". `is_cleared` if no label is called."""
        return [""] * len(X)

    def modalities(self, X: Samples) -> list[str]:
        """Whether each photo is dermoscopic or clinical."""
        raise NotImplementedError

    @property
    def diagnoses(self) -> list[str]:
        """The classes of `differential`, if it gives one."""
        return self.distribution.names if self.distribution else []

    @property
    def diagnosis_shares(self) -> np.ndarray:
        """How common each of `diagnoses` is where `differential` holds; NaN if not known."""
        unknown = np.full(len(self.diagnoses), np.nan)
        return self.distribution.shares if self.distribution else unknown

    def differential(self, X: Samples) -> np.ndarray:
        """The (images, diagnoses) probabilities, each row summing to 1."""
        return self.predict_proba(X) if self.distribution else np.zeros((len(X), 0))

    def for_scoring(self, extractor: Extractor) -> tuple[Extractor, "Learner"]:
        """What a saved model needs of the extractor and of this fitted learner."""
        return extractor.for_scoring(), self

    def predict_proba(self, X: Samples) -> np.ndarray:
        """The (images, labels) probabilities. No image's row depends on the other images."""
        raise NotImplementedError

    def predict(self, X: Samples) -> np.ndarray:
        """Whether each label is called in each image, as (images, labels)."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Turn probabilities into calls. A distribution that refers nobody calls its likeliest."""
        if self.distribution and self.distribution.referable is None:
            return likeliest_marks(probabilities)
        return self.deciding(probabilities) >= self.thresholds

    def deciding(self, probabilities: np.ndarray) -> np.ndarray:
        """What meets each label's threshold: its own probability, or the referable classes' sum."""
        if not self.distribution:
            return probabilities
        return _for_each_label(self.distribution.referable_sum(probabilities), probabilities)

    def deciding_truth(self, y: np.ndarray) -> np.ndarray:
        """The truth that `deciding` is the probability of."""
        return _for_each_label(self.distribution.referable_truth(y), y) if self.distribution else y

    @property
    def thresholds(self) -> np.ndarray | float:
        """The probability from which each label is called."""
        return 0.5

    @property
    def evidence_cuts(self) -> np.ndarray | None:
        """The log odds at which an instance alone would call each label, if `explain` gives any."""
        return None

    def withheld_maps(self) -> dict[int, str]:
        """For each label whose probability does not rest on what `explain` marks, the reason."""
        return {}

    def notes(self) -> list[str]:
        """Sentences about this fit that belong in a report, such as a grid-edge optimum."""
        return []

    def facts(self) -> dict[str, float]:
        """Figures about this fit that a report averages over folds, such as an ensemble's size."""
        return {}


def _for_each_label(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.repeat(values[..., None], like.shape[-1], axis=-1)


def as_targets(y: np.ndarray) -> np.ndarray:
    """Convert `y` to (images, labels) floats."""
    return np.asarray(y, dtype=float).reshape(len(y), -1)


def as_terms(y: np.ndarray) -> np.ndarray:
    """Check `y` as (images, terms) floats, and mark a term that is never labelled as absent.

    Such a term would otherwise sit at 0.5 and be called in every image.
    """
    y = checked_labels(as_targets(y))
    return np.where(np.isnan(y).all(axis=0), 0.0, y)


def checked_labels(y: np.ndarray) -> np.ndarray:
    """Return `y`, unless it holds anything but 0, 1 and NaN."""
    if not np.isin(y[~np.isnan(y)], (0, 1)).all():
        raise CutisError("a label is neither 0 nor 1. Mark an unknown one with NaN.")
    return y


def has_both(truth: np.ndarray) -> bool:
    """Whether a label has both a positive and a negative."""
    return bool((truth == 0).any() and (truth == 1).any())
