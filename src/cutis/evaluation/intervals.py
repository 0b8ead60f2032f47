"""95% intervals from resampling whole groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import nan, sqrt

import numpy as np

from cutis.evaluation.metrics import weighted_mean

DRAWS = 1000
Z = 1.959964
WEIGHTS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Estimate:
    """NaN stands for "not estimable"."""

    value: float = nan
    low: float = nan
    high: float = nan


class Bootstrap:
    """One set of resamples for all methods and metrics, so that differences are paired."""

    def __init__(self, groups: np.ndarray, seed: int) -> None:
        self.groups = np.unique(groups, return_inverse=True)[1]
        count = self.groups.max() + 1
        draws = DRAWS if len(groups) <= 50_000 else DRAWS // 5
        rng = np.random.default_rng(seed)
        self._counts = np.ones((draws + 1, count), dtype=np.uint8)
        for row in self._counts[1:]:
            row[:] = np.bincount(rng.integers(count, size=count), minlength=count)

    def draws(self, statistic: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """The statistic of some rows: first as observed, then under each resample."""
        pieces = min(len(self._counts), len(self._counts) * len(rows) // WEIGHTS_AT_ONCE + 1)
        batches = np.array_split(self._counts, pieces)
        return np.concatenate([statistic(c[:, self.groups[rows]].astype(float)) for c in batches])

    def nothing(self) -> np.ndarray:
        return np.full(len(self._counts), nan)

    def count_groups(self, rows: np.ndarray) -> int:
        return len(np.unique(self.groups[rows]))

    def mean(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Draws of the mean of `values[rows]`."""
        if self.count_groups(rows) < 2:
            return self.nothing()
        return self.draws(partial(weighted_mean, values[rows].astype(float)), rows)

    def proportion(self, outcomes: np.ndarray, rows: np.ndarray) -> Estimate:
        """Wilson's interval, on the number of independent cases that the resamples imply.

        Percentiles would claim certainty whenever no error happened to be observed.
        """
        draws = self.mean(outcomes, rows)
        p = float(draws[0])
        if np.isnan(p):
            return Estimate()
        variance = float(np.nanvar(draws[1:]))
        n = min(p * (1 - p) / variance, len(rows)) if variance > 1e-12 else self.count_groups(rows)
        centre = (p + Z**2 / (2 * n)) / (1 + Z**2 / n)
        reach = Z * sqrt(p * (1 - p) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
        return Estimate(p, max(centre - reach, 0), min(centre + reach, 1))


def percentile_estimate(draws: np.ndarray) -> Estimate:
    """Where no resample differs, as under perfect separation, the bootstrap knows no interval."""
    resampled = draws[1:][~np.isnan(draws[1:])]
    if np.isnan(draws[0]) or not len(resampled) or not np.ptp(resampled):
        return Estimate(float(draws[0]))
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(float(draws[0]), float(low), float(high))
