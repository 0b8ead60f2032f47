import numpy as np
import pytest
from PIL import Image

from cutis.data.bags import CellBag
from cutis.data.synthetic_biopsies import draw_section
from cutis.features.tiles.encoded_regions import EncodedRegions
from cutis.features.tiles.extractor import TissueTiles
from cutis.features.tiles.grid import MOST_CELLS, Tiling, pool


def colours(kind=TissueTiles, **settings):
    """An extractor whose tokens are the mean colours of their patches."""
    extractor = kind(side=64, stain_probes=False, **settings)
    vars(extractor)["_network"] = lambda tile: tile.reshape(16, 4, 16, 4, 3).mean(
        (1, 3), np.float32
    )
    return extractor


@pytest.mark.parametrize("size", [(256, 256), (100, 700), (2048, 1536), (333, 901)])
def test_each_cell_describes_its_own_place(size):
    x, y = np.meshgrid(*(20 + np.arange(side) * 200 / max(size) for side in size))
    picture = Image.fromarray(np.dstack([x, y, 0 * x]).astype(np.uint8))
    bag = colours()(picture)
    assert sorted(bag.regions.ravel()) == list(range(len(bag.instances)))
    expected = np.asarray(picture.resize(bag.regions.shape[::-1], Image.Resampling.BOX))
    assert np.asarray(bag)[bag.regions] == pytest.approx(expected, abs=5)


def test_a_large_field_keeps_its_scale_and_its_glass_is_skipped():
    field = Image.new("RGB", (2048, 1536), (240, 240, 236))
    field.paste(draw_section([], np.random.default_rng(0)), (1100, 520))
    rows, columns = np.nonzero(colours()(field).regions >= 0)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (32, 47, 64, 95)


def test_a_pale_field_is_still_described():
    assert len(colours()(Image.new("RGB", (256, 256), "white")).instances) == 256


def test_another_scale_gives_the_same_cells():
    field, extractor = draw_section([], np.random.default_rng(0)), colours(working_mpp=0.5)
    finer = extractor.of_field(field.resize((640, 480)), extractor.zoom(0.25))
    assert np.asarray(finer) == pytest.approx(np.asarray(extractor(field)), abs=3)


@pytest.mark.parametrize("side", [3000, 7000, 15_000, 32_000])
def test_cells_stay_bounded_as_a_slide_grows(side):
    tiling, tiles = Tiling.of((side, side), 256, np.ones((64, 64), dtype=bool))
    assert MOST_CELLS / 4 < tiling.number(tiles).max() < MOST_CELLS


@pytest.mark.parametrize("tokens", [7, 14, 16])
def test_pooling_keeps_the_mean(tokens):
    grid = np.random.default_rng(0).random((tokens, tokens, 3))
    assert pool(grid, 2).mean((0, 1)) == pytest.approx(grid.mean((0, 1)))
    assert pool(np.ones_like(grid), 16) == pytest.approx(1)


def test_bytes_hold_cells_to_half_a_step():
    cells = np.random.default_rng(0).normal(size=(16, 3)).astype(np.float32) * [1, 100, 0]
    bag = CellBag.of(cells.astype(np.float32), np.arange(16).reshape(4, 4), cells[:0], True)
    assert (np.abs(np.asarray(bag) - cells) <= 0.51 * bag.step).all()
    assert (np.asarray(bag.thinned()) == np.asarray(bag)[[0, 2, 8, 10]]).all()


def test_a_region_is_the_mean_of_what_lies_in_it():
    picture = Image.new("RGB", (512, 256), (200, 100, 180))
    picture.paste((80, 40, 140), (256, 0, 512, 256))
    bag = colours(EncodedRegions, regions=2)(picture)
    found = bag.instances[bag.regions[0, [0, -1]]]
    assert found == pytest.approx(np.array([[200, 100, 180], [80, 40, 140]]), abs=4)


@pytest.mark.parametrize("name", ["resnet10t", "convnext_atto", "swin_tiny_patch4_window7_224"])
def test_other_architectures_give_a_grid(name):
    import timm
    import torch

    from cutis.features.networks.backbones import TokenGrid

    backbone = timm.create_model(name, num_classes=0).eval()
    with torch.inference_mode():
        grid = TokenGrid(backbone, ())(torch.zeros(1, 224, 224, 3, dtype=torch.uint8))
    assert grid.shape == (1, 7, 7, backbone.num_features)
