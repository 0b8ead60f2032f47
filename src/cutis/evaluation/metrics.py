"""Metrics of one label, and losses over all of a bag's terms. What cannot be estimated is NaN.

For the losses, `y` is (bags, terms) of 0, 1, or NaN where masked.

The weighted forms take (draws, rows) weights and give one value per draw, so that the bootstrap
scores many resamples at once.
"""

import numpy as np

RATES = np.linspace(0, 1, 101)
"""The false-positive rates at which ROC curves are averaged."""
LEAST_SENSITIVITY = 0.8
"""The partial AUC of the ISIC 2024 challenge counts only the area above this."""


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Area under the ROC curve, ties counting half. Rows with a NaN are passed over."""
    known = ~np.isnan(truth) & ~np.isnan(scores)
    return float(weighted_auc(truth[known], scores[known], np.ones((1, known.sum())))[0])


def coarse_ranks(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Reduce scores to fewer values, with the same AUC and average precision under any weights.

    The negatives that lie between the same two positives are tied.
    """
    positives = np.sort(scores[truth == 1])
    return positives.searchsorted(scores, "left") + positives.searchsorted(scores, "right")


def weighted_auc(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    hits, alarms = _counts_by_threshold(truth, scores, weights)
    area = (np.diff(alarms) * (hits[:, 1:] + hits[:, :-1])).sum(axis=1) / 2
    return ratio(area, hits[:, -1] * alarms[:, -1])


def weighted_partial_auc(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Area under the ROC curve and above LEAST_SENSITIVITY: at most 0.2, and 0.02 by chance."""
    hits, alarms = _counts_by_threshold(truth, scores, weights)
    above = np.maximum(hits - LEAST_SENSITIVITY * hits[:, -1:], 0)
    # The share of each step that lies above the line; all of it, where the step is level.
    rise = np.diff(hits)
    inside = np.divide(np.diff(above), rise, out=np.ones_like(rise), where=rise > 0)
    area = (np.diff(alarms) * inside * (above[:, 1:] + above[:, :-1])).sum(axis=1) / 2
    return ratio(area, hits[:, -1] * alarms[:, -1])


def weighted_average_precision(
    truth: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    hits, alarms = _counts_by_threshold(truth, scores, weights)
    precision = hits / np.maximum(hits + alarms, 1)
    return ratio((np.diff(hits) * precision[:, 1:]).sum(axis=1), hits[:, -1])


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio(weights @ values, weights.sum(axis=1))


def weighted_f1(truth: np.ndarray, called: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio(2 * weights @ (truth * called), weights @ (truth + called))


def brier(truth: np.ndarray, scores: np.ndarray) -> float:
    return float(np.mean((scores - truth) ** 2)) if are_probabilities(scores) else np.nan


def are_probabilities(scores: np.ndarray) -> bool:
    """Tell whether all scores lie from 0 to 1. Another program's may be on any scale."""
    return bool(scores.size) and not ((scores < 0) | (scores > 1)).any()


def likeliest_marks(probabilities: np.ndarray) -> np.ndarray:
    """Mark each row's likeliest class: the first of any that tie, and none in a row with a NaN."""
    marks = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
    return marks & ~np.isnan(probabilities).any(axis=1, keepdims=True)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Average over the first axis, passing over NaN."""
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def roc_curve(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Sensitivity at each of RATES."""
    (hits,), (alarms,) = _counts_by_threshold(truth, scores, np.ones((1, len(truth))))
    if not hits[-1] or not alarms[-1]:
        return np.full(len(RATES), np.nan)
    return np.interp(RATES, alarms / alarms[-1], hits / hits[-1])


def precision_curve(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision wherever the recall rises."""
    (hits,), (alarms,) = _counts_by_threshold(truth, scores, np.ones((1, len(truth))))
    rises = np.flatnonzero(np.diff(hits)) + 1
    return hits[rises] / max(hits[-1], 1), hits[rises] / (hits + alarms)[rises]


def reliability_curve(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean probability and share of positives, in up to ten bins of equal size."""
    bins = np.array_split(np.argsort(scores), int(np.clip(len(scores) // 20, 1, 10)))
    return np.array([scores[b].mean() for b in bins]), np.array([truth[b].mean() for b in bins])


def _counts_by_threshold(
    truth: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weight of positives and of negatives at or above each distinct score, from none to all."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], prepend=np.inf, append=-np.inf))

    def running(value: int) -> np.ndarray:
        member = truth[order] == value
        totals = np.zeros((len(weights), member.sum() + 1))
        np.cumsum(weights[:, order[member]], axis=1, out=totals[:, 1:])
        return totals[:, np.r_[0, member.cumsum()][ends]]

    return running(1), running(0)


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
