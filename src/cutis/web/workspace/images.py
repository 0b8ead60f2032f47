"""Where each case's image is: among the workspace's files, or in the slide folder."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cutis.data.images.reading import read_image
from cutis.errors import CutisError, UnreadableImage
from cutis.jobs import ANNOTATION
from cutis.report.pictures import jpeg, shrunk
from cutis.web.workspace.arrivals import Settings, new_case, same_file
from cutis.web.workspace.slide_folder import SlideFolder, fingerprint
from cutis.web.workspace.store import THUMBNAIL, Workspace

THUMBNAIL_SIDE = 320
NO_SLIDE_FOLDER = "no slide folder is served. Start cutis serve with --slides DIR"


@dataclass(frozen=True)
class CaseImages:
    workspace: Workspace
    slides: SlideFolder | None

    def source(self, case: sqlite3.Row) -> Path | bytes:
        """Give a case's image. An upload is bytes, so that no reader looks at files beside it."""
        if not case["in_place"]:
            if not case["digest"]:
                raise UnreadableImage("its file has not arrived")
            try:
                return self.workspace.file(case["id"]).read_bytes()
            except FileNotFoundError:
                raise UnreadableImage("its file is gone from the workspace") from None
        path = self._slide_folder().find(case["path"])
        if fingerprint(path) != case["digest"]:
            raise UnreadableImage("the slide folder now has another file of this name")
        return path

    def thumbnail(self, case: int) -> bytes:
        """A small JPEG, which is made when it is first asked for."""
        row = self.workspace.case(case)
        with suppress(FileNotFoundError):
            return self.workspace.file(case, THUMBNAIL).read_bytes()
        picture = read_image(self.source(row), THUMBNAIL_SIDE)
        content = jpeg(shrunk(picture, THUMBNAIL_SIDE))
        self.workspace.keep_file(case, THUMBNAIL, content)
        return content

    def add_slides(self, names: list[str], settings: Settings) -> list[int]:
        """Queue these files of the slide folder. One that is listed already keeps its case."""
        digests = {}
        for name in names:
            try:
                digests[name] = fingerprint(self._slide_folder().find(name))
            except UnreadableImage as problem:
                raise CutisError(f"{name}: {problem}.") from None
        new = {"in_place": True, "state": "waiting", "wanted_model": settings.model}
        with self.workspace.changing() as database:
            return [
                same_file(database, ANNOTATION.name, name, digest)
                or new_case(database, ANNOTATION.name, name, digest=digest, mpp=settings.mpp, **new)
                for name, digest in digests.items()
            ]

    def _slide_folder(self) -> SlideFolder:
        if not self.slides:
            raise UnreadableImage(NO_SLIDE_FOLDER)
        return self.slides
