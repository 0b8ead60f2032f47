"""The two methods named MIMLSVM.

The bag kernel of Li et al. (2009): an RBF kernel averaged over pairs of instances.

Zhou and Zhang's MIMLSVM (2006): a bag is described by its Hausdorff distances to medoids.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import ClassVar, Self

import numpy as np

from cutis.errors import CutisError, check_at_least, check_choice
from cutis.evaluation.splits import Split
from cutis.learn.bags.hausdorff import MOST_INSTANCES, hausdorff, hausdorff_without_each, to_each
from cutis.learn.bags.learner import BagLearner, BagModel, CheckedBags
from cutis.learn.bags.stack import BagStack
from cutis.learn.learner import Samples
from cutis.learn.numerics.codebook import sample_descriptors
from cutis.learn.numerics.nystrom import NARROWEST, Nystrom
from cutis.learn.numerics.rbf_svm import RbfSvm, fit_distance_svm
from cutis.learn.numerics.scaling import SAMPLE, Scaling
from cutis.learn.numerics.svm import MOST_IMAGES, check_grid, tune_svm
from cutis.parallel.threads import in_parallel
from cutis.storage.archive import Stored

VARIANTS = ("li", "zhou-zhang")
ROUNDS = 100


@dataclass(frozen=True, eq=False)
class MeanEmbedding(Stored, kind="MeanEmbedding"):
    """A bag's mean Nyström feature at unit length, so that a varied bag weighs as a uniform one."""

    scaling: Scaling
    nystrom: Nystrom

    def __call__(self, bag: np.ndarray) -> np.ndarray:
        mean = self.nystrom.kernel(self.scaling(bag)).mean(axis=0) @ self.nystrom.projection
        return mean / np.linalg.norm(mean)

    def parts(self, bag: np.ndarray) -> np.ndarray:
        """Each instance's part of the embedding, as (instances, features) that sum to it."""
        features = self.nystrom(self.scaling(bag))
        return features / np.linalg.norm(features.sum(axis=0))


@dataclass(frozen=True, eq=False)
class EmbeddingSvm(Stored, kind="EmbeddingSvm"):
    """Linear SVMs on bags' mean embeddings.

    f = Σ_e embeddings[e](bag) @ weights[e] + intercept. Each label uses one embedding.
    """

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
        """Fit class-weighted SVMs, reading each bag once, and give their held-out scores."""
        embedded = in_parallel(lambda bag: [embed(bag) for embed in embeddings], bags)
        vectors = [np.array(rows) for rows in zip(*embedded, strict=True)]
        kernels = [partial(np.matmul, rows, rows.T) for rows in vectors]
        svm = tune_svm(kernels, y, splits, costs, balanced=True)
        used = np.unique(svm.kernel)
        weights = [vectors[e].T @ (svm.dual * (svm.kernel == e)) for e in used]
        return cls([embeddings[e] for e in used], weights, svm.intercept), svm.held_out

    def scores(self, bag: np.ndarray) -> np.ndarray:
        pairs = zip(self.embeddings, self.weights, strict=True)
        return np.sum([embed(bag) @ weights for embed, weights in pairs], axis=0) + self.intercept

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """Each instance's exact part of the score. The rows sum to f - intercept."""
        pairs = zip(self.embeddings, self.weights, strict=True)
        return np.sum([embed.parts(bag) @ weights for embed, weights in pairs], axis=0)


