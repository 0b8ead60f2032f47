"""Losses over all of a bag's terms. `y` is (bags, terms) of 0, 1, or NaN where masked."""

import numpy as np


def bag_losses(
    y: np.ndarray, probabilities: np.ndarray, called: np.ndarray
) -> dict[str, np.ndarray]:
    """Each bag's Hamming loss, one-error, coverage, ranking loss and average precision.

    A term's rank is the number of known terms scoring at least as high, so ties count as errors.
    Coverage is the worst rank of a true term, minus 1. The four ranking metrics are NaN for a bag
    that lacks a true term or a false one, and all five for a bag with no known, scored term.
    """
    known = ~np.isnan(y) & ~np.isnan(probabilities)
    true, false = known & (y == 1), known & (y == 0)
    trues, falses = true.sum(axis=1), false.sum(axis=1)
    true_above, false_above = _at_or_above(true, probabilities), _at_or_above(false, probabilities)
    rank = true_above + false_above
    with np.errstate(divide="ignore", invalid="ignore"):
        hamming = np.where(known, abs(y - called), 0).sum(axis=1) / known.sum(axis=1)
        ranking = {
            "one_error": ~(true & (false_above == 0)).any(axis=1),
            "coverage": rank.max(axis=1, where=true, initial=0) - 1,
            "ranking_loss": false_above.sum(axis=1, where=true) / (trues * falses),
            "average_precision": (true_above / rank).sum(axis=1, where=true) / trues,
        }
    ranked = (trues > 0) & (falses > 0)
    skipping = {name: np.where(ranked, values, np.nan) for name, values in ranking.items()}
    return {"hamming_loss": hamming, **skipping}


def _at_or_above(counted: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(bags, terms): how many `counted` terms of the bag score at least as high as each term."""
    order = np.argsort(-scores, axis=1)
    ordered = np.take_along_axis(scores, order, axis=1)
    running = np.take_along_axis(counted, order, axis=1).cumsum(axis=1)
    # Tied terms all take the count at the end of their tie.
    running[:, :-1][ordered[:, :-1] == ordered[:, 1:]] = scores.shape[1]
    counts = np.empty_like(running)
    np.put_along_axis(counts, order, np.minimum.accumulate(running[:, ::-1], axis=1)[:, ::-1], 1)
    return counts
