"""On scores that are written straight into the workspace, so that the answers are known."""

from contextlib import closing
from itertools import count

import numpy as np
import pytest
from scipy.stats import binomtest

from cutis.web.workspace.arrivals import new_case
from cutis.web.workspace.monitoring import monitoring
from cutis.web.workspace.records import Edit, add_revision
from cutis.web.workspace.scores import Result, add_score
from cutis.web.workspace.store import Workspace


@pytest.fixture
def workspace(tmp_path):
    with closing(Workspace(tmp_path)) as workspace:
        workspace.rows("PRAGMA synchronous = OFF")
        yield workspace


@pytest.fixture
def add(workspace):
    numbers = count()

    def add(decision, diagnosis="", urgency=0.5, again=None, model="a", **details):
        with workspace.changing() as database:
            case = new_case(database, "screening", f"{next(numbers)}.jpg", state="scored")
            for name, said in [(model, decision), *([("later", again)] if again else [])]:
                score = None if said == "retake" else urgency
                result = Result(model=name, probabilities={}, decision=said, urgency=score)
                add_score(database, case, result, "2026-01-01")
            for kind, content in (("details", details), ("histology", {"diagnosis": diagnosis})):
                edit = Edit(case=case, revision=0, content={"kind": kind, **content})
                add_revision(database, edit, "Ana", "2026-01-01")

    return add


def counts(share):
    return share.count, share.of


def test_accuracy_counts_visits_with_their_first_scores(workspace, add):
    for _ in range(7):
        add("refer", "melanoma")
    add("routine", "melanoma", again="refer")
    visit = {"patient": "p", "lesion": "back", "date": "2026-03-02"}
    add("routine", "melanoma", **visit)
    add("refer", **visit)
    add("routine", **visit | {"date": "2025-01-01"})
    add("refer", "basal cell carcinoma")
    add("retake", "melanoma")
    add("refer", "actinic keratosis")  # No cancer, but right to refer.
    for decision in ("refer", "refer", "routine"):
        add(decision, "nevus")
    for diagnosis in ("nevus", "melanoma"):
        add("refer", diagnosis, patient="q", lesion="arm")

    report = monitoring(workspace, "", "week")
    accuracy = report.accuracy
    assert report.models == ["a"]
    assert report.drift.higher is None
    assert counts(accuracy.melanomas_referred) == (8, 9)
    assert counts(accuracy.cancers_referred) == (9, 10)
    assert counts(accuracy.benign_routine) == (1, 3)
    assert counts(accuracy.routine_verified) == (2, 3)
    assert (accuracy.cancers_retaken, accuracy.disputed) == (1, 1)
    share = accuracy.melanomas_referred
    assert (share.low, share.high) == pytest.approx(binomtest(8, 9).proportion_ci(method="wilson"))


def test_rates_go_by_the_date_of_the_visit_and_by_model(workspace, add):
    assert not monitoring(workspace, "", "week").periods
    for date, decisions in {
        "2026-03-01": ["refer", "routine"],  # A Sunday.
        "2026-03-02": ["refer", "refer", "routine", "retake"],
        "2026-04-01": ["retake"],
    }.items():
        for decision in decisions:
            add(decision, date=date)
    add("refer", model="b")

    def rates(period):
        periods = monitoring(workspace, "a", period).periods
        return [(one.start, counts(one.referral), counts(one.retake)) for one in periods]

    assert rates("week") == [
        ("2026-02-23", (1, 2), (0, 2)),
        ("2026-03-02", (2, 3), (1, 4)),
        ("2026-03-30", (0, 0), (1, 1)),
    ]
    assert rates("month")[0] == ("2026-03-01", (3, 5), (1, 6))
    add("retake", model="c")
    assert monitoring(workspace, "", "day").model == "c"


def test_drift_is_a_shift_among_patients_and_not_one_patients_many_photos(workspace, add):
    rng = np.random.default_rng(0)

    def month(date, shift):
        for urgency in rng.uniform(0, 0.6, 40) + shift:
            add("refer", urgency=urgency, date=date)
        return monitoring(workspace, "", "month").drift

    assert month("2026-01-05", 0).higher is None
    for _ in range(60):
        add("refer", urgency=0.99, date="2026-02-05", patient="many moles")
    steady = month("2026-02-05", 0)
    assert (steady.recent, steady.has_drifted) == (41, False)
    drifted = month("2026-03-05", 0.25)
    assert drifted.has_drifted
    assert drifted.higher > 0.7
    add("refer", date="2026-04-01")  # A month that has only begun does not hide it.
    drifted = monitoring(workspace, "", "month").drift
    assert (drifted.since, drifted.recent, drifted.has_drifted) == ("2026-03-01", 41, True)
