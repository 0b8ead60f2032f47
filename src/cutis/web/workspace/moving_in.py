"""Taking in the cases that cutis 0.2.0 stored in a browser."""

import base64
import sqlite3
from typing import Annotated, Literal

from pydantic import Field

from cutis.jobs import JOBS
from cutis.web.schema import Message, Term, Text
from cutis.web.workspace.arrivals import Expected, FilePath, JobName, new_case
from cutis.web.workspace.records import Edit, Short, Terms, add_revision
from cutis.web.workspace.scores import Result, add_score
from cutis.web.workspace.store import THUMBNAIL, Workspace, timestamp

REVIEWER = "Unknown (moved in from a browser)"
NO_FILE = "the browser did not have its file"
JPEG_URI = "data:image/jpeg;base64,"
JpegUri = Annotated[str, Field(pattern=rf"^{JPEG_URI}([A-Za-z0-9+/]{{2}}[A-Za-z0-9+/=]{{2}})*$")]


class BrowserAnswer(Result):
    thumbnail: JpegUri | None = None


class BrowserCase(Message):
    """A record of the browser's `cases` store, and the size of its file."""

    id: Text
    job: JobName
    path: FilePath
    added: Annotated[float, Field(ge=0, lt=1e14)]
    """Milliseconds since 1970."""
    size: Annotated[int, Field(ge=0, lt=2**53)] | None = None
    model: Text = ""
    mpp: float | Literal[""] | None = None
    answer: BrowserAnswer | None = None
    failure: Text | None = None
    terms: list[Term] | None = None
    """Null unless someone changed the suggested ones."""
    patient: Short = ""
    reviewed: bool = False


def move_in(workspace: Workspace, old: BrowserCase) -> Expected:
    """Store all but the file. A move that was interrupted can be made again."""
    with workspace.changing() as database:
        query = "SELECT id, digest FROM cases WHERE browser_id = ?"
        case, digest = database.execute(query, [old.id]).fetchone() or (None, None)
        case = case or _add(workspace, database, old)
    return Expected(case=case, send=old.size is not None and not digest)


def _add(workspace: Workspace, database: sqlite3.Connection, old: BrowserCase) -> int:
    at = timestamp(old.added / 1000)
    case = new_case(
        database,
        old.job,
        old.path,
        browser_id=old.id,
        added_at=at,
        size=old.size,
        state="left_out" if old.size is None else "missing",
        problem=(old.failure or NO_FILE) if old.size is None else "",
        wanted_model=old.model,
        mpp=old.mpp or None,
    )
    if old.answer:
        result = Result(**old.answer.model_dump(exclude={"thumbnail"}))
        add_score(database, case, result, at)
    if old.answer and old.answer.thumbnail and old.size is None:
        picture = base64.b64decode(old.answer.thumbnail.removeprefix(JPEG_URI))
        workspace.keep_file(case, THUMBNAIL, picture)
    if JOBS[old.job].reads_tissue and (terms := _review(old)):
        add_revision(database, Edit(case=case, revision=0, content=terms), REVIEWER, at)
    return case


def _review(old: BrowserCase) -> Terms | None:
    """Rebuild a review from the changes to the suggested terms, which is all the browser kept."""
    if old.terms is None and not (old.reviewed or old.patient):
        return None
    suggested, offered = (old.answer.terms, old.answer.probabilities) if old.answer else ([], {})
    present = suggested if old.terms is None else old.terms
    known = list(dict.fromkeys([*offered, *present]))
    confirmed = old.reviewed and bool(known)
    return Terms(
        kind="terms", present=present, offered=known, confirmed=confirmed, patient=old.patient
    )
