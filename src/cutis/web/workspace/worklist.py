"""Reading cases: the ordered list, one case in full, and a lesion's visits."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from cutis.web.schema import Message, Text
from cutis.web.workspace.arrivals import JobName
from cutis.web.workspace.records import history
from cutis.web.workspace.scores import Result
from cutis.web.workspace.store import Workspace

STATUSES = (
    "refer", "retake", "unreviewed", "declined", "failed", "missing", "waiting", "left_out",
    "routine", "biopsy", "decided", "verified", "reviewed",
)  # fmt: skip
"""In the list's order: what needs someone comes first."""
RANKS = {status: rank for rank, status in enumerate(STATUSES)}
FINISHED = {"biopsy", "decided", "verified", "reviewed"}
ORDERS = {
    "urgency": lambda case: (RANKS[case["status"]], -(case["urgency"] or 0), case["id"]),
    "unsure": lambda case: (
        case["status"] in FINISHED,
        case["margin"] is None,
        case["margin"] or 0,
        case["id"],
    ),
    "newest": lambda case: -case["id"],
}
SEARCHED = """casefold(name || ' ' || coalesce(
    json_extract(details, '$.patient') || ' ' || json_extract(details, '$.lesion'),
    json_extract(terms, '$.patient'),
    ''
))"""
PATIENTS_PHOTOS = "SELECT id FROM latest WHERE json_extract(details, '$.patient') = :patient"
RECORDS = ("details", "decision", "histology", "terms")
COLUMNS = ("id", "job", "name", "path", "added_at", "state", "status", "problem", "mpp")

Case = dict[str, Any]


class Selection(Message):
    job: JobName
    status: Literal[STATUSES] | None = None  # type: ignore[valid-type]
    search: Text = ""
    """Part of a file's name, a patient's id or a lesion's name."""
    patient: Text = ""
    """Only the photos of the patient with exactly this id."""
    order: Literal["urgency", "unsure", "newest"] = "urgency"
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=1, le=500)] = 50


class Listing(Message):
    counts: dict[str, int]
    """By status, among the cases that the search finds."""
    states: dict[str, int]
    """How far the job's files have come: missing, left_out, waiting, failed or scored."""
    order: list[int]
    """Every selected case."""
    cases: list[Case]
    """Those from `offset`."""


def listing(workspace: Workspace, selection: Selection) -> Listing:
    found = f"instr({SEARCHED}, :search)" if selection.search else "1"
    if selection.patient:
        found += " AND json_extract(details, '$.patient') = :patient"
    rows = workspace.rows(
        f"SELECT id, state, status, urgency, margin, {found} AS found "
        "FROM worklist WHERE job = :job",
        selection.model_dump() | {"search": selection.search.strip().casefold()},
    )
    states, rows = Counter(row["state"] for row in rows), [row for row in rows if row["found"]]
    chosen = [row for row in rows if selection.status in (None, row["status"])]
    order = [row["id"] for row in sorted(chosen, key=ORDERS[selection.order])]
    return Listing(
        counts=Counter(row["status"] for row in rows),
        states=states,
        order=order,
        cases=cases_of(workspace, order[selection.offset :][: selection.limit]),
    )


def in_order(workspace: Workspace, job: JobName) -> list[Case]:
    """All of a job's cases, most urgent first."""
    return cases_of(workspace, listing(workspace, Selection(job=job, limit=1)).order)


def cases_of(workspace: Workspace, ids: Sequence[int]) -> list[Case]:
    """Each case with its last score and its present records. An erased one is left out."""
    rows = workspace.rows(
        "SELECT worklist.*, answer, scores.at AS scored_at, "
        "(SELECT json_group_object(kind, last) FROM (SELECT kind, max(revision) AS last "
        " FROM records WHERE case_id = worklist.id GROUP BY kind)) AS revisions "
        "FROM worklist LEFT JOIN scores ON scores.id = score_id "
        "WHERE worklist.id IN (SELECT value FROM json_each(?))",
        [json.dumps(list(ids))],
    )
    by_id = {row["id"]: row for row in rows}
    return [_as_case(by_id[case]) for case in ids if case in by_id]


def one_case(workspace: Workspace, case: int) -> Case:
    with workspace.unchanging():
        return cases_of(workspace, [workspace.case(case)["id"]])[0]


def in_full(workspace: Workspace, case: int) -> Case:
    """The case, the history of its records, and every photo of its patient."""
    with workspace.unchanging():
        found = one_case(workspace, case)
        patient = (found["details"] or {}).get("patient")
        photos = photos_of(workspace, patient) if patient else []
        return found | {"history": history(workspace, case), "patient_photos": photos}


def photos_of(workspace: Workspace, patient: str) -> list[Case]:
    """A patient's photos, by date."""
    ids = [photo for (photo,) in workspace.rows(PATIENTS_PHOTOS, {"patient": patient})]
    return sorted(cases_of(workspace, ids), key=lambda photo: (photo["date"], photo["id"]))


def _as_case(row: sqlite3.Row) -> Case:
    case = {name: row[name] for name in (*COLUMNS, "scored_at")}
    case |= {name: json.loads(row[name] or "null") for name in (*RECORDS, "revisions")}
    return case | {
        "has_file": bool(row["digest"]),
        "in_place": bool(row["in_place"]),
        "date": (case["details"] or {}).get("date") or row["added_at"][:10],
        "result": row["answer"] and Result.model_validate_json(row["answer"]).model_dump(),
    }
