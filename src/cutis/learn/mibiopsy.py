"""MIBiopsy (Zhang et al. 2013): an independent multi-instance learner for each term.

The learner may be Citation-KNN (Wang and Zucker 2000), under the average Hausdorff distance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.errors import check_at_least, check_choice
from cutis.learn.bags.hausdorff import MOST_INSTANCES, average_hausdorff, nearest_in_each, to_each
from cutis.learn.bags.learner import BagModel, CheckedBags
from cutis.learn.bags.stack import BagStack
from cutis.learn.numerics.scaling import Scaling
from cutis.learn.sparse_miml.anchor import GaussianProcessLearner
from cutis.learn.sparse_miml.ensemble import GpEnsemble, Laplace, Moderation, moderated_logits
from cutis.parallel.threads import in_parallel
from cutis.storage.archive import Stored

VARIANTS = ("anchor", "citation-knn")


@dataclass(eq=False)
class MiBiopsy(GaussianProcessLearner, kind="MiBiopsy"):
    """Learns each term alone, by the anchor Gaussian process or by Citation-KNN."""

    variant: str = "anchor"
    references: int = 3
    citers: int = 5

    @property
    def instance_limit(self) -> int | None:
        return MOST_INSTANCES if self.variant == "citation-knn" else None

    def check(self) -> None:
        super().check()
        check_choice("variant", self.variant, VARIANTS)
        check_at_least(1, references=self.references, citers=self.citers)

    def _fit(
        self, bags: CheckedBags, y: np.ndarray, groups: np.ndarray
    ) -> tuple[BagModel, np.ndarray]:
        raw, splits = BagStack.of(bags), self._splits(y, groups)
        if self.variant == "citation-knn":
            return CitationKnn.fit(raw, y, groups, self.references, self.citers)

        anchor = self._anchor(raw, y, splits)
        features, held_out = anchor.features, np.empty(y.shape)

        def posterior(training: BagStack, truth: np.ndarray) -> Moderation:
            return Laplace.at(anchor.mode(training, truth), training, truth).moderation(anchor.tau)

        for train, test in splits:
            fold = posterior(features.take(train), y[train])
            held_out[test] = moderated_logits(features.take(test), fold.mode[None], fold)[..., 0]
        return GpEnsemble.of_anchor(anchor.kernel, posterior(features, y)), held_out


@dataclass(frozen=True, eq=False)
class CitationKnn(Stored, kind="CitationKnn"):
    """A bag's nearest training bags vote, with those that would count it among their own nearest.

    Bags of one group are not each other's neighbours: a patient's images would cite only each
    other, and never a new patient's.
    """

    scaling: Scaling
    bags: BagStack
    y: np.ndarray
    references: int
    reach: np.ndarray
    """(bags,) a training bag cites any bag within this distance."""

    @classmethod
    def fit(
        cls, raw: BagStack, y: np.ndarray, groups: np.ndarray, references: int, citers: int
    ) -> tuple[Self, np.ndarray]:
        """Fit the model, and score each training bag by the other groups' votes."""
        scaling = Scaling.fit(raw.instances)
        bags = raw.holding(scaling(raw.instances))

        def neighbours(item: tuple[np.ndarray, object]) -> tuple[np.ndarray, float]:
            distances = to_each(average_hausdorff, item[0], bags)
            strangers = np.flatnonzero(groups != item[1])
            nearest = strangers[np.argsort(distances[strangers], kind="stable")]
            return nearest[: max(references, citers)].copy(), distances[nearest[:citers]].max()

        nearest, reach = zip(*in_parallel(neighbours, zip(bags, groups, strict=True)), strict=True)
        voters = [rows[:references].tolist() for rows in nearest]
        for citer, rows in enumerate(nearest):
            for cited in rows[:citers]:
                voters[cited].append(citer)
        held_out = np.array([_share_of_votes(y[rows]) for rows in voters])
        return cls(scaling, bags, y, references, np.array(reach)), held_out

    def scores(self, bag: np.ndarray) -> np.ndarray:
        distances = to_each(average_hausdorff, self.scaling(bag), self.bags)
        references = np.argsort(distances, kind="stable")[: self.references]
        citers = np.flatnonzero(distances <= self.reach)
        return _share_of_votes(self.y[np.append(references, citers)])

    def evidence(self, bag: np.ndarray) -> np.ndarray:
        """How much nearer an instance is to its nearest bags with the term than to those without.

        Votes are cast for whole bags, so this describes the neighbourhood and not the vote.
        """
        nearest = to_each(nearest_in_each, self.scaling(bag), self.bags)
        evidence = np.zeros((len(bag), self.y.shape[1]))
        for label, truth in enumerate(self.y.T):
            without, with_ = (np.sort(nearest[:, truth == c])[:, : self.references] for c in (0, 1))
            if without.size and with_.size:
                evidence[:, label] = without.mean(axis=1) - with_.mean(axis=1)
        return evidence


def _share_of_votes(votes: np.ndarray) -> np.ndarray:
    """Tally votes as (for - against) / (cast + 1), so unanimity among more counts for more."""
    return np.nansum(2 * votes - 1, axis=0) / (np.sum(~np.isnan(votes), axis=0) + 1)
