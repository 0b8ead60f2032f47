"""What a threshold would mean in a clinic: cancers missed, referrals made, and net benefit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, nan
from typing import NamedTuple, Self

import numpy as np

from cutis.data.decisions import REFER, RETAKE
from cutis.evaluation.clinical.combined import part_of_total, total
from cutis.evaluation.intervals import Bootstrap, Drawn, Estimate
from cutis.evaluation.metrics import are_probabilities

USUAL_PREVALENCE = 0.05
AIMS = (0.8, 0.9, 0.95, 0.99)
"""The sensitivities for which other thresholds are tried."""
LESIONS = 1000
RISKS_TRIED = 40


class Answers(NamedTuple):
    """One thing to refer, with a value per test case. A retake's score is NaN."""

    truth: np.ndarray
    p: np.ndarray
    referred: np.ndarray | None
    """The actual decisions. None for scores that came without a threshold."""
    retaken: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, p: np.ndarray, decisions: np.ndarray | None) -> Self:
        if decisions is None:
            return cls(y, p, None, np.zeros(len(y), bool))
        retaken = decisions == RETAKE
        return cls(y, np.where(retaken, nan, p), decisions == REFER, retaken)

    def rows(self, value: int) -> np.ndarray:
        """Find the positives (1) or negatives (0) that got a score or a retake."""
        return np.flatnonzero((self.truth == value) & (~np.isnan(self.p) | self.retaken))


class Outcomes(NamedTuple):
    """The shares of the positives and of the negatives that are referred, and that are routine."""

    caught: Drawn
    missed: Drawn
    alarms: Drawn
    cleared: Drawn

    @classmethod
    def of_each(
        cls, rules: Sequence[np.ndarray], answers: Answers, bootstrap: Bootstrap
    ) -> list[Self]:
        """Count the outcomes of several rules. Each rule marks the cases that it refers."""
        marks = [mark for referred in rules for mark in (referred, 1 - referred - answers.retaken)]
        ill, well = (bootstrap.proportions(marks, answers.rows(value)) for value in (1, 0))
        return [cls(*ill[k : k + 2], *well[k : k + 2]) for k in range(0, len(marks), 2)]

    def predictive_values(self, prevalence: float) -> tuple[Estimate, Estimate]:
        """Give the positive and the negative predictive value, by Bayes' rule."""
        return (
            part_of_total(self.caught.times(prevalence), self.alarms.times(1 - prevalence)),
            part_of_total(self.cleared.times(1 - prevalence), self.missed.times(prevalence)),
        )


@dataclass(frozen=True)
class OperatingPoint:
    """One rule for referral. The last three fields count lesions in 1,000."""

    aim: float
    """The sensitivity for which the threshold was picked. NaN for the actual decisions."""
    threshold: float
    sensitivity: Estimate
    specificity: Estimate
    missed: Estimate
    """Positives that are left as routine."""
    referrals: Estimate
    retakes: float


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit per lesion, at each risk from which a referral is thought worth making."""

    risks: list[float]
    by_probability: list[float]
    """Of referring from that probability. NaN where the scores are no probabilities."""
    as_decided: list[float]
    refer_all: list[float]


@dataclass(frozen=True)
class TradeOff:
    """Cancers missed against referrals, where `label` has this prevalence."""

    label: str
    prevalence: float
    points: list[OperatingPoint]
    decision_curve: DecisionCurve


def trade_offs(
    label: str, answers: Answers, bootstrap: Bootstrap, prevalences: Sequence[float]
) -> list[TradeOff]:
    """Weigh the actual decisions and other thresholds. Each class needs two scored groups."""
    scored = [rows[~np.isnan(answers.p[rows])] for rows in map(answers.rows, (1, 0))]
    if min(map(bootstrap.count_groups, scored)) < 2:
        return []
    descending = np.sort(answers.p[scored[0]])[::-1]
    # With few positives several aims share a threshold. The highest names it.
    aims = {float(descending[ceil(round(aim * len(descending), 6)) - 1]): aim for aim in AIMS}
    rules = {(aim, threshold): answers.p >= threshold for threshold, aim in aims.items()}
    if answers.referred is not None:
        rules = {(nan, nan): answers.referred} | rules
    outcomes = Outcomes.of_each(list(rules.values()), answers, bootstrap)
    return [
        TradeOff(
            label,
            prevalence,
            [_point(*r, own, answers, prevalence) for r, own in zip(rules, outcomes, strict=True)],
            decision_curve(answers, prevalence),
        )
        for prevalence in prevalences
    ]


def _point(
    aim: float, threshold: float, outcomes: Outcomes, answers: Answers, prevalence: float
) -> OperatingPoint:
    ill, well = LESIONS * prevalence, LESIONS * (1 - prevalence)
    referrals = total(outcomes.caught.times(ill), outcomes.alarms.times(well))
    retaken = [answers.retaken[answers.rows(value)].mean() for value in (1, 0)]
    return OperatingPoint(
        aim,
        threshold,
        sensitivity=outcomes.caught.estimate,
        specificity=outcomes.cleared.estimate,
        missed=outcomes.missed.times(ill).estimate,
        referrals=replace(referrals, low=max(referrals.low, 0), high=min(referrals.high, LESIONS)),
        retakes=float(ill * retaken[0] + well * retaken[1]),
    )


def missed_against_referrals(answers: Answers, prevalence: float) -> tuple[np.ndarray, np.ndarray]:
    """Give the referrals and the cancers missed per 1,000, from referring none to all."""
    scores = answers.p[answers.rows(1)]
    thresholds = np.r_[np.inf, np.unique(scores[~np.isnan(scores)])[::-1], -np.inf]
    caught, alarms = _shares_from(thresholds, answers)
    referrals = prevalence * caught + (1 - prevalence) * alarms
    return LESIONS * referrals, LESIONS * prevalence * (caught[-1] - caught)


def decision_curve(answers: Answers, prevalence: float) -> DecisionCurve:
    """Compute Vickers and Elkin's net benefit: true referrals - false ones * risk / (1 - risk).

    The probabilities' odds are first moved from the test set's prevalence to the stated one.
    """
    highest = min(1 - (1 - prevalence) ** 6, 0.95)  # About six times a low prevalence.
    risks = np.linspace(0, highest, RISKS_TRIED + 1)[1:]
    odds, positives, negatives = risks / (1 - risks), answers.rows(1), answers.rows(0)

    def net_benefit(caught: np.ndarray | float, alarms: np.ndarray | float) -> list[float]:
        return (prevalence * caught - (1 - prevalence) * alarms * odds).tolist()

    by_probability = as_decided = net_benefit(nan, nan)
    if are_probabilities(answers.p):
        unmoved = odds * (len(positives) / len(negatives)) / (prevalence / (1 - prevalence))
        by_probability = net_benefit(*_shares_from(unmoved / (1 + unmoved), answers))
    if answers.referred is not None:
        as_decided = net_benefit(*(answers.referred[r].mean() for r in (positives, negatives)))
    return DecisionCurve(risks.tolist(), by_probability, as_decided, net_benefit(1, 1))


def _shares_from(thresholds: np.ndarray, answers: Answers) -> list[np.ndarray]:
    """Give the share of the positives, and of the negatives, that reaches each threshold."""
    shares = []
    for rows in map(answers.rows, (1, 0)):
        scores = np.sort(answers.p[rows][~np.isnan(answers.p[rows])])
        shares.append((len(scores) - scores.searchsorted(thresholds)) / len(rows))
    return shares
