"""The workspace as a whole: where it is, how screening is going, and its downloads."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from cutis.data.language.vocabulary_file import shipped_terms
from cutis.web.csv_export import CsvResponse
from cutis.web.routes.desk import AtDesk
from cutis.web.schema import Message
from cutis.web.workspace import downloads
from cutis.web.workspace.monitoring import Monitoring, Period, monitoring
from cutis.web.workspace.records import HISTOLOGIES
from cutis.web.workspace.store import FORMAT

router = APIRouter()


class ZipResponse(StreamingResponse):
    media_type = "application/zip"


class About(Message):
    folder: str
    format: int
    slides: str | None
    histologies: list[str]
    """The diagnoses that can be recorded."""
    terms: list[str]
    """Those that are offered when no model offers any."""


@router.get("")
def about(desk: AtDesk) -> About:
    """Where the workspace is, and what its forms offer."""
    return About(
        folder=str(desk.workspace.folder),
        format=FORMAT,
        slides=str(desk.images.slides.folder) if desk.images.slides else None,
        histologies=HISTOLOGIES,
        terms=list(shipped_terms("default")),
    )


@router.get("/version")
async def version(desk: AtDesk) -> str:
    """A text that differs after every change."""
    return desk.workspace.version


@router.get("/monitoring")
def monitor(desk: AtDesk, model: str = "", period: Period = "week") -> Monitoring:
    """Referral and retake rates, drift, and accuracy against the histologies so far."""
    return monitoring(desk.workspace, model, period)


@router.get("/downloads/worklist.csv", response_class=CsvResponse)
def worklist_table(desk: AtDesk) -> str:
    """Every photo's result, as `cutis screen` writes it."""
    return downloads.worklist_table(desk.workspace)


@router.get("/downloads/outcomes.zip", response_class=ZipResponse, status_code=200)
def outcomes_archive(desk: AtDesk, discharged: bool = False) -> StreamingResponse:
    """The photos that have a histology, as a dataset. `discharged` adds those as benign."""
    return ZipResponse(downloads.outcomes_archive(desk.workspace, discharged))


@router.get("/downloads/corrections.csv", response_class=CsvResponse)
def corrections_table(desk: AtDesk) -> str:
    """The reviewed biopsy images, as a table that `cutis train` reads."""
    return downloads.corrections_table(desk.images)


@router.get("/downloads/corrections.zip", response_class=ZipResponse, status_code=200)
def corrections_archive(desk: AtDesk) -> StreamingResponse:
    """That table with its images."""
    return ZipResponse(downloads.corrections_archive(desk.images))
