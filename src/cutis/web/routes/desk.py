"""What the workspace's routes work with."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request

from cutis.model.trained import Model
from cutis.web.pool import Pool
from cutis.web.viewer.tiles import OpenImages
from cutis.web.workspace.images import CaseImages
from cutis.web.workspace.scoring_queue import ScoringQueue
from cutis.web.workspace.slide_folder import SlideFolder
from cutis.web.workspace.store import Workspace


@dataclass(frozen=True)
class Desk:
    workspace: Workspace
    images: CaseImages
    models: Sequence[Model]
    queue: ScoringQueue
    viewed: OpenImages
    drawing: Pool
    """Threads for pictures, so that looking at a slide holds up no scoring route."""

    def model_named(self, name: str) -> Model | None:
        return next((model for model in self.models if model.name == name), None)


@contextmanager
def open_desk(
    workspace: Workspace, slides: SlideFolder | None, models: Sequence[Model]
) -> Iterator[Desk]:
    """Scoring goes on for as long as this block lasts."""
    images = CaseImages(workspace, slides)
    queue = ScoringQueue(images, models)
    queue.start()
    try:
        with closing(Pool()) as drawing:
            yield Desk(workspace, images, models, queue, OpenImages(), drawing)
    finally:
        queue.stop()


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


AtDesk = Annotated[Desk, Depends(_desk)]
CaseInPath = Annotated[int, Path(ge=1, lt=2**53)]
