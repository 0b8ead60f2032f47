"""Whether a term's probability rests on the places that its map marks."""

import numpy as np

from cutis.evaluation.metrics import auc
from cutis.learn.learner import has_both

FEWEST_CASES = 20
"""With a term and without it. With fewer, an AUC cannot show that a map fails."""
CHANCE, CLEAR = 0.55, 0.9
MORE_ERRORS, LESS_LEAD = 0.3, 0.25
"""Deleting a map's stronger half must raise 1 - AUC, or cut the lead over chance, by this share."""

UNTAUGHT = "no place in the training images predicted it"
BORROWED = "its probability comes mainly from the other terms"
DIFFUSE = "its probability rests on the setting as a whole, and not on the places that score most"


def why_withheld(
    truth: np.ndarray, own: np.ndarray, lent: np.ndarray, weaker: np.ndarray | None
) -> str:
    """Why a term's map is no evidence for it, or "" if it is. All scores are held out, per case.

    `own` is the map's pooled score, `lent` what the other terms add to it, and `weaker` the
    score with the stronger half of each map deleted. A term that is clear without that half fills
    its images, so its map is true.
    """
    if not has_both(truth):
        return UNTAUGHT
    if lent.std() > own.std():
        return BORROWED
    if min((truth == 0).sum(), (truth == 1).sum()) < FEWEST_CASES:
        return ""
    if (whole := auc(truth, own)) < CHANCE:
        return UNTAUGHT
    least_loss = min(MORE_ERRORS * (1 - whole), LESS_LEAD * (whole - 0.5))
    if weaker is not None and whole - least_loss < auc(truth, weaker) < CLEAR:
        return DIFFUSE
    return ""


def weaker_half(evidence: np.ndarray) -> np.ndarray:
    """Keep the lower half of each row of a (terms, instances) map."""
    middle = (evidence.shape[1] - 1) // 2
    return np.partition(evidence, middle, axis=1)[:, : middle + 1]
