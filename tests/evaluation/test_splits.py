import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutis.errors import CutisError
from cutis.evaluation.splits import assign_parts, inner_splits, label_strata


def patients(seed, count=200, labels=3):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(count), rng.integers(1, 5, count)))
    y = (rng.random((count, labels)) < np.linspace(0.15, 0.5, labels))[groups].astype(float)
    y[rng.random(y.shape) < 0.05] = np.nan
    return y, groups


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(seed=st.integers(0, 1000), count=st.integers(2, 40), folds=st.integers(2, 10))
def test_every_row_is_tested_once_and_no_group_straddles(seed, count, folds):
    y, groups = patients(seed, count)
    splits = inner_splits(y, groups, folds, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    for train, test in splits:
        assert len(train) + len(test) == len(y)
        assert set(groups[train]).isdisjoint(groups[test])


@pytest.mark.parametrize("shares", [[0.2] * 5, [0.3, 0.7], [0.1, 0.2, 0.7]])
@pytest.mark.parametrize("seed", range(3))
def test_each_part_holds_its_share_of_every_stratum(seed, shares):
    y, groups = patients(seed)
    strata = label_strata(y)
    part = assign_parts(strata, groups, shares, seed)
    for k, share in enumerate(shares):
        assert strata[part == k].sum(axis=0) / strata.sum(axis=0) == pytest.approx(share, abs=0.04)


def test_five_positive_patients_reach_five_folds():
    y = (np.arange(100) < 5).astype(float)[:, None]
    assert [y[test].sum() for _, test in inner_splits(y, None, 5, 0)] == [1] * 5


def test_the_seed_alone_decides():
    y, groups = patients(0)
    one, again, other = (assign_parts(label_strata(y), groups, [1] * 5, s) for s in (1, 1, 2))
    assert (one == again).all()
    assert (one != other).mean() > 0.5


def test_one_group_cannot_be_split():
    with pytest.raises(CutisError, match="one patient"):
        inner_splits(np.eye(2), np.zeros(2), 5, 0)
