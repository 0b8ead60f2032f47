"""95% intervals from resampling whole groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, nan, sqrt

import numpy as np
from scipy.special import stdtr, stdtrit

from cutis.evaluation.metrics import LEAST_SENSITIVITY, weighted_mean

DRAWS = 1000
Z = 1.959964
UNSEEN = 1 / 32
TINY = 1e-12
WEIGHTS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. NaN stands for "not estimable"."""

    value: float = nan
    low: float = nan
    high: float = nan


@dataclass(frozen=True, eq=False)
class Drawn:
    """An estimate with the draws behind it, from which to combine it with another."""

    estimate: Estimate
    draws: np.ndarray
    groups: float

    @property
    def value(self) -> float:
        return self.estimate.value

    def times(self, factor: float) -> "Drawn":
        ends = (factor * self.estimate.low, factor * self.estimate.high)
        scaled = Estimate(factor * self.value, min(ends), max(ends))
        return Drawn(scaled, factor * self.draws, self.groups)


def draws_for(images: int) -> int:
    return DRAWS if images <= 50_000 else DRAWS // 5


class Bootstrap:
    """One set of resamples for all methods and metrics, so that differences are paired."""

    def __init__(self, groups: np.ndarray, seed: int) -> None:
        self.groups = np.unique(groups, return_inverse=True)[1]
        count = self.groups.max() + 1
        rng = np.random.default_rng(seed)
        self._counts = np.ones((draws_for(len(groups)) + 1, count), dtype=np.uint8)
        for row in self._counts[1:]:
            row[:] = np.bincount(rng.integers(count, size=count), minlength=count)

    def draws(
        self, metric: Callable[..., np.ndarray], rows: np.ndarray, *columns: np.ndarray
    ) -> np.ndarray:
        """Compute `metric(*columns, weights)` on some rows: as observed, then under each resample.

        Rows that agree in every column reach the metric as one, with the sum of their weights.
        """
        rows = rows[np.lexsort([column[rows] for column in columns])]
        changes = np.any([np.diff(column[rows], prepend=nan) != 0 for column in columns], axis=0)
        starts, groups = np.flatnonzero(changes), self.groups[rows]
        distinct = [column[rows[starts]] for column in columns]

        def under(counts: np.ndarray) -> np.ndarray:
            weights = np.add.reduceat(counts.take(groups, axis=1), starts, axis=1, dtype=np.uint32)
            return metric(*distinct, weights.astype(float))

        pieces = min(len(self._counts), len(self._counts) * len(rows) // WEIGHTS_AT_ONCE + 1)
        return np.concatenate(list(map(under, np.array_split(self._counts, pieces))))

    def nothing(self) -> np.ndarray:
        return np.full(len(self._counts), nan)

    def count_groups(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.groups[rows])))

    def mean(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Draw the mean of `values[rows]`."""
        if self.count_groups(rows) < 2:
            return self.nothing()
        return self.draws(weighted_mean, rows, values.astype(float))

    def proportion(self, outcomes: np.ndarray, rows: np.ndarray) -> Estimate:
        return self.proportions([outcomes], rows)[0].estimate

    def proportions(self, outcomes: Sequence[np.ndarray], rows: np.ndarray) -> list[Drawn]:
        """Estimate the share of these rows that has each outcome, all in one pass."""
        groups = self.count_groups(rows)
        if groups < 2:
            return [Drawn(Estimate(), self.nothing(), groups)] * len(outcomes)

        def means(*columns: np.ndarray) -> np.ndarray:
            *own, weights = columns
            return np.column_stack([weighted_mean(values, weights) for values in own])

        def estimate(draws: np.ndarray) -> Estimate:
            if groups == len(rows) and not np.isnan(draws[0]):  # Independent, so exactly binomial.
                return _wilson(float(draws[0]), groups, Z)
            return share_estimate(draws, groups, most=len(rows))

        drawn = self.draws(means, rows, *(outcome.astype(float) for outcome in outcomes))
        return [Drawn(estimate(draws), draws, groups) for draws in drawn.T]


def share_estimate(draws: np.ndarray, groups: float, most: float = inf) -> Estimate:
    """Give the interval of a figure p between 0 and 1, after Korn and Graubard.

    It is Wilson's interval with Student's quantile, on the p (1 - p) / variance independent cases
    that the resamples imply. Percentiles would claim certainty when no error was observed.
    """
    if np.isnan(draws[0]):
        return Estimate()
    return _wilson(float(draws[0]), min(_cases(draws, groups), most), student(groups))


def auc_estimate(draws: np.ndarray, groups: float) -> Estimate:
    """Give an AUC's interval. `groups` counts the rarer class.

    A sample often lacks that class's few hard cases, and no resample can show them. So the variance
    gains UNSEEN of what one more group, ranked at chance, would add. See benchmarks/intervals.py.
    """
    if np.isnan(draws[0]):
        return Estimate()
    p = float(draws[0])
    guarded = _cases(draws, groups, UNSEEN * ((p - 0.5) / groups) ** 2)
    return _wilson(p, max(guarded, min(_cases(draws, groups), groups)), student(groups))


def partial_auc_estimate(draws: np.ndarray, groups: float) -> Estimate:
    """Give a partial AUC's interval. `groups` counts the rarer class.

    Over its largest value, it is the AUC of the hardest fifth of the positives. So it is guarded
    as an AUC is, against hard cases that the sample lacks.
    """
    most = 1 - LEAST_SENSITIVITY
    share = draws / most
    if np.isnan(share[0]):
        return Estimate()
    unseen = UNSEEN * (share[0] / (most * groups)) ** 2
    scaled = _wilson(float(share[0]), _cases(share, most * groups, unseen), student(groups))
    return Drawn(scaled, share, groups).times(most).estimate


def plain_estimate(
    draws: np.ndarray, groups: float, least: float = -inf, most: float = inf
) -> Estimate:
    """Give Student's interval of a difference or a rank. There is none if no resample differs."""
    value = float(draws[0])
    if np.isnan(value) or _variance(draws) < TINY:
        return Estimate(value)
    reach = student(groups) * sqrt(_variance(draws))
    return Estimate(value, max(value - reach, least), min(value + reach, most))


def p_value(draws: np.ndarray, groups: float) -> float:
    """Test two-sided against zero. It is below 0.05 exactly when `plain_estimate` excludes zero."""
    if np.isnan(draws[0]) or _variance(draws) < TINY:
        return 1.0 if draws[0] == 0 else nan
    return float(2 * stdtr(groups - 1, -abs(draws[0]) / sqrt(_variance(draws))))


def _variance(draws: np.ndarray) -> float:
    return float(np.nanvar(draws[1:]))


def _cases(draws: np.ndarray, groups: float, more_variance: float = 0) -> float:
    spread = draws[0] * (1 - draws[0])
    return (
        spread / (_variance(draws) + more_variance)
        if min(spread, _variance(draws)) > TINY
        else groups
    )


def student(groups: float) -> float:
    """Give how many standard errors a 95% interval reaches, when it rests on so many groups."""
    return float(stdtrit(groups - 1, 0.975))


def _wilson(p: float, n: float, quantile: float) -> Estimate:
    pull = quantile**2 / n
    centre, reach = p + pull / 2, sqrt(pull * max(p * (1 - p), 0) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return Estimate(p, float(np.clip(low, 0, p)), float(np.clip(high, p, 1)))
