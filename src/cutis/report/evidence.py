"""The pages that `annotate --explain` writes."""

from PIL import Image

from cutis.report.examples import Evidence
from cutis.report.figures import picture_uri
from cutis.report.folders import PageFolder
from cutis.report.geojson import evidence_geojson
from cutis.report.overlays import draw_overlay
from cutis.report.pages import render, write_page
from cutis.report.regions import draw_terms

MOST_OVERLAYS = 20
OVERLAY_SIDE = 640


class EvidenceFolder(PageFolder):
    def write_page(
        self,
        row: int,
        picture: Image.Image,
        size: tuple[int, int],
        evidence: Evidence,
        diagnoses: str,
        caution: str,
    ) -> None:
        """`picture` may be reduced from the file's `size`, which is before any EXIF turn."""
        if (picture.width - picture.height) * (size[0] - size[1]) < 0:
            size = size[::-1]
        shapes = self._page_name(row).removesuffix(".html") + ".geojson"
        write_page(evidence_geojson(evidence, size), self.folder / shapes)

        def overlay(term: int) -> str:
            return picture_uri(draw_overlay(picture, evidence, term), OVERLAY_SIDE)

        page = render(
            "evidence.html",
            image=self.images[row],
            model=self.model,
            evidence=evidence,
            diagnoses=diagnoses,
            caution=caution,
            shapes=shapes,
            original=picture_uri(picture),
            marked=picture_uri(draw_terms(picture, evidence.regions, evidence.places)),
            overlays={term: overlay(term) for term in evidence.ranking[:MOST_OVERLAYS]},
        )
        self.add(row, page)
