"""What people say of a case. Each edit is a new revision, with who made it and when."""

import datetime
import json
import sqlite3
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints, model_validator

from cutis.data.labels.taxonomy import TAXONOMY
from cutis.data.labels.terms import MOST_TERMS
from cutis.errors import CutisError, check_choice
from cutis.jobs import ANNOTATION, SCREENING
from cutis.web.schema import Message, Term
from cutis.web.workspace.store import Workspace, timestamp

CaseId = Annotated[int, Field(ge=1, lt=2**53)]
Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4096)]
TermList = Annotated[list[Term], Field(max_length=MOST_TERMS)]
FIRST_DAY, LAST_DAY = datetime.date(1900, 1, 1), datetime.date(2199, 12, 31)
HISTOLOGIES = [name for name in TAXONOMY if not TAXONOMY[name].coarse] + ["indeterminate"]
KINDS = {
    SCREENING.name: ("details", "decision", "histology"),
    ANNOTATION.name: ("terms",),
}


def _known_histology(diagnosis: str) -> str:
    if diagnosis:
        check_choice("diagnosis", diagnosis, HISTOLOGIES)
    return diagnosis


class Content(Message):
    model_config = ConfigDict(extra="forbid")


class Details(Content):
    """Whose lesion a photo shows. Photos of one lesion on one date are a visit."""

    kind: Literal["details"]
    patient: Short = ""
    lesion: Short = ""
    """Its name among that patient's lesions."""
    date: Annotated[datetime.date, Field(ge=FIRST_DAY, le=LAST_DAY)] | None = None
    """Of the visit. By default, the day on which the photo was added."""
    age: Annotated[int, Field(ge=0, le=120)] | None = None
    sex: Literal["", "female", "male", "other"] = ""
    site: Short = ""
    modality: Literal["", "dermoscopic", "clinical"] = ""

    @model_validator(mode="after")
    def _lesion_has_a_patient(self) -> "Details":
        if self.lesion and not self.patient:
            raise CutisError("a lesion needs its patient's id, or it could be mixed with another's")
        return self


class Decision(Content):
    """What the clinician chose. A blank action takes it back."""

    kind: Literal["decision"]
    action: Literal["", "biopsy", "refer", "monitor", "discharge", "retake"] = ""
    note: Note = ""


class Histology(Content):
    """What the biopsy showed. A blank diagnosis takes it back."""

    kind: Literal["histology"]
    diagnosis: Annotated[str, AfterValidator(_known_histology)] = ""
    note: Note = ""


class Terms(Content):
    """The terms that a pathologist sees in a biopsy image."""

    kind: Literal["terms"]
    present: TermList
    offered: TermList
    """Those that were chosen among. Any other is unknown for this image."""
    confirmed: bool
    """Only confirmed terms are exported."""
    patient: Short = ""
    is_diagnosis: bool = False
    """Whether the choices were diagnoses, of which at most one is present."""

    @model_validator(mode="after")
    def _has_one_diagnosis(self) -> "Terms":
        if self.is_diagnosis and len(self.present) > 1:
            raise CutisError("an image has one diagnosis")
        return self


class Edit(Message):
    case: CaseId
    revision: Annotated[int, Field(ge=0, lt=2**53)]
    """The last one of this kind that the editor saw; 0 if there was none."""
    content: Annotated[Details | Decision | Histology | Terms, Field(discriminator="kind")]


class Edits(Message):
    who: Annotated[Short, Field(min_length=1)]
    edits: Annotated[list[Edit], Field(min_length=1, max_length=1000)]


class Conflict(CutisError):
    """Someone else edited the record after this editor last saw it."""


def save(workspace: Workspace, who: str, edits: Sequence[Edit]) -> None:
    """Save all the edits or none. Sending them twice, as after a lost answer, saves them once."""
    with workspace.changing() as database:
        for edit in edits:
            case, kind = workspace.case(edit.case), edit.content.kind
            check_choice(f"record for {case['job']}", kind, KINDS[case["job"]])
            later = database.execute(
                "SELECT * FROM records WHERE case_id = ? AND kind = ? ORDER BY revision",
                [edit.case, kind],
            ).fetchall()
            if edit.revision > len(later):
                raise Conflict(f"{case['name']} has no revision {edit.revision} of its {kind}.")
            later = later[edit.revision :]
            if not later:
                add_revision(database, edit, who, timestamp())
            elif (later[0]["who"], later[0]["content"]) != (who, _stored(edit)):
                raise Conflict(
                    f"{later[-1]['who']} changed the {kind} of {case['name']} while you were "
                    "editing. Nothing of yours was saved."
                )


def add_revision(database: sqlite3.Connection, edit: Edit, who: str, at: str) -> None:
    values = [edit.case, edit.content.kind, edit.revision + 1, who, at, _stored(edit)]
    database.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", values)


def history(workspace: Workspace, case: int) -> list[dict[str, Any]]:
    """Every revision of the case's records, oldest first within each kind."""
    query = "SELECT kind, revision, who, at, content FROM records WHERE case_id = ? ORDER BY 1, 2"
    rows = workspace.rows(query, [case])
    return [dict(row) | {"content": json.loads(row["content"])} for row in rows]


def _stored(edit: Edit) -> str:
    return edit.content.model_dump_json(exclude={"kind"})
