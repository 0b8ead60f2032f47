"""The bag kernel of Li et al. (2009): an RBF kernel averaged over pairs of instances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cutis.evaluation.splits import Split
from cutis.learn.learner import Samples
from cutis.learn.nystrom import Nystrom
from cutis.learn.scaling import Scaling
from cutis.learn.svm import tune_svm
from cutis.stored import Stored
from cutis.workers import in_parallel


@dataclass(frozen=True, eq=False)
class MeanEmbedding(Stored):
    """A bag's mean Nyström feature at unit length, so that a varied bag weighs as a uniform one."""

    scaling: Scaling
    nystrom: Nystrom

    def __call__(self, bag: np.ndarray) -> np.ndarray:
        mean = self.nystrom.kernel(self.scaling(bag)).mean(axis=0) @ self.nystrom.projection
        return mean / np.linalg.norm(mean)

    def parts(self, bag: np.ndarray) -> np.ndarray:
        """(instances, features), summing to the embedding."""
        features = self.nystrom(self.scaling(bag))
        return features / np.linalg.norm(features.sum(axis=0))


@dataclass(frozen=True, eq=False)
class _DotProducts(Sequence):
    """Linear kernels, computed on indexing."""

    vectors: list[np.ndarray]

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, index: Any) -> Any:
        return self.vectors[index] @ self.vectors[index].T


@dataclass(frozen=True, eq=False)
class EmbeddingSvm(Stored):
    """f = Σ_e embeddings[e](bag) @ weights[e] + intercept. Each label uses one embedding."""

    embeddings: list[MeanEmbedding]
    weights: list[np.ndarray]
    intercept: np.ndarray

    @classmethod
    def fit(
        cls,
        bags: Samples,
        y: np.ndarray,
        splits: list[Split],
        embeddings: list[MeanEmbedding],
        costs: Sequence[float],
    ) -> tuple[Self, np.ndarray]:
        """Class-weighted SVMs, and their held-out decision values. Each bag is read once."""
        embedded = in_parallel(lambda bag: [embed(bag) for embed in embeddings], bags)
        vectors = [np.array(rows) for rows in zip(*embedded, strict=True)]
        svm = tune_svm(_DotProducts(vectors), y, splits, costs, balanced=True)
        used = np.unique(svm.kernel)
        weights = [vectors[e].T @ (svm.dual * (svm.kernel == e)) for e in used]
        return cls([embeddings[e] for e in used], weights, svm.intercept), svm.held_out

    def scores(self, bag: np.ndarray) -> np.ndarray:
        pairs = zip(self.embeddings, self.weights, strict=True)
        return np.sum([embed(bag) @ weights for embed, weights in pairs], axis=0) + self.intercept

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """Exact contributions: the rows sum to f - intercept."""
        pairs = zip(self.embeddings, self.weights, strict=True)
        return np.sum([embed.parts(bag) @ weights for embed, weights in pairs], axis=0)
