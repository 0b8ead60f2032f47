"""The likelihood of bags' labels under a soft maximum of linear scores, and its gradient.

Fitting is mostly this. BLAS spends longer packing the instances than multiplying them by a few
terms' weights, so these loops finish each bag while it is in the processor's cache. They take three
instances at a time, to share each load of a weight.
"""

import numpy as np
from numba import njit

from cutis.learn.bags.stack import BagStack

ANY_ORDER = {"reassoc", "contract"}
"""Lets sums use vector instructions. Full fast-math would lose the test for NaN."""


def likelihood(bags: BagStack, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log likelihood of each column of `y` under its row of `weights`, and gradients."""
    y, weights = (np.ascontiguousarray(part, bags.instances.dtype) for part in (y, weights))
    losses, gradients = np.zeros(len(weights)), np.zeros_like(weights)
    for rows, block in bags.blocks():  # Short sums round less.
        gradients += _add_losses(block.instances, block.bounds, y[rows], weights, losses)
    return losses, gradients


@njit(cache=True, nogil=True, error_model="numpy", fastmath=ANY_ORDER)
def _add_losses(
    instances: np.ndarray,
    bounds: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    losses: np.ndarray,
) -> np.ndarray:
    """Add each column's loss over these bags to `losses`, and return the gradients."""
    gradients, scratch = np.zeros_like(weights), np.empty(len(instances) + 2, instances.dtype)
    for j in range(len(y)):
        bag = instances[bounds[j] : bounds[j + 1]]
        for t in range(len(weights)):
            if not np.isnan(y[j, t]):
                _score(bag, weights[t], scratch)
                losses[t] += _loss_and_slopes(scratch, len(bag), y[j, t])
                _add_rows(bag, scratch, gradients[t])
    return gradients


@njit(inline="always")
def _score(bag: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    last = len(bag) - 1
    for i in range(0, len(bag), 3):
        j, k = min(i + 1, last), min(i + 2, last)
        a = b = c = bag.dtype.type(0)
        for f in range(len(weights)):
            a += bag[i, f] * weights[f]
            b += bag[j, f] * weights[f]
            c += bag[k, f] * weights[f]
        scores[i], scores[i + 1], scores[i + 2] = a, b, c


@njit(inline="always")
def _loss_and_slopes(scores: np.ndarray, count: int, truth: float) -> float:
    """Return one bag's loss. Its `count` scores become the loss's slopes, and the next two zero.

    This repeats `soft_maximum` so that the loop needs no call to NumPy.
    """
    peak, total = scores[0], 0.0
    for i in range(count):
        peak = max(peak, scores[i])
    for i in range(count):
        scores[i] = np.exp(scores[i] - peak)
        total += scores[i]
    logit = peak + np.log(total / count)
    odds = np.exp(-abs(logit))
    slope = ((1 if logit > 0 else odds) / (1 + odds) - truth) / total
    for i in range(count):
        scores[i] *= slope
    scores[count] = scores[count + 1] = 0
    return max(logit, 0) + np.log(1 + odds) - truth * logit


@njit(inline="always")
def _add_rows(bag: np.ndarray, shares: np.ndarray, total: np.ndarray) -> None:
    last = len(bag) - 1
    for i in range(0, len(bag), 3):
        j, k = min(i + 1, last), min(i + 2, last)
        a, b, c = shares[i], shares[i + 1], shares[i + 2]
        for f in range(len(total)):
            total[f] += a * bag[i, f] + b * bag[j, f] + c * bag[k, f]
