"""The pages that `annotate --explain` writes."""

from PIL import Image

from cutis.report.examples import Evidence
from cutis.report.figures import picture_uri
from cutis.report.folders import PageFolder
from cutis.report.pages import render
from cutis.report.regions import draw_evidence, draw_terms

MOST_OVERLAYS = 20
OVERLAY_SIDE = 480


class EvidenceFolder(PageFolder):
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
        self.add(row, page)
