"""How screening is going: rates over time, drift in the scores, and accuracy so far.

Each photo counts for the first model that scored it, as a later one may have learnt its outcome.
"""

import json
from dataclasses import asdict
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.labels.taxonomy import TAXONOMY
from cutis.evaluation.intervals import Bootstrap
from cutis.web.schema import Message
from cutis.web.workspace.store import Workspace
from cutis.web.workspace.visits import detail, has_histology, histology_of, visits_among
from cutis.web.workspace.worklist import Case

Period = Literal["day", "week", "month"]
FREQUENCIES = {"day": "D", "week": "W", "month": "M"}
MOST_PERIODS = 36
FEWEST_FOR_DRIFT = 20
DRIFT_P = 0.01
FIRST_SCORES = """
    SELECT latest.id, added_at, details, histology, own.model, own.verdict, own.urgency
    FROM latest JOIN scores AS own ON own.id = (
        SELECT max(id) FROM scores WHERE case_id = latest.id
        AND model = (SELECT model FROM scores WHERE case_id = latest.id ORDER BY id LIMIT 1)
    )
    WHERE job = 'screening' ORDER BY latest.id
"""


class Share(Message):
    count: int
    of: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    """`low` to `high` is a 95% interval that allows for several photos of one patient."""


class Stretch(Message):
    start: str
    referral: Share
    """Among the photos that could be scored."""
    retake: Share
    quartiles: list[float]
    """Of the urgency; empty if no photo was scored."""


class Drift(Message):
    """The latest periods' scores against all earlier ones, with one mean score per patient."""

    since: str = ""
    recent: int
    earlier: int
    higher: float | None = None
    """The chance that a recent patient scores above an earlier one: 0.5 without drift."""
    p_value: float | None = None
    has_drifted: bool = False


class Accuracy(Message):
    """Decisions against histology, by visit. A visit is referred if any of its photos was."""

    melanomas_referred: Share
    cancers_referred: Share
    benign_routine: Share
    cancers_retaken: int
    """Cancers with no photo good enough to score. They are in neither share."""
    disputed: int
    """Visits whose photos have different histologies, and which are left out."""
    referred_verified: Share
    routine_verified: Share


class Monitoring(Message):
    models: list[str]
    model: str = ""
    periods: list[Stretch] = []
    drift: Drift | None = None
    accuracy: Accuracy | None = None


def monitoring(workspace: Workspace, model: str, period: Period) -> Monitoring:
    """Compute the figures of one model's scores: by default, of the one that was used last."""
    rows = workspace.rows(FIRST_SCORES)
    models = list(dict.fromkeys(row["model"] for row in reversed(rows)))
    if not models:
        return Monitoring(models=[])
    model = model if model in models else models[0]
    photos = [_as_photo(dict(row)) for row in rows if row["model"] == model]
    frame = pd.DataFrame(photos, columns=["date", "group", "verdict", "urgency"])
    frame = frame.astype({"urgency": float})
    frame["start"] = pd.PeriodIndex(frame["date"], freq=FREQUENCIES[period]).asfreq("D", "start")
    periods = list(frame.groupby("start"))[-MOST_PERIODS:]
    return Monitoring(
        models=models,
        model=model,
        periods=[_stretch(str(start), own) for start, own in periods],
        drift=_drift(frame),
        accuracy=_accuracy(visits_among(photos)),
    )


def _as_photo(row: Case) -> Case:
    row |= {name: json.loads(row[name] or "{}") for name in ("details", "histology")}
    patient = detail(row, "patient")
    return row | {
        "date": detail(row, "date") or row["added_at"][:10],
        "group": f"patient {patient}" if patient else f"photo {row['id']}",
    }


def _share(hits: pd.Series, groups: pd.Series) -> Share:
    if hits.empty:
        return Share(count=0, of=0)
    estimate = Bootstrap(groups.to_numpy(), 0).proportion(hits.to_numpy(), np.arange(len(hits)))
    known = {name: value for name, value in asdict(estimate).items() if not np.isnan(value)}
    return Share(count=hits.sum(), of=len(hits), **known | {"value": hits.mean()})


def _stretch(start: str, photos: pd.DataFrame) -> Stretch:
    scored = photos[photos["verdict"] != RETAKE]
    return Stretch(
        start=start,
        referral=_share(scored["verdict"] == REFER, scored["group"]),
        retake=_share(photos["verdict"] == RETAKE, photos["group"]),
        quartiles=scored["urgency"].quantile([0.25, 0.5, 0.75]).dropna().tolist(),
    )


def _drift(photos: pd.DataFrame) -> Drift:
    """Test the latest periods that hold enough patients against all earlier patients."""
    scored = photos.dropna(subset="urgency")
    since = scored.groupby("group")["start"].max().sort_values().tail(FEWEST_FOR_DRIFT).min()
    is_recent = scored["start"] >= since
    recent, earlier = (
        scored[rows].groupby("group")["urgency"].mean() for rows in (is_recent, ~is_recent)
    )
    earlier = earlier.drop(recent.index, errors="ignore")
    if min(len(recent), len(earlier)) < FEWEST_FOR_DRIFT:
        return Drift(recent=len(recent), earlier=len(earlier))
    test = mannwhitneyu(recent, earlier)
    return Drift(
        since=str(since),
        recent=len(recent),
        earlier=len(earlier),
        higher=test.statistic / (len(recent) * len(earlier)),
        p_value=test.pvalue,
        has_drifted=bool(test.pvalue < DRIFT_P),
    )


def _accuracy(visits: list[list[Case]]) -> Accuracy:
    frame = pd.DataFrame(
        [(v[0]["group"], _verdict(v), histology_of(v), has_histology(v)) for v in visits],
        columns=["group", "verdict", "diagnosis", "verified"],
    )

    def having(trait: str, answer: bool) -> pd.DataFrame:
        names = [name for name, known in TAXONOMY.items() if getattr(known, trait) is answer]
        return frame[frame["diagnosis"].isin(names)]

    def called(verdict: str, lesions: pd.DataFrame) -> Share:
        scored = lesions[lesions["verdict"] != RETAKE]
        return _share(scored["verdict"] == verdict, scored["group"])

    def verified(verdict: str) -> Share:
        own = frame[frame["verdict"] == verdict]
        return Share(count=own["verified"].sum(), of=len(own))

    return Accuracy(
        melanomas_referred=called(REFER, having("melanoma", True)),
        cancers_referred=called(REFER, having("malignant", True)),
        benign_routine=called(ROUTINE, having("referable", False)),
        cancers_retaken=(having("malignant", True)["verdict"] == RETAKE).sum(),
        disputed=(frame["verified"] & (frame["diagnosis"] == "")).sum(),
        referred_verified=verified(REFER),
        routine_verified=verified(ROUTINE),
    )


def _verdict(visit: list[Case]) -> str:
    """Give a visit's decision. A usable photo supersedes a retake."""
    verdicts = {photo["verdict"] for photo in visit}
    return next(verdict for verdict in (REFER, ROUTINE, RETAKE) if verdict in verdicts)
