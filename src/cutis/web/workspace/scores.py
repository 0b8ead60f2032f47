"""What a model says of a case, and how that is stored."""

import sqlite3
from typing import Literal

import numpy as np
from scipy.special import logit

from cutis.web.schema import Message

ALMOST = 1e-9


class Result(Message):
    """The answer of `/api/screen` or of `/api/annotate`, with what else the page shows."""

    model: str
    probabilities: dict[str, float | None]
    thresholds: dict[str, float | None] = {}
    note: str = ""
    diagnoses: list[str] = []

    decision: Literal["refer", "routine", "retake"] | None = None
    reasons: list[str] = []
    urgency: float | None = None
    differential: dict[str, float] = {}
    referable: float | None = None
    """If the labels are one distribution: the sum of those that lead to referral, which decides."""
    photos: int = 1
    """How many of its visit's photos were scored together."""
    basis: str = ""
    """A digest of those photos' details. It tells when the score is out of date."""

    terms: list[str] = []
    mpp: float | None = None
    working_mpp: float | None = None
    """The scale at which the model read the image, if it has one of its own."""

    @property
    def verdict(self) -> str:
        return self.decision or ("unreviewed" if self.probabilities else "declined")

    @property
    def margin(self) -> float | None:
        """The log odds between the closest call and its threshold: the less, the less sure."""
        if not self.decision and len(self.differential) > 1:  # The likeliest diagnosis is called.
            second, first = np.clip(sorted(self.differential.values())[-2:], ALMOST, 1)
            return float(np.log(first / second))
        pairs = [
            (p if self.referable is None else self.referable, self.thresholds.get(label))
            for label, p in self.probabilities.items()
        ]
        known = [pair for pair in pairs if None not in pair]
        odds = logit(np.array(known, dtype=float).reshape(-1, 2).clip(ALMOST, 1 - ALMOST))
        gaps = np.abs(odds[:, 0] - odds[:, 1])
        return None if np.isnan(gaps).all() else float(np.nanmin(gaps))


def add_score(database: sqlite3.Connection, case: int, result: Result, at: str) -> None:
    database.execute(
        "INSERT INTO scores (case_id, at, model, verdict, urgency, margin, answer) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            *(case, at, result.model, result.verdict, result.urgency, result.margin),
            result.model_dump_json(exclude_defaults=True),
        ],
    )
