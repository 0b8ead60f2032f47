"""A case's thumbnail, tiles and evidence."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from cutis.errors import CutisError, check_choice
from cutis.model.trained import Model
from cutis.report.explain.evidence import Evidence
from cutis.report.pictures import jpeg
from cutis.web import answers
from cutis.web.routes.desk import AtDesk, CaseInPath, Desk
from cutis.web.schema import Message
from cutis.web.viewer import evidence_files, overlays
from cutis.web.viewer.tiles import TILE, Zoomable
from cutis.web.workspace.store import EVIDENCE
from cutis.web.workspace.worklist import one_case

router = APIRouter(prefix="/cases/{case}")
Index = Annotated[int, Path(ge=0, lt=2**20)]


class JpegResponse(Response):
    media_type = "image/jpeg"


class Extent(Message):
    width: int
    height: int
    tile: int
    """A tile's side in pixels."""
    mpp: float | None
    """Microns per pixel, if the file or a person gave them."""


@router.get("/thumbnail", response_class=JpegResponse)
async def thumbnail(desk: AtDesk, case: CaseInPath) -> Response:
    """A small picture."""
    return JpegResponse(await desk.drawing.run(desk.images.thumbnail, case))


@router.get("/image")
async def extent(desk: AtDesk, case: CaseInPath) -> Extent:
    """The upright image's size and scale."""

    def measure() -> Extent:
        image, given = _zoomable(desk, case), desk.workspace.case(case)["mpp"]
        return Extent(width=image.size[0], height=image.size[1], tile=TILE, mpp=image.mpp or given)

    return await desk.drawing.run(measure)


@router.get("/tiles/{level}/{column}/{row}", response_class=JpegResponse)
async def tile(
    desk: AtDesk,
    case: CaseInPath,
    level: Annotated[int, Path(ge=0, le=20)],
    column: Index,
    row: Index,
) -> Response:
    """Part of the image. Level 0 is full size, and each further level halves it."""
    drawn = desk.drawing.run(lambda: jpeg(_zoomable(desk, case).tile(level, column, row)))
    return JpegResponse(await drawn)


@router.get("/heat")
async def heat(desk: AtDesk, case: CaseInPath) -> overlays.HeatLayers:
    """A photo's heat maps and its lesion's outline, from the model that scored it."""

    def draw() -> overlays.HeatLayers:
        model = _served(desk, _scored_by(desk, case))
        found = answers.heat_of(model, desk.images.source(desk.workspace.case(case)))
        return overlays.heat_layers(found, model.labels, _zoomable(desk, case).size)

    return await desk.drawing.run(draw)


@router.get("/evidence")
async def evidence(desk: AtDesk, case: CaseInPath, term: str) -> overlays.TermLayer:
    """Where a biopsy image shows a term, and its top tiles."""

    def draw() -> overlays.TermLayer:
        found = _evidence(desk, case)
        check_choice("term", term, found.labels)
        return overlays.term_layer(found, found.labels.index(term), _zoomable(desk, case))

    return await desk.drawing.run(draw)


def _zoomable(desk: Desk, case: int) -> Zoomable:
    row = desk.workspace.case(case)
    return desk.viewed.get(case, lambda: desk.images.source(row))


def _scored_by(desk: Desk, case: int) -> str:
    if not (result := one_case(desk.workspace, case)["result"]):
        raise CutisError("it has not been scored")
    return result["model"]


def _served(desk: Desk, name: str) -> Model:
    if not (model := desk.model_named(name)):
        raise CutisError(f"{name} is no longer served. Score it again to see where a model looks")
    return model


def _evidence(desk: Desk, case: int) -> Evidence:
    """Read a case's stored evidence, or compute it for one that moved in from a browser."""
    name, row = _scored_by(desk, case), desk.workspace.case(case)
    if found := evidence_files.unpacked(desk.workspace.file(case, EVIDENCE), name):
        return found
    model = _served(desk, name)
    if not model.job.reads_tissue:
        raise CutisError("there is no evidence for terms in this image")
    found = answers.evidence_of(model, desk.images.source(row), row["mpp"])
    desk.workspace.keep_file(case, EVIDENCE, evidence_files.packed(found, name))
    return found
