import numpy as np
import pytest
import skimage.data
from PIL import Image

import cutis
from cutis.data.loading import combine
from cutis.data.synthetic_lesions import write_lesions
from cutis.features.networks.skin import ASSETS, first_edition
from cutis.features.photos.encoder import Encoder
from cutis.model.heat_maps import features_and_heat
from cutis.model.leaks import new_to_encoders
from cutis.model.preparation import checked


@pytest.fixture(scope="module")
def starter():
    return cutis.load_model()


@pytest.fixture(scope="module")
def milk(real_data):
    return cutis.load_dataset(real_data / "milk10k")


def test_what_is_shipped(starter):
    assert starter.labels == ["melanoma", "malignant"]
    assert starter.extractor.encoder == first_edition()
    assert (ASSETS / f"{first_edition()}.zip").stat().st_size < 15e6
    card = " ".join(starter.card.text())
    for fact in ("CC BY-NC", "dark skin is not established", "refitted", "skin tone 3", "clinical"):
        assert fact in card


def test_other_pictures_are_retakes_or_referred(starter):
    pictures = [skimage.data.chelsea(), skimage.data.page(), skimage.data.immunohistochemistry()]
    cat, page, brown_stain = starter.screen(pictures)["decision"]
    assert cat == page == "retake"
    assert brown_stain != "routine"  # Too like a lesion to be turned away, but unusual.


def test_cancers_that_it_was_trained_on_are_referred_and_some_nevi_are_not(starter, milk):
    def decisions(diagnosis):
        photos = milk.cases["content"][milk.cases["diagnosis"] == diagnosis][:10]
        return list(starter.screen(list(photos))["decision"])

    assert decisions("melanoma") == decisions("basal cell carcinoma") == ["refer"] * 10
    assert "routine" in decisions("nevus")


def test_the_heat_map_has_a_cell_per_patch(starter, milk):
    photo = Image.open(milk.cases["content"][0])
    features, heat = features_and_heat(starter, photo)
    np.testing.assert_array_equal(features, starter.features(photo))
    heat = heat.cells
    assert heat.shape == (16, 16, 2)
    np.testing.assert_allclose(heat.mean(axis=(0, 1)), 0, atol=1e-3 * heat.std())


def test_shrunken_copies_of_its_training_photos_are_never_scored(cli, milk, tmp_path):
    for row, case in milk.cases.groupby("diagnosis").head(6).iterrows():
        (tmp_path / "data" / case.diagnosis).mkdir(parents=True, exist_ok=True)
        small = Image.open(case.content).resize((373, 280))
        small.save(tmp_path / "data" / case.diagnosis / f"{row}.webp", quality=75)
    for command in (
        ["evaluate", "--encoder", "skin"],
        ["evaluate", "--model", "starter"],
        ["train", "--encoder", "skin"],
    ):
        refused = cli(*command, tmp_path / "data", "--out", tmp_path / "out.cutis")
        assert refused.status == 2
        assert "--encoder dinov2-small" in refused.stderr


def test_only_the_remembered_groups_leave_a_mixed_dataset(milk, tmp_path):
    known, new = milk.take(np.arange(4)), cutis.load_dataset(write_lesions(tmp_path, patients=40))
    dataset = new_to_encoders(checked(combine([known, new])), [Encoder("skin").pinned()])
    assert (len(dataset), len(dataset.left_out) - len(milk.left_out)) == (80, 4)
