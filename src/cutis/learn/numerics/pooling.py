"""The soft maximum, which pools the scores of a bag's instances into one."""

from itertools import groupby

import numpy as np


def soft_maximum(
    scores: np.ndarray, starts: np.ndarray, sharpness: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Pool each bag's scores f into log(mean(exp(r f))) / r, where r is the `sharpness`.

    `scores` is (columns, instances), and the bags begin at `starts`. Returns the pooled
    (columns, bags), and each instance's share of its bag, which is the derivative in f.
    The result is the mean as r falls to zero, and the maximum as r grows.
    """
    shares, pooled, start = sharpness * scores, [], 0
    # Neighbouring bags of one size are pooled together, which is far quicker than `reduceat`.
    for size, run in groupby(np.diff(starts, append=scores.shape[1]).tolist()):
        stop = start + sum(run)
        bags, start = shares[:, start:stop].reshape(len(scores), -1, size), stop
        peaks = bags.max(axis=2, keepdims=True)
        bags -= peaks
        totals = np.exp(bags, out=bags).sum(axis=2, keepdims=True)
        bags /= totals
        pooled.append(peaks + np.log(totals / size))
    return np.hstack(pooled)[..., 0] / sharpness, shares
