"""One label's figures under each resample, and AUCs averaged or compared over those."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutis.evaluation import metrics
from cutis.evaluation.clinical.calibration import calibration_line
from cutis.evaluation.clinical.gaps import Rates
from cutis.evaluation.clinical.operating_points import Outcomes
from cutis.evaluation.intervals import (
    Bootstrap,
    Drawn,
    Estimate,
    auc_estimate,
    p_value,
    partial_auc_estimate,
    plain_estimate,
    share_estimate,
)
from cutis.evaluation.results import Discrimination


class LabelScores:
    """One label's truth and scores on some rows. Arrays run parallel to the bootstrap's groups.

    The frame has `truth`, `p`, `called`, `fold` and `retake`.
    """

    def __init__(self, frame: pd.DataFrame, rows: np.ndarray, bootstrap: Bootstrap) -> None:
        self.truth, self.p, self.called, self.folds = (
            frame[name].to_numpy(float) for name in ("truth", "p", "called", "fold")
        )
        retake = frame["retake"].to_numpy(bool)
        self.cleared = 1 - self.called - retake
        known = rows[~np.isnan(self.truth[rows])]
        self.rows = known[~np.isnan(self.p[known])]
        """Those with a score."""
        self.answered = known[~np.isnan(self.p[known]) | retake[known]]
        self.positives, self.negatives = (
            self.answered[self.truth[self.answered] == value] for value in (1, 0)
        )
        self.bootstrap = bootstrap
        scored = (self.rows[self.truth[self.rows] == value] for value in (1, 0))
        self.groups = min(map(bootstrap.count_groups, scored))
        """Of the rarer class."""

    def draws(
        self, metric: Callable[..., np.ndarray], of: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        if self.groups < 2:
            return self.bootstrap.nothing()
        return self.bootstrap.draws(metric, rows, self.truth, of)

    @cached_property
    def ranks(self) -> np.ndarray:
        ranks = np.zeros(len(self.p), np.int32)
        ranks[self.rows] = metrics.coarse_ranks(self.truth[self.rows], self.p[self.rows])
        return ranks

    @cached_property
    def pooled(self) -> np.ndarray:
        return self.draws(metrics.weighted_auc, self.ranks, self.rows)

    @cached_property
    def by_fold(self) -> np.ndarray:
        """The draws of each fold's AUC, as (folds, draws)."""
        folds = [self.rows[self.folds[self.rows] == k] for k in np.unique(self.folds)]
        if len(folds) == 1:
            return self.pooled[None]
        return np.array([self.draws(metrics.weighted_auc, self.ranks, rows) for rows in folds])

    @property
    def fold_mean(self) -> np.ndarray:
        return metrics.mean_of_known(self.by_fold)

    def share(
        self, metric: Callable[..., np.ndarray], of: np.ndarray, rows: np.ndarray
    ) -> Estimate:
        return share_estimate(self.draws(metric, of, rows), self.groups)

    @cached_property
    def outcomes(self) -> Outcomes:
        marks = [self.called, self.cleared]
        ill, well = (self.bootstrap.proportions(marks, r) for r in (self.positives, self.negatives))
        return Outcomes(*ill, *well)

    @property
    def rates(self) -> Rates:
        auc = Drawn(auc_estimate(self.pooled, self.groups), self.pooled, self.groups)
        return Rates(auc, self.outcomes.caught, self.outcomes.cleared)

    def partial_auc(self) -> Estimate:
        draws = self.draws(metrics.weighted_partial_auc, self.ranks, self.rows)
        return partial_auc_estimate(draws, self.groups)

    def calibration(self) -> tuple[Estimate, Estimate]:
        """Estimate the calibration slope and intercept."""
        return calibration_line(
            *(a[self.rows] for a in (self.truth, self.p, self.bootstrap.groups))
        )

    def discrimination(self) -> Discrimination:
        return Discrimination(
            positives=len(self.positives),
            negatives=len(self.negatives),
            auc=auc_estimate(self.pooled, self.groups),
            auc_mean_per_fold=auc_estimate(self.fold_mean, self.groups),
            auc_per_fold=self.by_fold[:, 0].tolist(),
            sensitivity=self.outcomes.caught.estimate,
            specificity=self.outcomes.cleared.estimate,
        )


class AucDraws(NamedTuple):
    """The draws of an AUC, and the groups of the rarer class that they rest on."""

    pooled: np.ndarray
    fold_mean: np.ndarray
    groups: float


def macro(scores: Collection[LabelScores]) -> AucDraws:
    """Average the AUC over the labels that have one."""
    return AucDraws(
        metrics.mean_of_known(np.array([s.pooled for s in scores])),
        metrics.mean_of_known(np.array([s.fold_mean for s in scores])),
        float(np.median([s.groups for s in scores if s.groups >= 2] or [0])),
    )


def paired_gap(one: AucDraws, other: AucDraws) -> tuple[Estimate, Estimate, float]:
    """Estimate `one` minus `other`: pooled, as the mean per fold, and the p-value of the first."""
    pooled, groups = one.pooled - other.pooled, min(one.groups, other.groups)
    fold_mean = plain_estimate(one.fold_mean - other.fold_mean, groups, -1, 1)
    return plain_estimate(pooled, groups, -1, 1), fold_mean, p_value(pooled, groups)
