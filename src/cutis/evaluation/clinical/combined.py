"""Intervals of figures that are made of two others, such as a gap or a predictive value.

They are recovered from the two figures' own intervals (Zou and Donner's MOVER, which for a
difference is Newcombe's interval). So they respect groups as those do, and stay open where no
error was observed.
"""

from math import isnan, sqrt

import numpy as np

from cutis.evaluation.intervals import TINY, Drawn, Estimate


def total(one: Drawn, other: Drawn) -> Estimate:
    """Estimate the sum of two figures."""
    a, b, r = one.estimate, other.estimate, _correlation(one, other)

    def reach(first: float, second: float) -> float:
        return sqrt(abs(first**2 + second**2 + 2 * r * first * second))

    value = a.value + b.value
    below, above = (
        reach(a.value - a.low, b.value - b.low),
        reach(a.high - a.value, b.high - b.value),
    )
    return Estimate(value, value - below, value + above)


def difference(one: Drawn, other: Drawn) -> Estimate:
    """Estimate `one` minus `other`."""
    return total(one, other.times(-1))


def part_of_total(one: Drawn, other: Drawn) -> Estimate:
    """Estimate one / (one + other), for figures that are never negative."""
    a, b, r = one.estimate, other.estimate, _correlation(one, other)
    if isnan(a.value + b.value) or a.value + b.value == 0:
        return Estimate()
    value = a.value / (a.value + b.value)
    return Estimate(value, min(_least_part(a, b, r), value), max(1 - _least_part(b, a, r), value))


def _least_part(a: Estimate, b: Estimate, correlation: float) -> float:
    """Solve for the odds t at which the interval of a - t b starts at zero. Give t / (1 + t)."""
    below, above = a.value - a.low, b.high - b.value
    constant = a.value**2 - below**2
    if constant <= 0:
        return 0.0
    middle = a.value * b.value - correlation * below * above
    root = sqrt(max(middle**2 - constant * (b.value**2 - above**2), 0))
    return constant / (constant + middle + root)


def _correlation(one: Drawn, other: Drawn) -> float:
    """Correlate two figures over the resamples. One patient may count towards both."""
    pairs = np.array([one.draws[1:], other.draws[1:]])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    varies = pairs.size and (pairs.std(axis=1) > TINY).all()
    return float(np.corrcoef(pairs)[0, 1]) if varies else 0.0
