"""HDF5 files of patch features: their layout, their places and their faults."""

import h5py
import numpy as np
import pytest

from cutis.data.bags import stretch
from cutis.data.images.reading import images_among
from cutis.data.slides import feature_files
from cutis.data.slides.feature_files import FeatureFile
from cutis.errors import UnreadableImage

FEATURES = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float16)


@pytest.mark.parametrize("kind", ["<f2", ">f4", "<f8"])
def test_the_features_and_their_digest_do_not_depend_on_how_they_were_saved(
    tmp_path, write_features, monkeypatch, kind
):
    plain = FeatureFile.open(write_features(tmp_path / "a.h5", FEATURES)).digest()
    monkeypatch.setattr(feature_files, "NUMBERS_AT_ONCE", 20)
    file = FeatureFile.open(write_features(tmp_path / "b.h5", FEATURES.astype(kind), name="b"))
    assert np.array_equal(file, FEATURES)
    assert file.digest() == plain


@pytest.mark.parametrize("layout", [{}, {"chunks": (1, 5)}, {"chunks": (64, 2), "compression": 1}])
def test_blocks_and_samples_do_not_depend_on_the_chunks(tmp_path, monkeypatch, layout):
    features = np.arange(3500, dtype=np.float32).reshape(700, 5)
    with h5py.File(tmp_path / "a.h5", "w") as written:
        written.create_dataset("features", data=features, **layout)
        written["coords"] = np.zeros((700, 2))
    monkeypatch.setattr(feature_files, "NUMBERS_AT_ONCE", 1500)
    file = FeatureFile.open(tmp_path / "a.h5")
    assert np.array_equal(file, features)
    sample = file.sample(50, np.random.default_rng(0))
    assert np.array_equal(sample, features[np.unique(sample[:, 0]).astype(int) // 5])


def test_patches_lie_where_trident_says(tmp_path, write_features):
    said = {
        "patch_size": 256,
        "patch_size_level0": 512,
        "level0_width": 4096,
        "level0_height": 2048,
    }
    coords = [(1024, 512), (3584, 1536)]
    file = FeatureFile.open(write_features(tmp_path / "a.h5", FEATURES[:2], coords, **said))
    expected = np.full((2048, 4096), -1)
    expected[512:1024, 1024:1536], expected[1536:, 3584:] = 0, 1
    assert file.size == (4096, 2048)
    assert np.array_equal(stretch(file.regions, expected.shape), expected)


def test_clams_patches_are_placed_though_each_piece_has_its_own_lattice(tmp_path, write_features):
    coords = np.array([(10, 7), (522, 7), (10, 519), (3333, 901), (3845, 901), (3333, 1413)])
    file = FeatureFile.open(write_features(tmp_path / "a.h5", FEATURES, coords))
    assert file.size == (3845 + 512, 1413 + 512)
    pixels = stretch(file.regions, file.size[::-1])
    for number, (x, y) in enumerate(coords):
        assert (pixels[y + 70 : y + 442, x + 70 : x + 442] == number).all()
    assert (pixels[:, 1200:3200] == -1).all()


@pytest.mark.parametrize(
    ("features", "coords", "said"),
    [
        (FEATURES * np.nan, None, "NaN"),
        (np.full((6, 5), 1e300), None, "infinity"),
        (FEATURES, np.zeros((5, 2)), "have shape"),
        (FEATURES[0], np.zeros((6, 2)), "slide encoder"),
        (FEATURES, np.full((6, 2), -9), "outside the slide"),
        (FEATURES.astype("S4"), None, "not an array of numbers"),
        (np.zeros((1, 9000)), None, "over the limit"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, write_features, features, coords, said):
    with pytest.raises(UnreadableImage, match=said):
        FeatureFile.open(write_features(tmp_path / "a.h5", features, coords)).digest()


def test_a_folder_offers_its_features_and_damaged_files_but_no_other_data(tmp_path, write_features):
    good, cut, patches = (tmp_path / name for name in ("a.h5", "b.h5", "a_patches.h5"))
    cut.write_bytes(write_features(good, FEATURES).read_bytes()[:900])
    with h5py.File(patches, "w") as file:
        file["coords"] = np.zeros((3, 2))
    assert images_among([good, cut, patches]) == [good, cut]
    with pytest.raises(UnreadableImage, match="damaged or truncated"):
        FeatureFile.open(cut)
    with pytest.raises(UnreadableImage, match='no "features", only: coords'):
        FeatureFile.open(patches)


def test_a_file_that_changes_during_a_run_is_noticed(tmp_path, write_features):
    file = FeatureFile.open(write_features(tmp_path / "a.h5", FEATURES))
    write_features(tmp_path / "a.h5", FEATURES[:3])
    with pytest.raises(UnreadableImage, match="changed"):
        np.asarray(file)
