"""Training with one source left out, to learn how the starter behaves at a new clinic."""

from dataclasses import dataclass

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.protocols import strata
from cutis.evaluation.splits import assign_parts

KEPT_BACK = 0.2


@dataclass(frozen=True, eq=False)
class Leg:
    source: str
    train: np.ndarray
    outside: np.ndarray
    """The rows of the source that is left out."""
    inside: np.ndarray
    """Untrained-on rows of the other sources."""


def legs_of(dataset: Dataset) -> list[Leg]:
    """The smallest source's leg also keeps back some groups of the others, which saves a fit."""
    sources = dataset.cases["source"]
    part = assign_parts(strata(dataset, 2), dataset.groups, [1 - KEPT_BACK, KEPT_BACK], seed=0)
    legs = []
    for rank, source in enumerate(sources.value_counts(ascending=True).index):
        outside = (sources == source).to_numpy()
        others = ~np.isin(dataset.groups, dataset.groups[outside])
        inside = others & (part == 1) & (rank == 0)
        legs.append(Leg(source, *map(np.flatnonzero, (others & ~inside, outside, inside))))
    return legs
