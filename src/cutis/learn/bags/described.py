"""A bag learner behind a description of the instances that is itself fitted on the fold."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cutis.data.specimens import AllImages, Specimen
from cutis.learn.learner import Learner, Samples


@dataclass(eq=False)
class Described(Learner, kind="Described"):
    """Fits a describer of the instances, then a learner on what it describes.

    `describer` has `fit(X)` and `transform(X)`; `learner` sees only what it returns.
    """

    describer: Any
    learner: Any

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.describer.fit(AllImages(X) if _has_specimens(X) else X)
        self.learner.fit(self._described(X), y, groups)
        return self

    def predict_proba(self, X: Samples) -> np.ndarray:
        return self.learner.predict_proba(self._described(X))

    def explain(self, X: Samples) -> list[np.ndarray]:
        return self.learner.explain(self._described(X))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.learner.decide(probabilities)

    @property
    def thresholds(self) -> np.ndarray | float:
        return self.learner.thresholds

    def notes(self) -> list[str]:
        return self.learner.notes()

    def facts(self) -> dict[str, float]:
        return self.learner.facts()

    def _described(self, X: Samples) -> Samples:
        if not _has_specimens(X):
            return self.describer.transform(X)
        images = AllImages(X)
        return images.regrouped(self.describer.transform(images))


def _has_specimens(X: Samples) -> bool:
    return len(X) > 0 and isinstance(X[0], Specimen)
