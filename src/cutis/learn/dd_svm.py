"""DD-SVM (Chen and Wang 2004): SVMs on a bag's distances to diverse-density prototypes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cutis.bounds import check_at_least
from cutis.learn.bag_learner import BagLearner, CheckedBags
from cutis.learn.bag_stack import BagStack
from cutis.learn.distance_svm import fit_distance_svm
from cutis.learn.diverse_density import find_prototypes, weighted_distances
from cutis.learn.hausdorff import least_without_each
from cutis.learn.rbf_svm import RbfSvm
from cutis.learn.scaling import Scaling
from cutis.learn.svm import MOST_IMAGES, check_grid
from cutis.stored import Stored
from cutis.workers import in_parallel


@dataclass(frozen=True, eq=False)
class PrototypeSvms(Stored):
    """For each label, its prototypes and an SVM on the least distance to each."""

    scaling: Scaling
    prototypes: list[np.ndarray]
    svms: list[RbfSvm]

    def scores(self, bag: np.ndarray) -> np.ndarray:
        return self._apply([d.min(axis=0, keepdims=True) for d in self._distances(bag)])[0]

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """What the decision value loses without each instance; all of it for a lone instance."""
        if len(bag) == 1:
            return self.scores(bag)[None]
        return self.scores(bag) - self._apply(list(map(least_without_each, self._distances(bag))))

    def _distances(self, bag: np.ndarray) -> list[np.ndarray]:
        instances = self.scaling(bag)
        return [np.sqrt(weighted_distances(instances, found)) for found in self.prototypes]

    def _apply(self, vectors: list[np.ndarray]) -> np.ndarray:
        return np.hstack([svm(rows) for svm, rows in zip(self.svms, vectors, strict=True)])


@dataclass(eq=False)
class DdSvm(BagLearner):
    """Chen and Wang start from every instance and use every bag; here both are capped.

    One inner fold is kept from the prototype search. It alone calibrates the probabilities,
    since prototypes flatter the bags that they were fitted to.
    """

    limit: ClassVar[int] = MOST_IMAGES

    starts: int = 20
    prototype_bags: int = 500
    costs: tuple[float, ...] = (0.25, 1.0, 4.0)

    def check(self) -> None:
        check_at_least(1, starts=self.starts)
        check_at_least(2, prototype_bags=self.prototype_bags)
        check_grid("costs", self.costs)

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[PrototypeSvms, np.ndarray]:
        raw, splits = BagStack.of(bags), self._splits(y, groups)
        scaling = Scaling.fit(raw.instances)
        scaled, searched = raw.holding(scaling(raw.instances)), splits[0][0]

        prototypes = list(in_parallel(lambda truth: self._search(scaled, truth, searched), y.T))
        svms, held_out = [], np.empty(y.shape)
        for label, found in enumerate(prototypes):
            squared = weighted_distances(scaled.instances, found)
            vectors = np.sqrt(np.minimum.reduceat(squared, scaled.bounds[:-1]))
            svm, held_out[:, [label]] = fit_distance_svm(vectors, y[:, [label]], splits, self.costs)
            svms.append(svm)
        held_out[searched] = np.nan
        return PrototypeSvms(scaling, prototypes, svms), held_out

    def _search(self, bags: BagStack, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Prototypes of the label, then of its absence. The rarer class gets up to half the cap."""
        rng = np.random.default_rng(self.random_state)
        rare, common = sorted((rng.permutation(rows[truth[rows] == c]) for c in (0, 1)), key=len)
        if not len(rare):
            return np.zeros((0, 2 * bags.instances.shape[1]), np.float32)
        chosen = np.append(rare[: self.prototype_bags // 2], common)[: self.prototype_bags]
        sample = bags.take(chosen)
        return np.vstack(
            [find_prototypes(sample, truth[chosen] == c, self.starts, rng) for c in (1, 0)]
        )
