"""Paired comparisons: between methods, and between a lesion's whole record and its parts."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from cutis.data.decisions import REFER
from cutis.evaluation.intervals import auc_estimate, plain_estimate
from cutis.evaluation.label_scores import LabelScores, paired_gap
from cutis.evaluation.results import Contribution, Difference, DifferentialDifference
from cutis.evaluation.scorer import MACRO, Scorer


def differences(scorers: Sequence[Scorer]) -> list[Difference]:
    """Compare every two methods of a trial, on each label or on their average as the job has it."""
    found = []
    for names, scorer, other in _rivals(scorers):
        both = None  # Where they retake other photos, those that both have scored.
        if (scorer.retaken != other.retaken).any():
            both = np.flatnonzero(~scorer.retaken & ~other.retaken)
        for label in [MACRO] if scorer.dataset.job.averages_labels else scorer.dataset.labels:
            paired = paired_gap(scorer.auc_draws(label, both), other.auc_draws(label, both))
            found.append(Difference(*names, label, *paired))
    return found


def differential_differences(scorers: Sequence[Scorer]) -> list[DifferentialDifference]:
    """Compare every two methods of a trial on balanced accuracy, if labels are a distribution."""
    found = []
    for names, scorer, other in _rivals(scorers):
        if (mine := scorer.differential) and (theirs := other.differential):
            pairs = zip(mine.balanced, theirs.balanced, strict=True)
            gaps = (plain_estimate(a - b, mine.groups, -1, 1) for a, b in pairs)
            found.append(DifferentialDifference(*names, *gaps))
    return found


def _rivals(scorers: Sequence[Scorer]) -> Iterator[tuple[tuple[str, str, str], Scorer, Scorer]]:
    """Pair the scorers of each trial, the later first, after the names of the trial and both."""
    for other, scorer in combinations(scorers, 2):
        mine, theirs = scorer.predictions, other.predictions
        if mine.trial == theirs.trial:
            yield (mine.trial, mine.method, theirs.method), scorer, other


def contributions(scorer: Scorer) -> list[Contribution]:
    """Score each part of a lesion's record alone, and compare the whole with it where both can."""
    own, found = scorer.predictions, []
    for k, label in enumerate(scorer.labels):
        for name, part in own.parts.items():
            p = part.probabilities[:, k]
            rows = np.flatnonzero(~np.isnan(p + own.probabilities[:, k]))
            frame = scorer.frames[label].assign(p=p, called=part.decisions == REFER, retake=False)
            alone, whole = (
                LabelScores(one, rows, scorer.bootstrap) for one in (frame, scorer.frames[label])
            )
            found.append(
                Contribution(
                    method=own.method,
                    trial=own.trial,
                    label=label,
                    part=name,
                    positives=len(alone.positives),
                    negatives=len(alone.negatives),
                    auc=auc_estimate(alone.pooled, alone.groups),
                    gain=plain_estimate(whole.pooled - alone.pooled, alone.groups, -1, 1),
                    threshold=float(part.thresholds[rows, k].mean()) if len(rows) else np.nan,
                    sensitivity=scorer.bootstrap.proportion(alone.called, alone.positives),
                    specificity=scorer.bootstrap.proportion(alone.cleared, alone.negatives),
                )
            )
    return found
