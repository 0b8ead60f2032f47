"""Metrics of one label. A value that cannot be estimated is NaN."""

import numpy as np


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Area under the ROC curve, ties counting half. Rows with a NaN are passed over."""
    known = ~np.isnan(truth) & ~np.isnan(scores)
    truth, scores = truth[known], scores[known]
    positives, negatives = scores[truth == 1], np.sort(scores[truth == 0])
    if not len(positives) or not len(negatives):
        return float("nan")
    below = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))
