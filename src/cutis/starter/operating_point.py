"""The starter's thresholds, from networks' answers on sources that they never saw."""

import numpy as np
import pandas as pd

from cutis.data.labels.modalities import MODALITIES
from cutis.features.lesion_network.answers import BARE_SKIN, BLURRED, DARK, NOT_SKIN, VERDICTS

MELANOMAS_REFERRED, CANCERS_REFERRED = 0.95, 0.95
CANDIDATES = np.geomspace(0.005, 0.95, 160)
GOOD_PHOTOS_RETAKEN = {BARE_SKIN: 0.008, NOT_SKIN: 0.002, BLURRED: 0.002, DARK: 0.001}
LOWEST_LIMITS = {BARE_SKIN: -1.5, NOT_SKIN: -3.0, BLURRED: 0.0, DARK: 0.0}
"""Log odds. They leave room for good photos that are harder than any of the sources'."""


def modality_thresholds(
    probabilities: np.ndarray, y: np.ndarray, photos: pd.DataFrame
) -> np.ndarray:
    """(MODALITIES, labels): each pair that clears most benign lesions and refers enough cancers.

    Every source of a modality counts alike, whatever its size, as each stands for a new clinic.
    """
    own = ((photos["modality"] == modality).to_numpy() for modality in MODALITIES)
    clinics = photos["clinic"].to_numpy()
    return np.array([_best_pair(probabilities[rows], y[rows], clinics[rows]) for rows in own])


def _best_pair(probabilities: np.ndarray, y: np.ndarray, clinics: np.ndarray) -> np.ndarray:
    below = probabilities.T[..., None] < CANDIDATES

    def routine(chosen: np.ndarray) -> np.ndarray:
        """(candidates, candidates): the share of these photos that each pair clears."""
        _, clinic, sizes = np.unique(clinics[chosen], return_inverse=True, return_counts=True)
        weights = 1 / sizes[clinic] / len(sizes)
        return (below[0, chosen].T * weights) @ below[1, chosen]

    melanomas, cancers = (1 - routine(truth == 1) for truth in y.T)
    is_safe = (melanomas >= MELANOMAS_REFERRED) & (cancers >= CANCERS_REFERRED)
    cleared = np.where(is_safe, routine((y == 0).all(axis=1)), -1)
    return CANDIDATES[list(np.unravel_index(cleared.argmax(), cleared.shape))]


def retake_limits(odds: np.ndarray) -> np.ndarray:
    """For each verdict, give the log odds that few of these good photos reach."""
    limits = np.full(len(VERDICTS), np.inf)
    for verdict, share in GOOD_PHOTOS_RETAKEN.items():
        limits[verdict] = max(np.quantile(odds[:, verdict], 1 - share), LOWEST_LIMITS[verdict])
    return limits
