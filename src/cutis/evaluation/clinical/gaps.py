"""How much better or worse a subgroup is served than the largest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

import numpy as np

from cutis.evaluation.clinical.combined import difference
from cutis.evaluation.intervals import Drawn, Estimate, auc_estimate, share_estimate
from cutis.evaluation.metrics import mean_of_known


class Rates(NamedTuple):
    """The pooled AUC, sensitivity and specificity of one label, or their means over labels."""

    auc: Drawn
    sensitivity: Drawn
    specificity: Drawn


@dataclass(frozen=True)
class Gap:
    """A subgroup's figures minus those of its reference."""

    auc: Estimate
    sensitivity: Estimate
    specificity: Estimate


def gap(own: Rates, reference: Rates) -> Gap:
    """Compare a subgroup with its reference on one label."""
    return Gap(*map(difference, own, reference))


def mean_gap(own: Mapping[str, Rates], reference: Mapping[str, Rates]) -> Gap:
    """Compare on the mean over labels. Only those count that have an AUC on both sides."""
    shared = [k for k in own if not isnan(own[k].auc.value + reference[k].auc.value)]
    if not shared:
        return Gap(Estimate(), Estimate(), Estimate())
    return gap(*(mean_rates([side[k] for k in shared]) for side in (own, reference)))


def mean_rates(labels: Sequence[Rates]) -> Rates:
    """Average each figure over the labels that have an AUC."""
    known = [rates for rates in labels if not isnan(rates.auc.value)]
    if not known:
        return Rates(*[labels[0].auc] * 3)
    means = []
    estimators = (auc_estimate, share_estimate, share_estimate)
    for figures, estimate in zip(zip(*known, strict=True), estimators, strict=True):
        draws = mean_of_known(np.array([figure.draws for figure in figures]))
        groups = float(np.median([figure.groups for figure in figures]))
        means.append(Drawn(estimate(draws, groups), draws, groups))
    return Rates(*means)
