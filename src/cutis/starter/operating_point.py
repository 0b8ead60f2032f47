"""The starter's thresholds, from a network's answers on photos that it never saw."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cutis.data.labels.modalities import CLINICAL, DERMOSCOPIC, MODALITIES
from cutis.features.lesion_network.answers import BARE_SKIN, BLURRED, DARK, NOT_SKIN, VERDICTS

REFERRED = {DERMOSCOPIC: 0.97, CLINICAL: 0.975}
"""The share of melanomas, and of all cancers, to refer. It has a margin, as half of the trial's
sets are from sources that were trained on. Clinical photos have a wider one, with only two sets."""
FEWEST_CASES = 10
"""Fewer give no figure, and a source with fewer melanomas has no say in a threshold."""
CANDIDATES = np.geomspace(0.005, 0.95, 160)
SHIFTS = np.linspace(-0.75, 0.75, 11)
"""In log odds. Another clinic's scores run higher or lower, so a pair is judged over all of these.
That also keeps it from resting just under the score of one melanoma."""
GOOD_PHOTOS_RETAKEN = {BARE_SKIN: 0.008, NOT_SKIN: 0.002, BLURRED: 0.002, DARK: 0.001}
LOWEST_LIMITS = {BARE_SKIN: -2.5, NOT_SKIN: -4.5, BLURRED: 0.0, DARK: 0.0}
"""Log odds. They leave room for good photos that are harder than any of the sources'."""
CLEARING_MARGINS = {BARE_SKIN: 2.0, NOT_SKIN: 4.0}
"""How much lower those limits are for a photo that would be routine."""


def modality_thresholds(
    probabilities: np.ndarray, y: np.ndarray, photos: pd.DataFrame
) -> np.ndarray:
    """(MODALITIES, labels): each pair that clears most benign lesions and refers enough cancers.

    Every source of a modality counts alike, whatever its size, as each stands for a new clinic.
    """
    clinics, pairs = photos["clinic"].to_numpy(), []
    melanomas = photos.assign(count=y[:, 0]).groupby(["clinic", "modality"])["count"]
    has_say = melanomas.transform("sum") >= FEWEST_CASES
    for modality in MODALITIES:
        own = (has_say & (photos["modality"] == modality)).to_numpy()
        pairs.append(_best_pair(probabilities[own], y[own], clinics[own], REFERRED[modality]))
    return np.array(pairs)


def _best_pair(
    probabilities: np.ndarray, y: np.ndarray, clinics: np.ndarray, referred: float
) -> np.ndarray:
    probabilities = np.vstack([expit(logit(probabilities) + shift) for shift in SHIFTS])
    y, clinics = np.tile(y, (len(SHIFTS), 1)), np.tile(clinics, len(SHIFTS))
    below = probabilities.T[..., None] < CANDIDATES

    def routine(chosen: np.ndarray) -> np.ndarray:
        """(candidates, candidates): the share of these photos that each pair clears."""
        _, clinic, sizes = np.unique(clinics[chosen], return_inverse=True, return_counts=True)
        weights = 1 / sizes[clinic] / len(sizes)
        return (below[0, chosen].T * weights) @ below[1, chosen]

    melanomas, cancers = (1 - routine(truth == 1) for truth in y.T)
    is_safe = (melanomas >= referred) & (cancers >= referred)
    cleared = np.where(is_safe, routine((y == 0).all(axis=1)), -1)
    return CANDIDATES[list(np.unravel_index(cleared.argmax(), cleared.shape))]


def retake_limits(odds: np.ndarray) -> np.ndarray:
    """For each verdict, give the log odds that few of these good photos reach."""
    limits = np.full(len(VERDICTS), np.inf)
    for verdict, share in GOOD_PHOTOS_RETAKEN.items():
        limits[verdict] = max(np.quantile(odds[:, verdict], 1 - share), LOWEST_LIMITS[verdict])
    return limits


def clearing_limits(limits: np.ndarray) -> np.ndarray:
    """Tighten `retake_limits`, so that only what surely shows a lesion can be routine."""
    return limits - [CLEARING_MARGINS.get(verdict, 0) for verdict in range(len(VERDICTS))]
