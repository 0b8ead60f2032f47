"""What the scores of the other terms say about each term, and where to call it."""

import numpy as np

from cutis.learn.calibration import fit_logistic, sigmoid
from cutis.learn.learner import has_both

LEAST_OWN_SLOPE = 0.25


def fit_relations(scores: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """Learn the (terms, terms) matrix R of what each term says about the others.

    Each column is a logistic regression on held-out scores, drawn towards the term's own score
    alone. The others enter as probabilities, which bounds what they can add.
    """
    relations = np.zeros((y.shape[1], y.shape[1]))
    for term, truth in enumerate(y.T):
        known = ~np.isnan(truth)
        if not has_both(truth):
            continue
        design = np.column_stack([sigmoid(scores[known]), np.ones(known.sum())])
        design[:, term] = scores[known, term]
        penalties = np.append(np.full(len(relations), penalty), 1e-3)
        penalties[term] = 1.0
        weights = fit_logistic(design, truth[known], penalties, scores[known, term])[:-1]
        relations[:, term] = weights / max(1 + weights[term], LEAST_OWN_SLOPE)
        relations[term, term] = 0
    return relations


def related(scores: np.ndarray, relations: np.ndarray) -> np.ndarray:
    """Add to each term's score what the others say about it: `sigmoid(scores) @ R`."""
    return scores + sigmoid(scores) @ relations


def balanced_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The cut with the best mean F1 of "present" and "absent", among those that find a positive.

    Accuracy would call a rare term always absent, and its own F1 a common one always present.
    """
    known = ~np.isnan(truth)
    order = np.argsort(-probabilities[known], kind="stable")
    ranked, positive = probabilities[known][order], truth[known][order] == 1
    positives, negatives = positive.sum(), (~positive).sum()
    called = np.flatnonzero(np.diff(ranked) < 0) + 1
    hits = np.cumsum(positive)[called - 1]
    if not (negatives and hits.any()):
        return 0.5
    rejections = negatives - (called - hits)
    worth = hits / (called + positives) + rejections / (len(ranked) - called + negatives)
    best = called[np.where(hits > 0, worth, -1).argmax()]
    return float(ranked[best - 1 : best + 1].mean())
