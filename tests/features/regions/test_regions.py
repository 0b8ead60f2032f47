import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2luv
from skimage.measure import label
from sklearn.metrics import adjusted_rand_score

from cutis.data.bags import stretch
from cutis.errors import CutisError, UnusableImage
from cutis.features.regions.blocks import BlockClusters, BlockSift
from cutis.features.regions.extractor import Regions, colour_affinities, normalized_cut
from cutis.features.regions.superpixels import merge_strays
from cutis.storage.archive import pack, unpack

STAINS = np.array([(245, 245, 245), (110, 50, 140), (230, 150, 190)])
EXTRACTORS = [Regions, BlockSift, BlockClusters]


def layers(height=120, width=160, noise=6):
    """Three wavy bands, and the band of each pixel."""
    y, x = np.indices((height, width))
    truth = np.digitize(y / height + 0.06 * np.sin(9 * x / width), [0.25, 0.5])
    pixels = STAINS[truth] + np.random.default_rng(0).normal(0, noise, (height, width, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), truth


def check_regions(bag, floor):
    regions = bag.pixel_regions()
    sizes = np.bincount(regions.ravel())
    assert bag.instances.shape == (len(sizes), 9)
    assert len(sizes) <= 11
    assert sizes.min() >= floor
    assert label(regions + 1, connectivity=1).max() == len(sizes)
    assert np.isfinite(bag.instances).all()


def test_affinity_counts_each_pair_once():
    colours = np.array([[0.0, 0, 0], [2, 0, 0], [2, 6, 0]])
    weights = colour_affinities(colours, np.array([[0, 1], [1, 0], [0, 1], [2, 1]]), width=0.5)
    near, far = np.exp([-0.5, -4.5]) + 0.001
    assert weights == pytest.approx(np.array([[0, near, 0], [near, 0, far], [0, far, 0]]))


@pytest.mark.parametrize("k", [2, 5, 11])
def test_cut_finds_planted_groups(k):
    rng = np.random.default_rng(k)
    truth = rng.permutation(np.repeat(np.arange(k), rng.integers(5, 20, k)))
    weights = rng.random((len(truth),) * 2) * np.where(truth[:, None] == truth, 1, 0.01)
    assert adjusted_rand_score(truth, normalized_cut(weights + weights.T, k)) == 1


def test_strays_join_the_closest_colour():
    labels = np.array([[0, 0, 0, 1, 2, 2, 2, 0, 0]])
    luv = np.zeros((1, 9, 3), np.float32)
    luv[0, :, 0] = [10, 10, 10, 80, 90, 90, 90, 10, 10]
    assert merge_strays(labels, luv, floor=2).tolist() == [[0, 0, 0, 1, 1, 1, 1, 1, 1]]
    assert not merge_strays(labels, luv, floor=100).any()


def test_three_regions_are_the_three_layers():
    picture, truth = layers()
    regions = Regions(regions=3)(picture).pixel_regions()
    assert adjusted_rand_score(truth.ravel(), regions.ravel()) > 0.9


@pytest.mark.parametrize("seed", range(8))
def test_regions_are_connected_and_above_the_scaled_floor(seed):
    rng = np.random.default_rng(seed)
    blotches = rng.integers(0, 256, (*rng.integers(2, 40, 2), 3), np.uint8)
    bag = Regions()(Image.fromarray(blotches).resize(tuple(rng.integers(32, 260, 2))))
    check_regions(bag, floor=1500 * bag.pixels.size / (800 * 600))


def test_a_speck_on_glass_is_usable():
    pixels = np.full((64, 64, 3), 250, np.uint8)
    pixels[30:33, 30:33] = 200
    for extractor in EXTRACTORS:
        assert np.isfinite(extractor()(Image.fromarray(pixels)).instances).all()


def test_skin_fields_keep_their_colours_through_the_palette():
    if "CUTIS_TEST_DATA" not in os.environ:
        pytest.skip("CUTIS_TEST_DATA is not set")
    for path in sorted(Path(os.environ["CUTIS_TEST_DATA"], "skin_he").glob("*.jpg"))[::6]:
        picture = Image.open(path).convert("RGB")
        bag = Regions()(picture)
        check_regions(bag, floor=1500)
        assert len(bag.instances) >= 8
        errors = bag.palette[bag.pixels] - rgb2luv(np.asarray(Regions().working_field(picture)))
        assert np.linalg.norm(errors, axis=2).mean() < 4


@pytest.mark.parametrize(
    ("size", "working"),
    [((2048, 1536), (800, 600)), ((600, 800), (600, 800)), ((259, 66), (256, 64))],
)
def test_fields_are_reduced_and_never_enlarged(size, working):
    assert Regions().working_field(layers()[0].resize(size)).size == working


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_blank_and_tiny_pictures_are_refused(extractor):
    with pytest.raises(UnusableImage, match="blank"):
        extractor()(Image.new("RGB", (100, 100), (240, 200, 220)))
    with pytest.raises(UnusableImage, match="too small: 200 x 20"):
        extractor()(layers(20, 200)[0])


@pytest.mark.parametrize(
    "extractor",
    [
        Regions(regions=0),
        Regions(superpixels=5),
        Regions(working_area=0),
        Regions(affinity_width=float("nan")),
        BlockSift(descriptors=-1),
        BlockClusters(most_clusters=1),
    ],
)
def test_bad_settings_are_refused(extractor):
    with pytest.raises(CutisError, match="Set it to"):
        extractor.prepare()


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_bags_repeat_and_survive_storage(extractor):
    extractor().prepare()
    arrays = {}
    stored = unpack(pack(extractor()(layers()[0]), arrays), arrays)
    for name, value in vars(extractor()(layers()[0])).items():
        assert np.array_equal(getattr(stored, name), value)


def test_each_descriptor_sits_on_its_block():
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[21:24, 49:52] = 255
    bag = BlockSift()(Image.fromarray(pixels))
    assert bag.instances.shape == (16 * 24, 128)
    touched = np.argwhere(bag.instances.any(axis=1)[bag.regions])
    assert touched.mean(axis=0) == pytest.approx([5, 12])


@pytest.mark.parametrize("count", [1, 128, 129, 256])
def test_sampled_descriptors_keep_their_places(count):
    whole, sample = (BlockSift(descriptors=n)(layers()[0]) for n in (0, count))
    kept = sample.regions >= 0
    assert kept.sum() == len(sample.instances) == count
    assert np.array_equal(
        sample.instances[sample.regions[kept]], whole.instances[whole.regions[kept]]
    )


def test_block_clusters_grow_until_the_gain_is_small():
    truth = np.repeat([0, 1, 2], 16)[:, None].repeat(64, axis=1)
    picture = Image.fromarray(STAINS[truth].astype(np.uint8))
    bag = BlockClusters()(picture)
    assert adjusted_rand_score(truth.ravel(), stretch(bag.regions, truth.shape).ravel()) == 1
    lightness = rgb2luv(STAINS.astype(np.uint8))[:, 0]
    assert np.sort(bag.instances[:, 0]) == pytest.approx(np.sort(lightness), abs=0.01)
    counts = [len(BlockClusters(least_gain=gain)(layers()[0]).instances) for gain in (1, 0.1, 0)]
    assert (counts[0], counts[-1]) == (2, 16)
    assert all(fewer < more for fewer, more in pairwise(counts))


@pytest.mark.parametrize("k", [1, 11, 15, 16])
@pytest.mark.parametrize("side", [32, 64])
def test_symmetric_pictures_are_cut_repeatably(k, side):
    chequer = (np.indices((side, side)) // 8).sum(axis=0) % 2
    picture = Image.fromarray(STAINS[chequer].astype(np.uint8))
    first, second = (Regions(regions=k)(picture) for _ in range(2))
    assert 1 <= len(first.instances) <= k
    assert np.array_equal(first.regions, second.regions)
