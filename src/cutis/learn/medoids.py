"""Zhou and Zhang's MIMLSVM (2006): a bag is described by its Hausdorff distances to medoids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.evaluation.splits import Split
from cutis.learn.bag_stack import BagStack
from cutis.learn.distance_svm import fit_distance_svm
from cutis.learn.hausdorff import hausdorff, hausdorff_without_each, to_each
from cutis.learn.rbf_svm import RbfSvm
from cutis.learn.scaling import Scaling
from cutis.stored import Stored
from cutis.workers import in_parallel

ROUNDS = 100


def k_medoids(distances: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The medoids' rows: assign bags to the nearest, move each to its cluster's centre, repeat."""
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
class MedoidSvm(Stored):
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
        """The model and its held-out decision values."""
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
