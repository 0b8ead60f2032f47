"""What `annotate --explain` writes: pages, overlays, and GeoJSON that QuPath imports."""

import json
from typing import Any

import contourpy
import numpy as np
from PIL import Image, ImageColor

from cutis.data.evidence_maps import paint
from cutis.learn.calibration import sigmoid
from cutis.report.explain.evidence import Evidence
from cutis.report.explain.folder import PageFolder
from cutis.report.pages import render, write_page
from cutis.report.pictures import picture_uri
from cutis.report.regions import (
    OUTLINE,
    STRONGEST_SHADE,
    TERM_COLOURS,
    canvas,
    draw_evidence,
    draw_terms,
    tint,
    trace,
)

MOST_OVERLAYS = 20
OVERLAY_SIDE = 640
HALF_SHADE = 1.0
"""Log odds above a term's cut at which its shade is half the strongest."""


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
        """Write one image's page and its GeoJSON.

        `picture` may be reduced from the file's `size`, which is before any EXIF turn.
        """
        if (picture.width - picture.height) * (size[0] - size[1]) < 0:
            size = size[::-1]
        shapes = self._page_name(row).removesuffix(".html") + ".geojson"
        write_page(evidence_geojson(evidence, size), self.folder / shapes)

        def overlay(term: int) -> str:
            return picture_uri(draw_overlay(picture, evidence, term), OVERLAY_SIDE)

        drawn = [term for term in evidence.ranking if term not in evidence.withheld]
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
            overlays={term: overlay(term) for term in drawn[:MOST_OVERLAYS]},
        )
        self.add(row, page)


def draw_overlay(picture: Image.Image, evidence: Evidence, term: int) -> Image.Image:
    """Shade a term's evidence: log odds on one scale for every picture, other scores by rank.

    A withheld map leaves the picture as it is.
    """
    if term in evidence.withheld:
        return Image.fromarray(canvas(picture, evidence.regions)[0])
    scores = evidence.scores[:, term]
    if evidence.cuts is None:
        return draw_evidence(picture, evidence.regions, scores)
    pixels, regions = canvas(picture, evidence.regions, [int(scores.argmax())])
    margin = paint(evidence.regions, scores - evidence.cuts[term], pixels.shape, smooth=True)
    pixels = tint(pixels, STRONGEST_SHADE * sigmoid(margin - HALF_SHADE) * (regions >= 0))
    if evidence.called[term]:
        trace(pixels, ((margin >= 0) & (regions >= 0)) | (regions == scores.argmax()), OUTLINE)
    return Image.fromarray(pixels)


def evidence_geojson(evidence: Evidence, size: tuple[int, int]) -> str:
    """Write the evidence as GeoJSON, in pixels of the full-size picture from its top left."""
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "MultiPolygon", "coordinates": outlines(evidence.area(k), size)},
            "properties": {
                "objectType": "annotation",
                "classification": {
                    "name": evidence.labels[k],
                    "color": ImageColor.getrgb(TERM_COLOURS[k % len(TERM_COLOURS)]),
                },
                "measurements": {"probability": float(evidence.probabilities[k])},
            },
        }
        for k in evidence.marked
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)


def outlines(area: np.ndarray, size: tuple[int, int]) -> list[list[list[list[float]]]]:
    """Trace the polygons around a mask that spans the picture: an outer ring, then its holes."""
    x, y = (
        np.concatenate([[0], (np.arange(cells) + 0.5) * side / cells, [side]])
        for side, cells in zip(size, area.shape[::-1], strict=True)
    )
    heights = np.pad(area, 1, "edge").astype(float)
    tracer: Any = contourpy.contour_generator(x, y, heights, fill_type="OuterOffset")
    points, offsets = tracer.filled(0.5, 2)
    return [
        [ring.tolist() for ring in np.split(np.round(own, 2), starts[1:-1])]
        for own, starts in zip(points, offsets, strict=True)
    ]
