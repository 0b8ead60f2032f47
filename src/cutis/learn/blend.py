"""The learner of the first starter, which lives on in models that were recalibrated from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.calibration import CalibratedLearner
from cutis.learn.kernel_head import KernelHead
from cutis.learn.learner import Samples


@dataclass(eq=False)
class Blend(CalibratedLearner):
    """A kernel head on the frozen readings, plus fine-tuning's own head on the adapted ones.

    One head fitted on both would overtrust the adapted features, which have memorised the
    training photos.
    """

    def combine(self, head: KernelHead, linear: np.ndarray, X: np.ndarray) -> Self:
        """Each opinion is standardised over the training photos `X`, so that both weigh alike."""
        self.head_, self.linear_ = head, linear
        opinions = self._opinions(X)
        self.centres_, self.scales_ = opinions.mean(axis=1), 1 / opinions.std(axis=1)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        return ((self._opinions(X) - self.centres_[:, None]) * self.scales_[:, None]).sum(axis=0)

    def novelty(self, X: Samples) -> np.ndarray:
        return self.head_.novelty(self._parts(X)[0])

    def explain(self, X: Samples) -> list[np.ndarray]:
        return [
            self.head_.explain([frozen])[0] * self.scales_[0]
            + (adapted - adapted.mean(axis=0)) @ self.linear_ * self.scales_[1]
            for frozen, adapted in map(self._parts, X)
        ]

    def _opinions(self, X: Samples) -> np.ndarray:
        """(2, images, labels)"""
        frozen, adapted = self._parts(X)
        return np.array([self.head_.decision_function(frozen), adapted @ self.linear_])

    def _parts(self, X: Samples) -> list[np.ndarray]:
        return np.split(np.asarray(X), [-len(self.linear_)], axis=1)
