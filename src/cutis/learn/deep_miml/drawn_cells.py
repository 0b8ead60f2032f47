"""Learning a term's map from the instances that a mask marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.data.specimens import images_of
from cutis.learn.calibration import sigmoid
from cutis.learn.learner import Samples

MOST_CELLS = 16_384
"""About how many marked instances are learnt from, over all masks."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """What one image's mask says of some of its instances."""

    row: int
    image: int
    """Its number within the case."""
    instances: np.ndarray
    inside: np.ndarray
    """(instances, terms): how much each counts as the term."""
    outside: np.ndarray
    """Likewise, as other tissue."""

    @classmethod
    def of(cls, row: int, image: int, inside: np.ndarray, outside: np.ndarray, count: int) -> Self:
        """Keep about `count` instances, favouring small regions, and weigh them to undo that."""
        both = np.hstack([inside, outside])
        worth = both @ (1 / both.sum(axis=0).clip(1e-6))
        all_fit = np.count_nonzero(worth) <= count
        chance = np.sign(worth) if all_fit else np.minimum(count * worth / worth.sum(), 1)
        kept = np.flatnonzero(np.random.default_rng([row, image]).random(len(worth)) < chance)
        return cls(row, image, kept, *(own[kept] / chance[kept, None] for own in (inside, outside)))


@dataclass(frozen=True, eq=False)
class DrawnCells:
    """A logistic loss on single instances. A column is one term in one fold, as in the bags' loss.

    It has an intercept of its own, since a place has other odds than a whole image.
    """

    instances: np.ndarray
    """(instances, features), embedded."""
    inside: np.ndarray
    outside: np.ndarray
    """(columns, instances) weights."""

    @classmethod
    def of(
        cls,
        lessons: Sequence[Lesson],
        X: Samples,
        embed: Callable[[object], np.ndarray],
        trainings: Sequence[np.ndarray],
        worth: float,
    ) -> Self:
        """Gather the lessons. Each fold's columns weigh only those of its own training rows.

        An image in which a term is drawn is `worth` that many bags, until all together weigh as
        much as the bags do. Half of that goes to the term, and half to other tissue.
        """
        instances = [embed(images_of(X[one.row])[one.image])[one.instances] for one in lessons]
        rows, sizes = [one.row for one in lessons], [len(own) for own in instances]
        inside = np.vstack([one.inside for one in lessons]).T
        outside = np.vstack([one.outside for one in lessons]).T
        shown = np.array([one.inside.any(axis=0) for one in lessons])
        weights = []
        for training in trainings:
            taught = np.isin(rows, training)
            own = np.array([inside, outside]) * taught.repeat(sizes)
            sums = own.sum(axis=2, keepdims=True)
            total = np.minimum(worth * shown[taught].sum(axis=0), len(training))[:, None]
            weights.append((own * sums.all(axis=0) * total / 2 / sums.clip(1e-9)).astype("f4"))
        return cls(np.vstack(instances), *np.concatenate(weights, axis=1))

    def loss(self, weights: np.ndarray, intercepts: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss, and its gradient as (columns, features + 1) with the intercept last."""
        logits = weights @ self.instances.T + intercepts.astype(np.float32)
        both = self.inside + self.outside
        errors = both * sigmoid(logits) - self.inside
        value = (both * np.logaddexp(0, logits) - self.inside * logits).sum(dtype=float)
        return value, np.column_stack([errors @ self.instances, errors.sum(axis=1)])

    def moments(self) -> np.ndarray:
        """The weighted second moments of the instances and a constant, averaged over columns."""
        design = np.pad(self.instances, ((0, 0), (0, 1)), constant_values=1)
        return design.T * (self.inside + self.outside).mean(axis=0) @ design
