"""Citation-KNN (Wang and Zucker 2000) under the average Hausdorff distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.bag_stack import BagStack
from cutis.learn.hausdorff import average_hausdorff, nearest_in_each, to_each
from cutis.learn.scaling import Scaling
from cutis.stored import Stored
from cutis.workers import in_parallel


@dataclass(frozen=True, eq=False)
class CitationKnn(Stored):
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
        """The model, and each training bag's scores from the other groups' votes."""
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
    """(for - against) / (cast + 1): unanimity counts for more among more voters."""
    return np.nansum(2 * votes - 1, axis=0) / (np.sum(~np.isnan(votes), axis=0) + 1)
