import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_fill_holes, binary_opening, label

from cutis.features.regions.extractor import Regions
from cutis.learn.tissue_graph.graph import TissueGraph
from cutis.report.region_anatomy import draw_region_anatomy
from cutis.report.regions import OUTLINE, draw_boundaries, draw_evidence, draw_terms

PINK = (230, 150, 190)
THIRDS = np.array([[0, 1, 2]])


def plain(size=(300, 200)):
    picture = Image.new("RGB", size, PINK)
    picture.info["exif"] = b"private"
    return picture


def outlined(image):
    return (np.asarray(image) == OUTLINE).all(axis=2)


def test_boundaries_of_a_coarse_map_fall_in_place():
    image = draw_boundaries(plain(), np.array([[0, 1]]))
    assert np.unique(outlined(image).nonzero()[1]).tolist() == [399, 400]
    assert not image.info


def test_evidence_outlines_the_top_region_and_shades_by_score():
    image = draw_evidence(plain(), THIRDS, np.array([-3.0, 1, 2]))
    assert outlined(image).nonzero()[1].min() == pytest.approx(533, abs=3)
    lowest, middle, top = (image.getpixel((x, 200)) for x in (100, 400, 700))
    assert lowest == top == PINK
    assert middle[0] < PINK[0]


def test_a_single_block_is_ringed_even_when_scores_tie():
    grid = np.full((150, 200), -1)
    grid[30, 50], grid[100, 100] = 0, 1
    ring = np.argwhere(outlined(draw_evidence(plain((800, 600)), grid, np.zeros(2))))
    assert ring.mean(axis=0) == pytest.approx([121.5, 201.5], abs=1.5)
    assert np.ptp(ring, axis=0).min() > 25


@pytest.mark.parametrize("size", [(800, 600), (800, 60)])
def test_labels_of_crowded_terms_stay_apart(size):
    grid = np.full((30, 200), -1)
    grid[15, 100:115] = np.arange(15)
    terms = {f"hyperpigmentation of layer {instance}": instance for instance in range(15)}
    black = (np.asarray(draw_terms(plain(size), grid, terms)) == 0).all(axis=2)
    assert label(binary_opening(binary_fill_holes(black), np.ones((15, 150))))[1] == 15


def test_no_terms_leave_the_picture_alone():
    assert (np.asarray(draw_terms(plain(), THIRDS, {})) == PINK).all()


@pytest.mark.parametrize("side", [32, 128])
def test_every_region_has_an_anatomy(side):
    blotches = np.random.default_rng(0).integers(0, 256, (10, 10, 3), np.uint8)
    picture = Image.fromarray(blotches).resize((side + 3, side))
    bag = Regions(regions=2)(picture)
    tissue = TissueGraph().fit([bag])
    for region in (None, 1):
        captions, images = zip(*draw_region_anatomy(picture, bag, tissue, region), strict=True)
        assert len({image.size for image in images}) == 1
        assert len({image.tobytes() for image in images}) == 4
    assert f"{len(tissue.graphs(bag)[1].edges)} edges" in captions[2]
