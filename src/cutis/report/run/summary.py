"""The report's opening, in plain language: the results, and what the checks of the data found."""

import re
from collections import Counter
from math import isnan

from cutis.data.dataset import Dataset
from cutis.evaluation.evaluation import SAVED, SUBMITTED, Evaluation
from cutis.evaluation.results import Result
from cutis.evaluation.seals import Ledger
from cutis.progress import counted

SMALL_STUDY = 1000
"""Fornaciali et al. distrust results on fewer images."""
NEARLY_ALL = 0.75
"""From this share of the harmless lesions referred, a threshold saves a clinic little."""


def cautions(evaluation: Evaluation) -> list[str]:
    """List the reasons to read these results with care."""
    dataset, result = evaluation.dataset, max(evaluation.results, key=lambda r: r.images)
    said = []
    if evaluation.origin == SUBMITTED:
        said.append("The predictions were made elsewhere. What they were trained on is unchecked.")
    if evaluation.origin == SAVED:
        said.append(
            "A model knows its training images, but holds no ids. Other photos of its training "
            "patients are left out only where this data also has one that it was trained on."
        )
    if result.images < SMALL_STUDY:
        said.append(
            f"These results rest on {counted(result.images, dataset.unit)}. Those on fewer than "
            f"{SMALL_STUDY:,} are fragile: read the intervals, not the single figures."
        )
    if len({s.value for s in result.subgroups if s.column == "source"}) > 1:
        said.append(
            "Several sources are pooled, and recognising the camera can earn pooled AUC. "
            "Trust the results per source."
        )
    if dataset.labels == ["melanoma"]:
        said.append("Only melanoma was looked for. Other skin cancers count as negative.")
    if lacking := [name for name, scores in result.labels.items() if isnan(scores.auc.value)]:
        said.append(f"Too few positives or negatives for an AUC: {', '.join(lacking)}.")
    return _referring_nearly_all(evaluation.for_referral) + said


def _referring_nearly_all(evaluation: Evaluation) -> list[str]:
    """Warn, in one sentence, of the decisions that spare few harmless lesions a referral."""
    shares = {
        " on ".join(filter(None, [f"“{result.method}”", result.trial])): tally.refer / total
        for result in evaluation.main_results
        if (tally := result.referral and result.referral.negatives)
        and (total := tally.refer + tally.routine + tally.retake)
    }
    if not (high := {name: share for name, share in shares.items() if share >= NEARLY_ALL}):
        return []
    each = (f"{share:.0%}" + f" by {name}" * (len(shares) > 1) for name, share in high.items())
    return [
        f"The threshold refers nearly everyone: of the negatives, {', '.join(each)}. "
        "See “Choosing an operating point”."
    ]


def opening(evaluation: Evaluation, result: Result) -> str:
    """Say what was tested, and on how many cases."""
    where = f"{result.trial}. " if result.trial else ""
    images = counted(result.images, evaluation.dataset.unit)
    if evaluation.origin == SUBMITTED:
        return f"“{result.method}” was scored on {images}."
    what = "saved model" if evaluation.origin == SAVED else "method"
    return (
        f"{where}The {what} “{result.method}” was tested on {images} that it had not learnt from."
    )


def checks(evaluation: Evaluation) -> list[str]:
    """Say what the audit found, what was left out, and what any seal's ledger holds."""
    said = list(evaluation.audit)
    if evaluation.dataset.left_out:
        said.append(f"Left out: {'; '.join(left_out(evaluation.dataset))}.")
    return said + [_on_ledger(ledger) for ledger in evaluation.ledgers]


def _on_ledger(ledger: Ledger) -> str:
    entry = ledger.entries[-1]
    text = (
        f"The test set {ledger.name} was sealed on {ledger.sealed_on}. This is evaluation number "
        f"{len(ledger.entries)} against it"
    )
    if entry.images < ledger.images:
        return f"{text}, and scores only {entry.images:,} of its {ledger.images:,} images."
    return text + (
        "." if entry.labels_unchanged is not False else ". Its labels have changed since."
    )


def left_out(dataset: Dataset) -> list[str]:
    reasons = Counter(shareable_reason(row.reason) for row in dataset.left_out)
    return [f"{counted(count, 'row')} ({reason})" for reason, count in reasons.items()]


def shareable_reason(reason: str) -> str:
    """Hide the values of a `--where` filter in the reason for a row, as they may be ids."""
    match = re.match(r"not (.+?)!?=", reason)
    return f"filtered by {match[1]}" if match else reason
