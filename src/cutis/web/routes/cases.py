"""Adding, reading, reviewing and erasing cases."""

from itertools import accumulate, pairwise
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from cutis.errors import CutisError
from cutis.web import answers, schema
from cutis.web.routes.desk import AtDesk, CaseInPath
from cutis.web.workspace import arrivals, moving_in, records, worklist
from cutis.web.workspace.arrivals import Expected, FilePath, JobName, Settings
from cutis.web.workspace.images import NO_SLIDE_FOLDER

router = APIRouter()
CaseIds = Annotated[list[records.CaseId], Field(max_length=schema.MOST_ROWS)]


class Again(Settings):
    cases: CaseIds = []
    failed: JobName | None = None
    """Also every case of this job that could not be scored."""


class Erasure(schema.Message):
    cases: CaseIds = []
    everything: bool = False


class Slides(Settings):
    names: Annotated[list[FilePath], Field(min_length=1, max_length=schema.MOST_ROWS)]


class Slide(schema.Message):
    name: str
    case: int | None
    """Null until it is added to the list."""


@router.post("/batches")
def record_batch(desk: AtDesk, batch: arrivals.Batch, request: Request) -> list[Expected]:
    """Announce files. Each gets a case at once, which says "missing" until the file is sent."""
    return arrivals.record_batch(desk.workspace, batch, request.app.state.limits.upload_mb)


@router.put("/cases/{case}/file", openapi_extra=schema.UPLOAD)
async def send_file(desk: AtDesk, case: CaseInPath, request: Request) -> int:
    """Store a case's file. The answer is its case: an older one, if that has the same file."""

    def receive(content: bytes) -> int:
        holder = arrivals.receive_file(desk.workspace, case, content)
        desk.queue.wake()
        return holder

    return await run_in_threadpool(receive, await request.body())


@router.put("/files", openapi_extra=schema.UPLOAD)
async def send_files(
    desk: AtDesk, case: Annotated[CaseIds, Query()], request: Request
) -> list[int]:
    """Store several cases' files, sent end to end, which spares a browser many requests."""

    def receive(body: bytes) -> list[int]:
        ends = list(accumulate((desk.workspace.case(one)["size"] or 0 for one in case), initial=0))
        if ends[-1] != len(body):
            raise CutisError(f"{len(body):,} bytes arrived, which is not the size announced.")
        try:
            parts = zip(case, pairwise(ends), strict=True)
            return [arrivals.receive_file(desk.workspace, one, body[a:b]) for one, (a, b) in parts]
        finally:
            desk.queue.wake()

    return await run_in_threadpool(receive, await request.body())


@router.get("/cases")
def list_cases(desk: AtDesk, selection: Annotated[worklist.Selection, Query()]) -> worklist.Listing:
    """One job's cases, in order."""
    return worklist.listing(desk.workspace, selection)


@router.get("/cases/{case}")
def read_case(desk: AtDesk, case: CaseInPath) -> worklist.Case:
    """A case, with the history of its records and its patient's photos."""
    return worklist.in_full(desk.workspace, case)


@router.post("/records", status_code=204)
def save_records(desk: AtDesk, edits: records.Edits) -> None:
    """Save details, decisions, histologies or terms. If any was changed meanwhile, none is."""
    with desk.queue.following([e.case for e in edits.edits if e.content.kind == "details"]):
        records.save(desk.workspace, edits.who, edits.edits)


@router.post("/scoring", status_code=204)
def score_again(desk: AtDesk, again: Again) -> None:
    """Queue cases again. People's records stay as they are."""
    query = "SELECT id FROM cases WHERE job = ? AND state = 'failed'"
    failed = [case for (case,) in desk.workspace.rows(query, [again.failed])]
    desk.queue.queue_again([*again.cases, *failed], again)


@router.post("/erasures", status_code=204)
def erase(desk: AtDesk, erasure: Erasure) -> None:
    """Erase cases, with their files, scores and records. The slide folder is not touched."""
    every = desk.workspace.rows("SELECT id FROM cases") if erasure.everything else []
    with desk.queue.following(erasure.cases):
        desk.workspace.erase([*erasure.cases, *(case for (case,) in every)])
    desk.viewed.clear()


@router.get("/slides")
def list_slides(desk: AtDesk) -> list[Slide]:
    """The slides and fields in the folder of `--slides`."""
    if not desk.images.slides:
        raise CutisError(f"{NO_SLIDE_FOLDER}.")
    rows = desk.workspace.rows("SELECT path, id FROM cases WHERE in_place ORDER BY id")
    listed = {row["path"]: row["id"] for row in rows}
    return [Slide(name=name, case=listed.get(name)) for name in desk.images.slides.names()]


@router.post("/slides")
def add_slides(desk: AtDesk, slides: Slides) -> list[int]:
    """Make cases of files in that folder, and queue them."""
    cases = desk.images.add_slides(slides.names, slides)
    desk.queue.wake()
    return cases


@router.post("/browser-cases")
def move_in(desk: AtDesk, old: moving_in.BrowserCase) -> Expected:
    """Take in a case that cutis 0.2.0 stored in a browser. Its file is sent next."""
    if old.answer and (model := desk.model_named(old.answer.model)):
        old.answer.thresholds = old.answer.thresholds or {**answers.described(model).thresholds}
    return moving_in.move_in(desk.workspace, old)


@router.delete("/browser-cases", status_code=204)
def clear_browser(desk: AtDesk, response: Response) -> None:
    """Have the browser clear this site's storage. Deleting its database would leave traces."""
    response.headers["Clear-Site-Data"] = '"storage"'
