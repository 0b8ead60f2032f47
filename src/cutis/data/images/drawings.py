"""Regions drawn in QuPath, read from its GeoJSON."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cutis.data.tables.cells import value_key
from cutis.errors import CutisError
from cutis.storage.atomic import check_size

DRAWING_SUFFIXES = (".geojson", ".json")
LARGEST_DRAWING = 128 << 20
UNCLASSIFIED, UNDRAWN = "unclassified", "undrawn"
"""The classes of a shape that has no class or name, and of the area outside every shape."""
WITHOUT_AREA = ("Point", "MultiPoint", "LineString", "MultiLineString")
OVERHANG = 0.25
"""How far past the image's edge a shape may reach, as a share of its side."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """The outlines of each class, on a grid of pixels that spans the image."""

    edges: dict[str, np.ndarray]
    """By class, (edges, 4): x and y of each start and end. Holes run against their outlines."""
    shape: tuple[int, int]

    @classmethod
    def read(cls, path: Path, size: tuple[int, int], shape: tuple[int, int]) -> Self:
        """Read shapes that are in the pixels of an image of this width and height."""
        check_size(path, LARGEST_DRAWING)
        edges: dict[str, list[np.ndarray]] = defaultdict(list)
        try:
            for name, rings in _polygons(json.loads(path.read_bytes()), UNCLASSIFIED):
                edges[name] += [_edges(ring, hole=k > 0) for k, ring in enumerate(rings)]
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise CutisError(
                f"mask {path} is not GeoJSON as QuPath writes it ({error}). Export it again."
            ) from error
        scale = np.tile(np.divide(shape[::-1], size), 2)
        return cls({name: np.vstack(own) * scale for name, own in edges.items() if own}, shape)

    @property
    def fits(self) -> bool:
        """Whether every shape lies on the image, or nearly."""
        places = (edges[:, :2] / self.shape[::-1] for edges in self.edges.values())
        return all((np.abs(own - 0.5) <= 0.5 + OVERHANG).all() for own in places)

    def where(self, values: Iterable[int | str]) -> np.ndarray:
        """Mark the pixels whose centres lie in any of these classes."""
        values = set(values)
        marked = self._inside(values)
        return marked | ~self._inside(self.edges) if UNDRAWN in values else marked

    def _inside(self, names: Iterable[int | str]) -> np.ndarray:
        """Fill by winding number. Pillow would add a pixel all round, which swells a nucleus."""
        height, width = self.shape
        own = [self.edges[name] for name in self.edges.keys() & names]
        x0, y0, x1, y1 = np.vstack([np.empty((0, 4)), *own]).T
        first, last = np.sort(np.ceil(np.array([y0, y1]) - 0.5).clip(0, height).astype(int), axis=0)
        edge = np.repeat(np.arange(len(x0)), last - first)
        rows = np.arange(len(edge)) - np.cumsum(last - first)[edge] + last[edge]
        x = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
        crossings = np.zeros((height, width + 1), dtype=np.int32)
        columns = np.ceil(x - 0.5).clip(0, width).astype(int)
        np.add.at(crossings, (rows, columns), np.where(y1 > y0, 1, -1)[edge])
        return crossings.cumsum(axis=1)[:, :-1] != 0


def _polygons(item: Any, name: str) -> Iterator[tuple[str, list]]:
    """Yield each polygon's class and rings: its outline, then its holes."""
    match item:
        case [*parts] | {"features": [*parts]} | {"geometries": [*parts]}:
            for part in parts:
                yield from _polygons(part, name)
        case {"type": "Feature", "geometry": geometry}:
            said = item.get("properties") or {}
            yield from _polygons([geometry or [], said.get("childObjects", [])], _class_of(said))
        case {"type": "Polygon", "coordinates": rings}:
            yield name, rings
        case {"type": "MultiPolygon", "coordinates": polygons}:
            yield from ((name, rings) for rings in polygons)
        case {"type": kind} if kind in WITHOUT_AREA:
            pass
        case _:
            raise ValueError("it holds something that is no feature or shape")


def _class_of(properties: dict[str, Any]) -> str:
    """An object's class, or else its name. QuPath lists a derived class's parts in `names`."""
    said = properties.get("classification") or properties.get("name") or UNCLASSIFIED
    said = (said.get("names") or said["name"]) if isinstance(said, dict) else said
    return value_key(": ".join(said) if isinstance(said, list) else str(said))


def _edges(ring: list, hole: bool) -> np.ndarray:
    starts = np.array(ring, dtype=float)[:, :2]
    if not np.isfinite(starts).all():
        raise ValueError("a coordinate is no number")
    ends = np.roll(starts, -1, axis=0)
    clockwise = (starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]).sum() > 0
    return np.hstack([ends, starts] if clockwise == hole else [starts, ends])
