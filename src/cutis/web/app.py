"""The application, and the scoring routes, which keep nothing."""

import mimetypes
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, nullcontext
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from cutis import __version__
from cutis.data.images.decoding import MOST_PIXELS
from cutis.data.images.scales import COARSEST, FINEST
from cutis.errors import CutisError
from cutis.jobs import ANNOTATION, SCREENING, Job
from cutis.model.trained import Model
from cutis.parallel.threads import one_blas_thread
from cutis.report.explain.evidence_pages import MOST_OVERLAYS
from cutis.web import answers, csv_export, schema
from cutis.web.access import Access
from cutis.web.answers import explained
from cutis.web.csv_export import CsvResponse
from cutis.web.middleware import WORKSPACE, Gate, Limits
from cutis.web.pool import Pool
from cutis.web.routes import cases, overviews, pictures
from cutis.web.routes.desk import open_desk
from cutis.web.schema import UPLOAD
from cutis.web.workspace.records import Conflict
from cutis.web.workspace.slide_folder import SlideFolder
from cutis.web.workspace.store import NoSuchCase, Workspace

STATIC = Path(__file__).parent / "static"
REFUSALS = {
    400: "The Host is not one of the server's names.",
    401: "The token is missing or wrong.",
    403: "The Origin is another site.",
    404: "No such model is served.",
    408: "The upload was too slow.",
    413: "The body is over the size limit.",
    415: "The image was sent as a form.",
    422: "The image is unreadable or over the pixel limit, or a value is wrong.",
    429: "The queue is full. See Retry-After.",
}

Name = Annotated[str, Query(description="A served model; by default the first that suits.")]
Thumbnail = Annotated[bool, Query(description="Whether to send a small picture too.")]
Scale = Annotated[
    float | None,
    Query(ge=FINEST, le=COARSEST, description="Microns per pixel, if the file does not say."),
]
Covariates = Annotated[
    tuple[schema.Text, ...],
    Query(max_length=schema.MOST_COVARIATES, description="NAME=VALUE, such as age=61."),
]
Labels = Annotated[
    tuple[str, ...],
    Query(max_length=MOST_OVERLAYS, description=f"By default the first {MOST_OVERLAYS}."),
]

api = APIRouter(
    prefix="/api",
    responses={
        code: {"model": schema.Refusal, "description": why} for code, why in REFUSALS.items()
    },
)


