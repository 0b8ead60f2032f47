"""Prototypes that maximise diverse density (Maron and Lozano-Pérez 1998).

A prototype is a row [c, w]. An instance matches it with probability exp(-Σ_k w_k² (x_k - c_k)²),
and a bag unless none of its instances does.
"""

import numpy as np

from cutis.learn.bag_stack import BagStack
from cutis.learn.lbfgs import minimise

SUREST_MATCH = 0.999
"""Below one, so that a negative bag on a prototype costs a finite amount."""
LEAST_CHANCE = 1e-12
FARTHEST = 50.0
START_DISTANCE = 4.0
"""The typical squared distance between two standardised instances under the starting weights."""
TOLERANCE = 1e-4
ROUNDS = 60
SAME_PROTOTYPE = 0.05


def weighted_distances(instances: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    """(instances, prototypes): Σ_k w_k² (x_k - c_k)²"""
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
    """Distinct, likely optima, searched from instances of the wanted bags."""
    origins = rng.permutation(np.flatnonzero(bags.spread(wanted)))[:starts]
    centres = bags.instances[origins]
    weights = np.full_like(centres, np.sqrt(START_DISTANCE / 2 / centres.shape[1]))
    optima = minimise(
        lambda points, _: surprise(bags, wanted, points),
        np.hstack([centres, weights]),
        TOLERANCE,
        ROUNDS,
    )
    return _distinct_best(optima, surprise(bags, wanted, optima)[0])


def _distinct_best(optima: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """The better half of the range of losses, less any optimum close to a better one."""
    centres, weights = np.hsplit(optima, 2)
    places, kept = centres * np.abs(weights), list[int]()
    for row in np.argsort(losses):
        gaps = np.linalg.norm(places[kept] - places[row], axis=1)
        distinct = np.all(gaps > SAME_PROTOTYPE * np.linalg.norm(places[row]))
        if distinct and losses[row] <= (losses.min() + losses.max()) / 2:
            kept.append(row)
    return optima[kept]
