"""Evidence as GeoJSON that QuPath imports: one annotation per called term."""

import json
from typing import Any

import contourpy
import numpy as np
from PIL import ImageColor

from cutis.report.examples import Evidence
from cutis.report.regions import TERM_COLOURS


def evidence_geojson(evidence: Evidence, size: tuple[int, int]) -> str:
    """Coordinates are pixels of the picture at full size, from its top left corner."""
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
        for k in evidence.ranking
        if evidence.called[k]
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False)


def outlines(area: np.ndarray, size: tuple[int, int]) -> list[list[list[list[float]]]]:
    """The polygons around a mask that spans the picture: each an outer ring, then its holes."""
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