def create_app(
    models: Sequence[Model],
    access: Access | None = None,
    limits: Limits | None = None,
    workspace: Workspace | None = None,
    slides: SlideFolder | None = None,
) -> FastAPI:
    """Make the app that serves the page and the API. Without a workspace, it stores nothing.

    The workspace's routes need `access.token`, or if there is none `workspace.token`.
    """
    access, limits = access or Access(), limits or Limits()
    app = FastAPI(
        title="cutis",
        summary="Research and triage support, never a diagnosis.",
        version=__version__,
        lifespan=_workers,
        docs_url=None,  # These two pages load scripts from the network.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={
            CutisError: _refused,
            RequestValidationError: _invalid,
            OSError: _unwritable,
            sqlite3.OperationalError: _unwritable,
        },
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.models, app.state.limits = list(map(answers.ready, models)), limits
    app.state.workspace, app.state.slides = workspace, slides
    # The gate checks the token; this dependency only puts it in the schema.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    app.include_router(api, dependencies=bearer if access.token else [])
    for router in (overviews.router, cases.router, pictures.router) if workspace else ():
        app.include_router(router, prefix=WORKSPACE, dependencies=bearer)
    app.add_api_route("/health", health)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it down as plain text.
    app.mount("/static/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    app.mount("/static", StaticFiles(directory=STATIC))
    token = access.token or (workspace.token if workspace else "")
    app.add_middleware(Gate, access=access, limits=limits, token=token)
    return app


async def health() -> dict[str, str]:
    """Answers as long as the server does. It needs no token."""
    return {"status": "ok"}


@api.get("/models")
async def models(request: Request) -> schema.Service:
    """The served models with their cards, and the server's limits."""
    state = request.app.state
    return schema.Service(
        version=__version__,
        models=list(map(answers.described, state.models)),
        upload_mb=state.limits.upload_mb,
        megapixels=MOST_PIXELS // 10**6,
        queue=state.limits.queue,
    )


@api.post("/screen", openapi_extra=UPLOAD)
async def screen(
    request: Request,
    model: Name = "",
    thumbnail: Thumbnail = False,
    modality: schema.Modality | None = None,
    covariate: Covariates = (),
) -> schema.Screened:
    """Score one lesion photo."""
    chosen = _chosen(request, model, SCREENING)
    cells = answers.row_of(chosen, modality, dict(pair.partition("=")[::2] for pair in covariate))
    upload = await _upload(request)
    return await _pool(request).run(answers.screened, chosen, upload, thumbnail, cells)


@api.post("/lesion")
async def lesion(request: Request, case: schema.Lesion, model: Name = "") -> schema.Screened:
    """Score a lesion from all its photos, and its covariates."""
    chosen = _chosen(request, model, SCREENING)
    return await _pool(request).run(answers.screened_lesion, chosen, case)


@api.post("/annotate", openapi_extra=UPLOAD)
async def annotate(
    request: Request, model: Name = "", mpp: Scale = None, thumbnail: Thumbnail = False
) -> schema.Annotation:
    """Give one biopsy image its terms."""
    chosen = _chosen(request, model, ANNOTATION)
    upload = await _upload(request)
    return await _pool(request).run(answers.annotated, chosen, upload, mpp, thumbnail)


@api.post("/explain", openapi_extra=UPLOAD)
async def explain(
    request: Request, model: Name = "", mpp: Scale = None, label: Labels = ()
) -> schema.Explanation:
    """Draw a photo's heat maps, or the regions behind a biopsy image's terms."""
    chosen = _chosen(request, model)
    upload = await _upload(request)
    return await _pool(request).run(explained, chosen, upload, mpp, list(label))


@api.post("/tables/worklist", response_class=CsvResponse)
async def worklist(request: Request, cases: schema.Cases) -> str:
    """Write screening results as `cutis screen` does."""
    return await _pool(request).run(csv_export.worklist_csv, cases)


@api.post("/tables/corrections", response_class=CsvResponse)
async def corrections(request: Request, reviews: schema.Reviews) -> str:
    """Write the reviewed images as a table that `cutis train` reads."""
    return await _pool(request).run(csv_export.corrections_csv, reviews)


@asynccontextmanager
async def _workers(app: FastAPI) -> AsyncIterator[None]:
    state = app.state
    desk = open_desk(state.workspace, state.slides, state.models) if state.workspace else None
    with one_blas_thread, closing(Pool()) as state.pool, desk or nullcontext() as state.desk:
        yield


def _pool(request: Request) -> Pool:
    return request.app.state.pool


def _chosen(request: Request, name: str, job: Job | None = None) -> Model:
    suited = [model for model in request.app.state.models if job in (None, model.job)]
    if not suited:
        raise HTTPException(404, f"no {job} model is served. Give cutis serve one with --model.")
    for model in suited:
        if not name or answers.is_named(model, name):
            return model
    served = ", ".join(model.name for model in suited)
    raise HTTPException(404, f'the model "{name}" is not served. Choose from: {served}.')


async def _upload(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself, not a form: curl --data-binary @photo.jpg")
    return await request.body()


async def _refused(request: Request, error: CutisError) -> Response:
    statuses = {NoSuchCase: 404, Conflict: 409}
    return JSONResponse({"detail": str(error)}, statuses.get(type(error), 422))


async def _unwritable(request: Request, error: OSError | sqlite3.OperationalError) -> Response:
    cause = getattr(error, "strerror", None) or error
    return JSONResponse({"detail": f"the server could not use its disk: {cause}."}, 507)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """Refuse a malformed request. FastAPI's own answer would repeat input that is no text."""
    first = error.errors()[0]
    return JSONResponse({"detail": f"{list(first['loc'])!a}: {first['msg']}"}, 422)
