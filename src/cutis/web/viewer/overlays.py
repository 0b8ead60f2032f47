"""Heat maps and evidence as layers for the viewer. Places are pixels of the image at full size."""

import numpy as np
from PIL import Image

from cutis.data.evidence_maps import Heat
from cutis.data.slides.reader import Box
from cutis.errors import CutisError
from cutis.learn.calibration import sigmoid
from cutis.report.explain.evidence import Evidence
from cutis.report.explain.evidence_pages import HALF_SHADE, outlines
from cutis.report.explain.heat_maps import heat_tint, outline_lines
from cutis.report.pictures import picture_uri, png_uri
from cutis.report.regions import SHADE, STRONGEST_SHADE
from cutis.web.schema import Message
from cutis.web.viewer.tiles import Zoomable

HEAT_SIDE = 128
TOP_TILES = 6
TOP_TILE_SIDE = 128
LEAST_SPAN = 128
"""Pixels of the image that a top tile shows, so that a small cell has some context."""

Line = list[list[float]]


class HeatLayers(Message):
    box: Box
    """Left, top, right and bottom of what the model looked at."""
    tints: dict[str, str]
    """By label, a PNG data URI that spans the box."""
    outline: list[Line]
    """Around the lesion, if the model outlines it."""


class TopTile(Message):
    box: Box
    picture: str


class TermLayer(Message):
    tint: str
    """A PNG data URI that spans the image."""
    outline: list[Line]
    """Around the places that reach the term's threshold, or else around the strongest."""
    is_absolute: bool
    """Whether shades mean the same in every image. If not, they only rank this one's places."""
    top_tiles: list[TopTile]


def heat_layers(heat: Heat, labels: list[str], size: tuple[int, int]) -> HeatLayers:
    tints = (heat_tint(heat, k, (HEAT_SIDE, HEAT_SIDE)) for k in range(len(labels)))
    return HeatLayers(
        box=heat.box_in(size),
        tints=dict(zip(labels, map(png_uri, tints), strict=True)),
        outline=[line.round(1).tolist() for line in outline_lines(heat, size)],
    )


def term_layer(evidence: Evidence, term: int, image: Zoomable) -> TermLayer:
    if why := evidence.withheld.get(term):
        raise CutisError(f"no map is drawn for {evidence.labels[term]}: {why}")
    scores = evidence.scores[:, term]
    if evidence.cuts is None:
        shades = (scores - scores.min()) / (np.ptp(scores) or 1)
    else:
        shades = sigmoid(scores - evidence.cuts[term] - HALF_SHADE)
    opacity = np.append(255 * STRONGEST_SHADE * shades, 0).astype(np.uint8)[evidence.regions]
    tint = Image.new("RGB", opacity.shape[::-1], SHADE)
    tint.putalpha(Image.fromarray(opacity))
    polygons = outlines(evidence.area(term), image.size) if evidence.called[term] else []
    return TermLayer(
        tint=png_uri(tint),
        outline=[ring for polygon in polygons for ring in polygon],
        is_absolute=evidence.cuts is not None,
        top_tiles=[_top_tile(image, box) for box in top_boxes(evidence, term, image.size)],
    )


def top_boxes(evidence: Evidence, term: int, size: tuple[int, int]) -> list[Box]:
    """Squares on the term's strongest instances, strongest first, less those that overlap."""
    from scipy.ndimage import find_objects

    extents = find_objects(evidence.regions + 1, len(evidence.scores))
    cell = np.divide(size, evidence.regions.shape[::-1])
    boxes: list[Box] = []
    for instance in np.argsort(-evidence.scores[:, term], kind="stable"):
        if not extents[instance]:
            continue
        rows, columns = extents[instance]
        first, last = cell * (columns.start, rows.start), cell * (columns.stop, rows.stop)
        side = min(max(*(last - first), min(LEAST_SPAN, min(size) / 4)), *size)
        left, top = np.clip((first + last - side) / 2, 0, np.subtract(size, side)).tolist()
        box = left, top, left + side, top + side
        if not any(_overlap(box, other) for other in boxes):
            boxes.append(box)
        if len(boxes) == TOP_TILES:
            break
    return boxes


def _overlap(a: Box, b: Box) -> bool:
    """Whether boxes overlap by more than a pixel, so that neighbours count as apart."""
    return all(min(a[k + 2], b[k + 2]) - max(a[k], b[k]) > 1 for k in (0, 1))


def _top_tile(image: Zoomable, box: Box) -> TopTile:
    return TopTile(box=box, picture=picture_uri(image.read(box, (TOP_TILE_SIDE, TOP_TILE_SIDE))))
