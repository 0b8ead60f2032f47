"""DD-SVM (Chen and Wang 2004): SVMs on a bag's distances to diverse-density prototypes.

The prototypes maximise diverse density (Maron and Lozano-Pérez 1998). Each is a row [c, w].
An instance matches it with probability exp(-Σ_k w_k² (x_k - c_k)²),
and a bag unless none of its instances does.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cutis.errors import check_at_least
from cutis.learn.bags.hausdorff import least_without_each
from cutis.learn.bags.learner import BagLearner, CheckedBags
from cutis.learn.bags.stack import BagStack
from cutis.learn.numerics.lbfgs import minimise
from cutis.learn.numerics.rbf_svm import RbfSvm, fit_distance_svm
from cutis.learn.numerics.scaling import Scaling
from cutis.learn.numerics.svm import MOST_IMAGES, check_grid
from cutis.parallel.threads import in_parallel
from cutis.storage.archive import Stored

SUREST_MATCH = 0.999
"""Below one, so that a negative bag on a prototype costs a finite amount."""
LEAST_CHANCE = 1e-12
FARTHEST = 50.0
START_DISTANCE = 4.0
"""The typical squared distance between two standardised instances under the starting weights."""
TOLERANCE = 1e-4
ROUNDS = 60
SAME_PROTOTYPE = 0.05


@dataclass(frozen=True, eq=False)
class PrototypeSvms(Stored, kind="PrototypeSvms"):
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
class DdSvm(BagLearner, kind="DdSvm"):
    """Finds prototypes for each term, and fits an SVM on each bag's distances to them.

    Chen and Wang start from every instance and use every bag; here both are capped.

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
        """Find prototypes of the label, then of its absence. The rare class has half the cap."""
        rng = np.random.default_rng(self.random_state)
        rare, common = sorted((rng.permutation(rows[truth[rows] == c]) for c in (0, 1)), key=len)
        if not len(rare):
            return np.zeros((0, 2 * bags.instances.shape[1]), np.float32)
        chosen = np.append(rare[: self.prototype_bags // 2], common)[: self.prototype_bags]
        sample = bags.take(chosen)
        return np.vstack(
            [find_prototypes(sample, truth[chosen] == c, self.starts, rng) for c in (1, 0)]
        )


def weighted_distances(instances: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """Squared distances Σ_k w_k² (x_k - c_k)², as (instances, prototypes)."""
    centres, weights = np.hsplit(prototypes, 2)
    squares = weights**2
    distances = instances**2 @ squares.T - instances @ (2 * squares * centres).T
    return np.maximum(distances + np.vecdot(squares, centres**2), 0)


def surprise(
    bags: BagStack, wanted: np.ndarray, prototypes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minus the mean log likelihood that just the `wanted` bags match, and its gradient."""
    x, wanted = bags.instances, wanted[:, None]
    match = SUREST_MATCH * np.exp(-np.minimum(weighted_distances(x, prototypes), FARTHEST))
    log_miss = bags.holding(np.log1p(-match)).sums()
    hit = LEAST_CHANCE - np.expm1(log_miss)
    losses = -np.where(wanted, np.log(hit), log_miss).mean(axis=0, dtype=float)

    # The loss's slope in each weighted distance.
    slopes = bags.spread(np.where(wanted, (1 - hit) / hit, -1) / len(bags)) * match / (1 - match)
    centres, weights = np.hsplit(prototypes, 2)
    total, first, second = slopes.sum(axis=0)[:, None], slopes.T @ x, slopes.T @ x**2
    by_centre = 2 * weights**2 * (centres * total - first)
    by_weight = 2 * weights * (second - 2 * centres * first + centres**2 * total)
    return losses, np.hstack([by_centre, by_weight])


def find_prototypes(
    bags: BagStack, wanted: np.ndarray, starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Search from instances of the wanted bags for distinct peaks of diverse density."""
    origins = rng.permutation(np.flatnonzero(bags.spread(wanted)))[:starts]
    centres = bags.instances[origins]
    weights = np.full_like(centres, np.sqrt(START_DISTANCE / 2 / centres.shape[1]))
    start = np.hstack([centres, weights])
    optima = minimise(lambda points, _: surprise(bags, wanted, points), start, TOLERANCE, ROUNDS)
    return _distinct_best(optima, surprise(bags, wanted, optima)[0])


def _distinct_best(optima: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Keep the optima in the better half of the range of losses, less any near a better one."""
    centres, weights = np.hsplit(optima, 2)
    places, kept = centres * np.abs(weights), list[int]()
    for row in np.argsort(losses):
        gaps = np.linalg.norm(places[kept] - places[row], axis=1)
        distinct = np.all(gaps > SAME_PROTOTYPE * np.linalg.norm(places[row]))
        if distinct and losses[row] <= (losses.min() + losses.max()) / 2:
            kept.append(row)
    return optima[kept]