@dataclass(eq=False)
class MimlSvm(BagLearner, kind="MimlSvm"):
    """SVMs on Li et al.'s bag kernel, or on Zhou and Zhang's distances to medoid bags."""

    limit: ClassVar[int] = MOST_IMAGES

    variant: str = "li"
    landmarks: int = 512
    kernel_width: float = 0.5
    medoid_share: float = 0.2
    costs: tuple[float, ...] = (0.3, 1.0, 3.0, 10.0)
    at_least_one: bool = True

    @property
    def instance_limit(self) -> int | None:
        return MOST_INSTANCES if self.variant == "zhou-zhang" else None

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[BagModel, np.ndarray]:
        splits = self._splits(y, groups)
        if self.variant == "zhou-zhang":
            count = ceil(self.medoid_share * len(bags))
            return MedoidSvm.fit(BagStack.of(bags), y, splits, count, self.costs, self.random_state)
        # Departure from Li et al.: each term chooses between standardised and whitened instances.
        sample = sample_descriptors(bags, SAMPLE, self.random_state)
        embeddings = [self._embedding(sample, whiten) for whiten in (False, True)]
        return EmbeddingSvm.fit(bags, y, splits, embeddings, self.costs)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Call the terms. Where none reaches its threshold, call the best, if there are several."""
        called = super().decide(probabilities)
        if self.at_least_one and probabilities.shape[1] > 1:
            best = probabilities.argmax(axis=1)
            # A row of NaN, from an image that failed, calls nothing.
            called[np.arange(len(called)), best] = ~np.isnan(probabilities).any(axis=1)
        return called

    def _embedding(self, sample: np.ndarray, whiten: bool) -> MeanEmbedding:
        scaling = Scaling.fit(sample, whiten)
        nystrom = Nystrom.fit(scaling(sample), self.landmarks, self.kernel_width, self.random_state)
        return MeanEmbedding(scaling, nystrom)

    def check(self) -> None:
        check_choice("variant", self.variant, VARIANTS)
        check_at_least(1, landmarks=self.landmarks)
        check_at_least(NARROWEST, kernel_width=self.kernel_width)
        check_grid("costs", self.costs)
        if not 0 < self.medoid_share <= 1:
            raise CutisError(f"medoid_share is {self.medoid_share:g}. Give a fraction such as 0.2.")


def k_medoids(distances: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Choose `count` medoids' rows: assign bags to the nearest, move each to its centre, repeat."""
    medoids = np.random.default_rng(seed).choice(len(distances), count, replace=False)
    for _ in range(ROUNDS):
        cluster = distances[medoids].argmin(axis=0)
        cluster[medoids] = np.arange(count)  # Identical medoids would leave a cluster empty.
        members = (np.flatnonzero(cluster == k) for k in range(count))
        moved = np.array([m[distances[np.ix_(m, m)].sum(axis=1).argmin()] for m in members])
        if np.array_equal(moved, medoids):
            break
        medoids = moved
    return medoids


@dataclass(frozen=True, eq=False)
class MedoidSvm(Stored, kind="MedoidSvm"):
    """RBF SVMs on a bag's Hausdorff distances to the medoid bags."""

    scaling: Scaling
    medoids: BagStack
    svm: RbfSvm

    @classmethod
    def fit(
        cls,
        raw: BagStack,
        y: np.ndarray,
        splits: list[Split],
        count: int,
        costs: Sequence[float],
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """Fit the model, and give its held-out decision values."""
        scaling = Scaling.fit(raw.instances)
        bags = raw.holding(scaling(raw.instances))
        rows = in_parallel(lambda bag: to_each(hausdorff, bag, bags), bags)
        distances = np.fromiter(rows, (np.float32, len(bags)), len(bags))
        medoids = k_medoids(distances, count, seed)
        svm, held_out = fit_distance_svm(distances[:, medoids], y, splits, costs)
        return cls(scaling, bags.take(medoids), svm), held_out

    def scores(self, bag: np.ndarray) -> np.ndarray:
        return self.svm(to_each(hausdorff, self.scaling(bag), self.medoids)[None])[0]

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """What the decision value loses without each instance; all of it for a lone instance."""
        if len(bag) == 1:
            return self.scores(bag)[None]
        distances = to_each(hausdorff_without_each, self.scaling(bag), self.medoids)
        return self.scores(bag) - self.svm(distances)
