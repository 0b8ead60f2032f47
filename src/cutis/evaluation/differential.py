"""The figures of one distribution over diagnoses: how often its likeliest class is right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutis.evaluation.intervals import Bootstrap, Estimate, plain_estimate, share_estimate
from cutis.evaluation.metrics import likeliest_marks, mean_of_known, ratio

TOP = 3
NO_ANSWER = -1
LEAST_PROBABILITY = 1e-15
ROUNDING = 0.02
"""How far from 1 a file's rounded probabilities may sum."""


@dataclass(frozen=True)
class DifferentialResult:
    """The figures on the cases of one known class. A case with no answer counts as wrong."""

    classes: list[str]
    confusion: list[list[int]]
    """A row for each true class, and a column for each likeliest one."""
    unanswered: list[int]
    """For each true class, the cases with no probabilities, such as retakes."""
    coarse: int
    """The cases whose truth is a set of classes. They are in no figure here."""
    outside: int
    """Nor are these, whose diagnosis is none of the classes."""
    accuracy: Estimate
    top3_accuracy: Estimate
    balanced_accuracy: Estimate
    """The mean recall of the classes that have a case."""
    balanced_accuracy_equal_priors: Estimate
    """The same, once each probability is divided by its class's share in training."""
    macro_f1: Estimate
    log_loss: Estimate
    """Of the cases with an answer."""
    recall: list[Estimate]
    recall_equal_priors: list[Estimate]
    precision: list[Estimate]


@dataclass(frozen=True, eq=False)
class DifferentialScores:
    """Truth and probabilities, both (cases, classes), parallel to the bootstrap's groups."""

    classes: Sequence[str]
    y: np.ndarray
    p: np.ndarray
    bootstrap: Bootstrap
    shares: np.ndarray | None = None
    """Those that `p` is calibrated to, as (classes,) or (cases, classes), if they are known."""

    @cached_property
    def rows(self) -> np.ndarray:
        """The cases of one known class."""
        return np.flatnonzero((self.y == 1).sum(axis=1) == 1)

    @cached_property
    def truth(self) -> np.ndarray:
        return (self.y == 1).argmax(axis=1)

    @cached_property
    def called(self) -> np.ndarray:
        return _likeliest(self.p)

    @cached_property
    def called_at_equal_priors(self) -> np.ndarray | None:
        """Each case's likeliest class, if the classes that occur in the truth were as common."""
        if self.shares is None or np.isnan(self.shares).any():
            return None
        return _likeliest(self.p / self.shares * (self.y == 1).any(axis=0))

    @cached_property
    def groups(self) -> float:
        """The groups of a typical class, on which a mean over classes rests."""
        counts = [self.bootstrap.count_groups(rows) for rows in self._rows_by(self.truth)]
        return float(np.median([count for count in counts if count >= 2] or [0]))

    @cached_property
    def balanced(self) -> list[np.ndarray]:
        """The draws of balanced accuracy: as the probabilities are, and at equal priors."""
        calls = self.called, self.called_at_equal_priors
        return [self._draws(weighted_balanced_accuracy, called) for called in calls]

    def result(self) -> DifferentialResult:
        bootstrap, rows, truth, called = self.bootstrap, self.rows, self.truth, self.called
        counts = np.zeros((len(self.classes), len(self.classes) + 1), int)
        np.add.at(counts, (truth[rows], called[rows]), 1)
        outside = int((self.y == 0).all(axis=1).sum())
        own = self.p[np.arange(len(truth)), truth]
        # Ties count as errors, so that equal probabilities for all earn nothing.
        is_near = ((self.p >= own[:, None]).sum(axis=1) <= TOP) & (called != NO_ANSWER)
        return DifferentialResult(
            classes=list(self.classes),
            confusion=counts[:, :NO_ANSWER].tolist(),
            unanswered=counts[:, NO_ANSWER].tolist(),
            coarse=len(truth) - len(rows) - outside,
            outside=outside,
            accuracy=bootstrap.proportion(truth == called, rows),
            top3_accuracy=bootstrap.proportion(is_near, rows),
            balanced_accuracy=share_estimate(self.balanced[0], self.groups),
            balanced_accuracy_equal_priors=share_estimate(self.balanced[1], self.groups),
            macro_f1=share_estimate(self._draws(weighted_macro_f1, called), self.groups),
            log_loss=self._log_loss(own),
            recall=self._recalls(called),
            recall_equal_priors=self._recalls(self.called_at_equal_priors),
            precision=[bootstrap.proportion(truth == called, own) for own in self._rows_by(called)],
        )

    def _draws(self, metric: Callable[..., np.ndarray], called: np.ndarray | None) -> np.ndarray:
        if called is None or not self.groups:
            return self.bootstrap.nothing()
        return self.bootstrap.draws(metric, self.rows, self.truth, called)

    def _rows_by(self, numbers: np.ndarray) -> list[np.ndarray]:
        return [self.rows[numbers[self.rows] == k] for k in range(len(self.classes))]

    def _recalls(self, called: np.ndarray | None) -> list[Estimate]:
        if called is None:
            return [Estimate()] * len(self.classes)
        right = self.truth == called
        return [self.bootstrap.proportion(right, rows) for rows in self._rows_by(self.truth)]

    def _log_loss(self, own: np.ndarray) -> Estimate:
        rows = self.rows[self.called[self.rows] != NO_ANSWER]
        if not can_be_summed(self.p):
            return Estimate()
        draws = self.bootstrap.mean(-np.log(np.maximum(own, LEAST_PROBABILITY)), rows)
        return plain_estimate(draws, self.bootstrap.count_groups(rows), least=0)


def can_be_summed(scores: np.ndarray) -> bool:
    """Tell whether each row could be the probabilities of classes that exclude each other."""
    return not (scores < 0).any() and not (np.nansum(scores, axis=1) > 1 + ROUNDING).any()


def weighted_balanced_accuracy(
    truth: np.ndarray, called: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Average the recall over the classes in `truth`. Both it and `called` are class numbers."""
    hits, cases, _ = _class_totals(truth, called, weights)
    return mean_of_known(ratio(hits, cases).T)


def weighted_macro_f1(truth: np.ndarray, called: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average the F1 over the classes in `truth`."""
    hits, cases, calls = _class_totals(truth, called, weights)
    return mean_of_known(ratio(2 * hits, (cases + calls) * (cases > 0)).T)


def _class_totals(
    truth: np.ndarray, called: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (draws, classes) weight of the right calls, of the cases, and of all calls."""
    is_true, is_called = (numbers[:, None] == np.unique(truth) for numbers in (truth, called))
    return weights @ (is_true & is_called), weights @ is_true, weights @ is_called


def _likeliest(p: np.ndarray) -> np.ndarray:
    marks = likeliest_marks(p)
    return np.where(marks.any(axis=1), marks.argmax(axis=1), NO_ANSWER)
