"""QuPath's GeoJSON as a mask."""

import json

import numpy as np
import pytest
from skimage.measure import points_in_poly

from cutis.data.images.drawings import Drawing
from cutis.errors import CutisError

SQUARE = [[2, 2], [8, 2], [8, 8], [2, 8], [2, 2]]
HOLE = [[4, 4], [6, 4], [6, 6], [4, 6], [4, 4]]


def feature(rings, kind="Polygon", **properties):
    geometry = {"type": kind, "coordinates": rings}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def read(tmp_path):
    def of(content, size=(20, 10), shape=(10, 20), encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "a.geojson").write_text(text, encoding)
        return Drawing.read(tmp_path / "a.geojson", size, shape)

    return of


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_polygons_cover_the_pixels_that_scikit_image_finds(read, seed):
    rng = np.random.default_rng(seed)
    turns = np.exp(2j * np.pi * np.arange(9) / 9 * rng.choice([-1, 1], (3, 1)))
    stars = rng.uniform(10, 90, (3, 2)) @ [[1], [1j]] + rng.uniform(5, 35, (3, 9)) * turns
    rings = np.stack([stars.real, stars.imag], axis=2)
    drawing = read([feature([ring.tolist()], name="a") for ring in rings], (120, 80), (40, 60))
    centres = 2 * np.indices((40, 60))[::-1].reshape(2, -1).T + 1
    expected = np.any([points_in_poly(centres, ring) for ring in rings], axis=0)
    assert np.array_equal(drawing.where(["a"]).ravel(), expected)
    assert np.array_equal(drawing.where(["undrawn"]).ravel(), ~expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        feature([SQUARE, HOLE], classification={"name": "Névus", "color": [1, 2, 3]}, name="x"),
        [feature([[SQUARE, HOLE[::-1]]], "MultiPolygon", classification="NÉVUS ")],
        {"type": "FeatureCollection", "features": [feature([SQUARE[::-1], HOLE], name="névus")]},
        feature([1, 1], "Point", childObjects=[feature([SQUARE, HOLE], name="névus")]),
    ],
)
def test_each_form_of_export_gives_the_same_ring(read, content, encoding):
    assert read(content, encoding=encoding).where(["névus"]).sum() == 36 - 4


def test_derived_and_missing_classes_get_names(read):
    derived = feature([SQUARE], classification={"names": ["Tumor", "Positive"]})
    assert set(read([derived, feature([SQUARE])]).edges) == {"tumor: positive", "unclassified"}


def test_shapes_for_a_larger_image_do_not_fit(read):
    assert read(feature([SQUARE])).fits
    assert not read(feature([(4 * np.array(SQUARE)).tolist()])).fits


@pytest.mark.parametrize(
    "content",
    ["", '{"type": "Feat', {"a": 1}, feature([[1, 2]]), feature([[[np.nan, 1]] * 4]), "[" * 9999],
    ids=range(6),
)
def test_anything_else_is_refused(read, content):
    with pytest.raises(CutisError, match="is not GeoJSON"):
        read(content)
