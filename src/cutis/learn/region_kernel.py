"""The Gaussian process's covariance between regions, as a finite feature map."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.learn.bag_stack import BagStack
from cutis.learn.nystrom import Nystrom
from cutis.learn.scaling import Scaling
from cutis.stored import Stored


@dataclass(frozen=True, eq=False)
class RegionKernel(Stored):
    """φ(x) = [Nyström features of (z, context * the bag's mean z) - centre, 1], for scaled z.

    With `context` above zero, two regions are alike only if their images are alike too.
    """

    scaling: Scaling
    context: float
    nystrom: Nystrom
    centre: np.ndarray
    """The landmarks' mean feature. Taking it out leaves the base rate to the constant."""

    @classmethod
    def fit(
        cls, bags: BagStack, whiten: bool, context: float, landmarks: int, width: float, seed: int
    ) -> Self:
        scaling = Scaling.fit(bags.instances, whiten)
        nystrom = Nystrom.fit(_in_context(bags, scaling, context), landmarks, width, seed)
        return cls(scaling, context, nystrom, nystrom(nystrom.landmarks).mean(axis=0))

    def __call__(self, bags: BagStack) -> BagStack:
        features = np.ones((len(bags.instances), len(self.centre) + 1), np.float32)
        for rows, block in bags.blocks():
            place = slice(bags.bounds[rows.start], bags.bounds[rows.stop])
            points = _in_context(block, self.scaling, self.context)
            features[place, :-1] = self.nystrom(points) - self.centre
        return bags.holding(features)


def _in_context(bags: BagStack, scaling: Scaling, context: float) -> np.ndarray:
    scaled = bags.holding(scaling(bags.instances))
    if not context:
        return scaled.instances
    return np.column_stack([scaled.instances, context * scaled.spread(scaled.means())])
