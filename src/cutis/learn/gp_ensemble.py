"""A weighted sum of Gaussian-process learners that share one kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.bag_stack import BagStack
from cutis.learn.laplace import Moderation
from cutis.learn.region_kernel import RegionKernel
from cutis.learn.relevance import Relevance
from cutis.stored import Stored


def moderated_logits(bags: BagStack, learners: np.ndarray, moderation: Moderation) -> np.ndarray:
    """(bags, terms, learners), for learners' weights (learners, terms, features)."""
    count, terms, features = learners.shape
    weights = learners.swapaxes(0, 1).reshape(-1, features)
    logits = np.concatenate([block.soft_maximum(weights)[0] for _, block in bags.blocks()])
    return logits.reshape(len(bags), terms, count) * moderation(bags)[..., None]


@dataclass(frozen=True, eq=False)
class GpEnsemble(Stored):
    kernel: RegionKernel
    learners: np.ndarray
    """(learners, terms, features)"""
    moderation: Moderation
    relevance: Relevance

    @classmethod
    def of_anchor(cls, kernel: RegionKernel, moderation: Moderation) -> Self:
        alone = Relevance(np.zeros(1, int), np.ones(1), np.zeros(len(moderation.mode)))
        return cls(kernel, moderation.mode[None], moderation, alone)

    def scores(self, bag: np.ndarray) -> np.ndarray:
        features = self.kernel(BagStack.of([bag]))
        return self.relevance(moderated_logits(features, self.learners, self.moderation)[0])

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """The ensemble-weighted region scores, on the scale of the bag's log odds."""
        features = self.kernel(BagStack.of([bag]))
        scores = features.instances @ np.tensordot(self.relevance.weights, self.learners, 1).T
        return scores * self.moderation(features) + self.relevance.intercepts
