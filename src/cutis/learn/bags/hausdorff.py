"""Distances between bags, from the distances between their instances."""

from collections.abc import Callable

import numpy as np

from cutis.learn.bags.stack import BagStack
from cutis.learn.numerics.svm import squared_distances

MOST_INSTANCES = 250_000
"""The limit of a method that measures between all training instances."""


def to_each(
    measure: Callable[[np.ndarray, BagStack], np.ndarray], bag: np.ndarray, others: BagStack
) -> np.ndarray:
    """Apply one of the measures below from a bag to all `others`, a few at a time."""
    blocks = (block for _, block in others.blocks())
    return np.concatenate([measure(instance_distances(bag, b), b) for b in blocks], axis=-1)


def instance_distances(bag: np.ndarray, others: BagStack) -> np.ndarray:
    """Euclidean distances, as (instances of the bag, instances of the others)."""
    return np.sqrt(squared_distances(bag, others.instances))


def nearest_in_each(distances: np.ndarray, others: BagStack) -> np.ndarray:
    """From each instance to the nearest instance of each other bag, as (instances, others)."""
    return np.minimum.reduceat(distances, others.bounds[:-1], axis=1)


def average_hausdorff(distances: np.ndarray, others: BagStack) -> np.ndarray:
    """The distance to each other bag: (Σ_a min_b |a - b| + Σ_b min_a |a - b|) / (|A| + |B|)."""
    forward = nearest_in_each(distances, others).sum(axis=0)
    backward = np.add.reduceat(distances.min(axis=0), others.bounds[:-1])
    return (forward + backward) / (len(distances) + others.sizes)


def hausdorff(distances: np.ndarray, others: BagStack) -> np.ndarray:
    """The distance to each other bag: max(max_a min_b |a - b|, max_b min_a |a - b|)."""
    backward = np.maximum.reduceat(distances.min(axis=0), others.bounds[:-1])
    return np.maximum(nearest_in_each(distances, others).max(axis=0), backward)


def hausdorff_without_each(distances: np.ndarray, others: BagStack) -> np.ndarray:
    """The bag's Hausdorff distances with each instance left out, as (instances, others)."""
    backward = np.maximum.reduceat(least_without_each(distances), others.bounds[:-1], axis=1)
    return np.maximum(-least_without_each(-nearest_in_each(distances, others)), backward)


def least_without_each(values: np.ndarray) -> np.ndarray:
    """Each column's minimum with each row left out in turn. There must be two or more rows."""
    lowest = np.partition(values, 1, axis=0)
    return np.where(values == lowest[0], lowest[1], lowest[0])
