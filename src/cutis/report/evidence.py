"""The folder that `--explain` writes: a page per image, and an index."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from PIL import Image

from cutis.report.examples import Evidence
from cutis.report.figures import picture_uri
from cutis.report.pages import check_page_destination, render, write_page
from cutis.report.regions import draw_evidence, draw_terms

MOST_OVERLAYS = 20
OVERLAY_SIDE = 480


class EvidenceFolder:
    def __init__(self, folder: Path, model: str, images: Sequence[str]) -> None:
        check_page_destination(folder / "index.html")
        self.folder, self.model, self.images = folder, model, images
        self._written: set[int] = set()

    def write_page(
        self, row: int, picture: Image.Image, evidence: Evidence, diagnoses: str
    ) -> None:
        def overlay(term: int) -> str:
            return picture_uri(
                draw_evidence(picture, evidence.regions, evidence.scores[:, term]), OVERLAY_SIDE
            )

        page = render(
            "evidence.html",
            image=self.images[row],
            model=self.model,
            evidence=evidence,
            diagnoses=diagnoses,
            original=picture_uri(picture),
            marked=picture_uri(draw_terms(picture, evidence.regions, evidence.places)),
            overlays={term: overlay(term) for term in evidence.ranking[:MOST_OVERLAYS]},
        )
        write_page(page, self.folder / self._page_name(row))
        self._written.add(row)

    def write_index(self, results: pd.DataFrame) -> None:
        pages = [self._page_name(row) if row in self._written else "" for row in results.index]
        rows = results.assign(page=pages).to_dict("records")
        write_page(
            render("evidence_index.html", model=self.model, rows=rows), self.folder / "index.html"
        )

    def _page_name(self, row: int) -> str:
        """Numbered, so that two files of one name stay apart."""
        stem = re.sub(r"[^\w-]+", "_", Path(self.images[row].replace("\\", "/")).stem)[:50]
        return f"{row + 1:04d}-{stem}.html"
