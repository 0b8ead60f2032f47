import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import cutis
from cutis.data.loading import combine
from cutis.data.synthetic_lesions import write_lesions
from cutis.features.networks.skin import STARTER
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
    assert starter.learner.diagnosis_shares.sum() == pytest.approx(1)
    assert STARTER.stat().st_size < 40e6
    card = " ".join(starter.card.text())
    for fact in ("CC BY-NC", "dark skin is not established", "body site", "tone 3", "clinical"):
        assert fact in card


def test_a_retake_names_its_cause(starter, milk, real_data):
    photo = Image.open(milk.cases["content"][0])
    pictures = {
        "too blurred": photo.filter(ImageFilter.GaussianBlur(14)),
        "too dark": photo.point(lambda level: 0.08 * level),
        "does not look like a photo of skin": min((real_data / "consep" / "images").iterdir()),
    }
    assert starter.screen(list(pictures.values()))["note"].tolist() == list(pictures)


def test_the_skin_beside_a_small_lesion_is_a_retake(starter, milk):
    files = milk.cases["content"][milk.column("image_type").str.startswith("clinical")][:20]
    corners = [Image.open(file).crop((0, 0, 180, 135)) for file in files]
    assert (starter.screen(corners)["note"] == "no lesion in view").mean() > 0.5


def test_a_white_border_changes_no_score(starter, milk):
    photo = Image.open(milk.cases["content"][0]).resize((400, 300))
    scores = starter.screen([photo, ImageOps.expand(photo, 40, "white")])["p_melanoma"]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


def test_cancers_that_it_was_trained_on_are_referred_and_some_nevi_are_not(starter, milk):
    def decisions(diagnosis):
        photos = milk.cases["content"][milk.cases["diagnosis"] == diagnosis][:10]
        return list(starter.screen(list(photos))["decision"])

    assert decisions("melanoma") == decisions("basal cell carcinoma") == ["refer"] * 10
    assert "routine" in decisions("nevus")


def test_the_outline_follows_a_mask_and_holds_the_heat(starter, real_data):
    mask = min((real_data / "ham10000" / "masks").iterdir())
    name = mask.stem.removesuffix("_segmentation")
    photo = Image.open(next((real_data / "ham10000" / "images").glob(f"{name}.*")))
    features, heat = features_and_heat(starter, photo)
    np.testing.assert_array_equal(features, starter.features(photo))

    def lesion(side):
        grey = Image.open(mask).convert("L")
        return np.asarray(grey.resize((side, side), box=heat.box_in(photo.size))) > 60

    assert ((heat.outline > 0.5) == lesion(len(heat.outline))).mean() > 0.85
    assert lesion(len(heat.cells)).ravel()[heat.cells[..., 0].argmax()]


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
        assert ("drop --model" if "--model" in command else "dinov2-small") in refused.stderr


def test_only_the_remembered_groups_leave_a_mixed_dataset(milk, tmp_path):
    known, new = milk.take(np.arange(4)), cutis.load_dataset(write_lesions(tmp_path, patients=40))
    dataset = new_to_encoders(checked(combine([known, new])), [Encoder("skin").pinned()])
    assert (len(dataset), len(dataset.left_out) - len(milk.left_out)) == (80, 4)
