"""A bag learner behind a description of the instances that is itself fitted on the fold."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cutis.learn.learner import Learner, Samples


@dataclass(eq=False)
class Described(Learner):
    """`describer` has `fit(X)` and `transform(X)`; `learner` sees only what it returns."""

    describer: Any
    learner: Any

    def fit(self, X: Samples, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        self.learner.fit(self.describer.fit(X).transform(X), y, groups)
        return self

    def predict_proba(self, X: Samples) -> np.ndarray:
        return self.learner.predict_proba(self.describer.transform(X))

    def explain(self, X: Samples) -> list[np.ndarray]:
        return self.learner.explain(self.describer.transform(X))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.learner.decide(probabilities)

    @property
    def thresholds(self) -> np.ndarray | float:
        return self.learner.thresholds

    def notes(self) -> list[str]:
        return self.learner.notes()
