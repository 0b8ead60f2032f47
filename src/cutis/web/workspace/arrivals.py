"""How cases enter: a batch is recorded first, and its files follow one by one."""

import hashlib
import re
import sqlite3
from itertools import count
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field

from cutis.data.images.scales import COARSEST, FINEST
from cutis.data.slides.slide import SLIDE_SUFFIXES
from cutis.errors import CutisError
from cutis.web.middleware import MEGABYTE
from cutis.web.schema import MOST_ROWS, Message, Text
from cutis.web.workspace.store import ORIGINAL, Workspace, timestamp

JobName = Literal["screening", "annotation"]
FilePath = Annotated[Text, Field(min_length=1)]
Scale = Annotated[float, Field(ge=FINEST, le=COARSEST)]
MAYBE_AN_IMAGE = re.compile(r"^$|^image/|dicom|octet-stream")
"""Media types. DICOM files often have none."""
WHOLE_SLIDE = "a whole slide. Start cutis serve with --slides and its folder, and open it there"


class Settings(Message):
    """How cases are to be scored."""

    model: Text = ""
    """If it is not served when a case's turn comes, the first that suits is used."""
    mpp: Scale | None = None
    """Microns per pixel, for files that do not state theirs."""


class Announced(Message):
    path: FilePath
    size: Annotated[int, Field(ge=0, lt=2**53)] | None
    """In bytes; null for a file that the sender cannot open."""
    type: Text = ""
    """Its media type, if known."""


class Batch(Settings):
    job: JobName
    files: Annotated[list[Announced], Field(min_length=1, max_length=MOST_ROWS)]


class Expected(Message):
    case: int
    send: bool
    """False for a file that is left out. Its case says why."""


def record_batch(workspace: Workspace, batch: Batch, upload_mb: int) -> list[Expected]:
    """Make a case for each file. One that did not arrive last time keeps its place in the list."""
    expected, taken = [], set()
    with workspace.changing() as database:
        for file in batch.files:
            problem = _why_left_out(file, upload_mb)
            earlier = database.execute(
                "SELECT id FROM cases WHERE job = ? AND path = ? AND digest IS NULL "
                "AND (size = ? OR size IS NULL) AND browser_id IS NULL",
                [batch.job, file.path, file.size],
            )
            case = next((case for (case,) in earlier if case not in taken), None)
            case = case or new_case(database, batch.job, file.path, state="missing")
            taken.add(case)
            database.execute(
                "UPDATE cases SET size = ?, state = ?, problem = ?, wanted_model = ?, mpp = ? "
                "WHERE id = ?",
                [file.size, _state_for(problem), problem, batch.model, batch.mpp, case],
            )
            expected.append(Expected(case=case, send=not problem))
    return expected


def receive_file(workspace: Workspace, case: int, content: bytes) -> int:
    """Store and queue a case's file. Gives the case that has it, which may be an older one."""
    digest = hashlib.sha256(content).hexdigest()
    with workspace.changing() as database:
        row = workspace.case(case)
        if row["digest"] == digest:
            return case
        if len(content) != row["size"]:
            raise CutisError(f"{len(content):,} bytes arrived, which is not the size announced.")
        known = not row["browser_id"] and same_file(database, row["job"], row["path"], digest)
        if known and not _has_own_history(database, row):
            database.execute("DELETE FROM cases WHERE id = ? AND digest IS NULL", [case])
            return known
        if row["digest"]:  # Two people announced namesakes of one size at the same time.
            kept = {name: row[name] for name in ("size", "wanted_model", "mpp")}
            case = new_case(database, row["job"], row["path"], state="missing", **kept)
        workspace.keep_file(case, ORIGINAL, content)
        database.execute(
            "UPDATE cases SET digest = ?, problem = '', state = CASE WHEN EXISTS "
            "(SELECT 1 FROM scores WHERE case_id = cases.id) THEN 'scored' ELSE 'waiting' END "
            "WHERE id = ?",
            [digest, case],
        )
    return case


def same_file(database: sqlite3.Connection, job: str, path: str, digest: str) -> int | None:
    """The case that already holds this file under this path."""
    query = "SELECT id FROM cases WHERE job = ? AND path = ? AND digest = ?"
    return next((case for (case,) in database.execute(query, [job, path, digest])), None)


def new_case(database: sqlite3.Connection, job: str, path: str, **columns: Any) -> int:
    row = {"job": job, "path": path, "name": _free_name(database, job, path)}
    row |= {"added_at": timestamp()} | columns
    statement = f"INSERT INTO cases ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return database.execute(statement, list(row.values())).lastrowid or 0


def _free_name(database: sqlite3.Connection, job: str, path: str) -> str:
    """Name a new case, as `image.jpg [2]` if need be, which is taken for no other file."""

    def cases_with(column: str, value: str) -> int:
        query = f"SELECT count(*) FROM cases WHERE job = ? AND {column} = ?"
        return database.execute(query, [job, value]).fetchone()[0]

    numbers = count(cases_with("path", path) + 1)
    names = (path if number == 1 else f"{path} [{number}]" for number in numbers)
    return next(name for name in names if not cases_with("name", name))


def _has_own_history(database: sqlite3.Connection, row: sqlite3.Row) -> bool:
    """Whether someone wrote on a case while its file was still missing."""
    query = "SELECT 1 FROM records WHERE case_id = ?"
    return not row["digest"] and bool(database.execute(query, [row["id"]]).fetchone())


def _state_for(problem: str) -> str:
    return "left_out" if problem else "missing"


def _why_left_out(file: Announced, upload_mb: int) -> str:
    if file.size is None:
        return "it cannot be opened"
    # Other slides are known by their bytes, but a MIRAX slide's are those of its preview.
    if PurePosixPath(file.path).suffix.lower() in SLIDE_SUFFIXES:
        return WHOLE_SLIDE
    if not MAYBE_AN_IMAGE.search(file.type):
        return "not an image"
    if file.size > upload_mb * MEGABYTE:
        return f"the file is over the limit of {upload_mb} MB"
    return ""
