from dataclasses import astuple

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from cutis.evaluation.clinical.combined import difference, part_of_total
from cutis.evaluation.intervals import Bootstrap


def shares(hits, count, other_hits, other_count, copies=1):
    """Two shares of different patients, each of whom has so many identical images."""
    marks = np.r_[np.arange(count) < hits, np.arange(other_count) < other_hits].repeat(copies)
    bootstrap = Bootstrap(np.arange(count + other_count).repeat(copies), 0)
    sides = np.split(np.arange(len(marks)), [count * copies])
    return [bootstrap.proportions([marks], rows)[0] for rows in sides]


@pytest.mark.parametrize("counts", [(56, 70, 48, 80), (10, 10, 17, 20), (0, 10, 0, 20)])
def test_a_gap_gets_newcombes_interval(counts):
    expected = confint_proportions_2indep(*counts, method="newcomb")
    assert astuple(difference(*shares(*counts)))[1:] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("counts", [(90, 100, 180, 900), (38, 40, 70, 160), (30, 30, 50, 200)])
def test_a_predictive_value_has_the_interval_of_its_likelihood_ratio(counts):
    caught, alarms = shares(*counts)
    odds = np.array(confint_proportions_2indep(*counts, compare="ratio", method="score")) / 9
    found = part_of_total(caught.times(0.1), alarms.times(0.9))
    assert (found.low, found.high) == pytest.approx(odds / (1 + odds), abs=0.01)


def test_no_cancer_missed_is_no_certainty():
    cleared, missed = shares(100, 200, 0, 20)
    found = part_of_total(cleared.times(0.8), missed.times(0.2))
    assert (found.value, found.high) == (1, 1)
    assert 0.9 < found.low < 0.95


def test_copies_of_an_image_add_no_certainty():
    for combine in (difference, part_of_total):
        once, many = (combine(*shares(56, 70, 48, 80, copies)) for copies in (1, 6))
        assert astuple(many) == pytest.approx(astuple(once), abs=0.015)


def test_patients_on_both_sides_narrow_a_gap():
    marks = np.tile(np.arange(80) < 40, 2)
    marks[:4] = False
    bootstrap = Bootstrap(np.tile(np.arange(80), 2), 0)
    paired = difference(*(bootstrap.proportions([marks], np.arange(80) + k)[0] for k in (0, 80)))
    apart = difference(*shares(36, 80, 40, 80))
    assert paired.high - paired.low < 0.4 * (apart.high - apart.low)
