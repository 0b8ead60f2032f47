"""What the checks of the data found, in counts: the report opens with this."""

import re
from collections import Counter

from cutis.data.dataset import Dataset
from cutis.evaluation.ledger import Ledger
from cutis.evaluation.results import Evaluation
from cutis.progress import counted


def checks(evaluation: Evaluation) -> list[str]:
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
    """The reason for a row that `--where` dropped quotes the filter, whose values may be ids."""
    match = re.match(r"not (.+?)!?=", reason)
    return f"filtered by {match[1]}" if match else reason
