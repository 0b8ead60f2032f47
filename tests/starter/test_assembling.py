"""The starter's builder, from end to end, on generated photos and a tiny network."""

import numpy as np
import pandas as pd
import pytest
import timm
from PIL import Image

import cutis
from cutis.features.lesion_network.looks import LesionLooks
from cutis.learn.lesion_network import outlining
from cutis.learn.lesion_network.recipe import Recipe
from cutis.model.preparation import checked
from cutis.starter import assembling, bank, trials
from cutis.starter.sources import LABELS, Sources

SMALL = {"DRAWINGS": 2, "VARIED_PARTS": 2, "CLOSE_LOOKS_IN_A_PART": 8, "GLANCES_IN_A_PART": 8}


@pytest.fixture
def sources(lesions, tmp_path):
    dataset = checked(cutis.load_dataset(lesions))
    dataset = dataset.with_labels(LABELS, dataset.policy)
    Image.linear_gradient("L").point(lambda level: 255 * (90 < level < 160)).save(
        tmp_path / "m.png"
    )
    photos = pd.DataFrame(
        {
            "clinic": np.array(["north", "south"])[dataset.groups % 2],
            "modality": np.resize(["dermoscopic", "clinical"], len(dataset)),
            "diagnosis": np.where(dataset.y[:, 0] == 1, "melanoma", "nevus"),
            "site": "trunk",
            "skin": "",
            "mask": [tmp_path / "m.png"] * 8 + [None] * (len(dataset) - 8),
        }
    )
    return Sources(dataset, photos, [])


@pytest.fixture
def small(tiny_starter_file, monkeypatch):
    for name, value in (
        SMALL | {"EPOCHS": 1, "CORRECTING_EPOCHS": 1, "PRECISION": "float32"}
    ).items():
        monkeypatch.setattr(bank, name, value)
    for name, value in {"GLANCES": 8, "CLOSE_LOOKS": 8, "STEPS": 5}.items():
        monkeypatch.setattr(outlining, name, value)
    for module in (assembling, trials):
        monkeypatch.setattr(module, "LEFT_OUT", ((("north",), 0.4), (("south",), 0)))
    monkeypatch.setattr(assembling, "FEWEST_TO_REPORT", 1)
    monkeypatch.setattr(Recipe, "batch_size", 4)
    monkeypatch.setattr(
        bank, "load_pretrained", lambda _: timm.create_model("vit_cutis_test", img_size=196)
    )


def test_no_trial_tests_a_group_that_it_trains_on(sources, small):
    groups = sources.dataset.groups
    for trial in trials.trials_of(sources):
        assert len(trial.outside)
        assert not set(groups[trial.train]) & set(groups[np.r_[trial.outside, trial.inside]])


def test_the_built_starter_scores_as_its_bank_does(sources, small, monkeypatch, tmp_path):
    made = bank.Bank.of(sources)
    monkeypatch.setattr(bank.Bank, "of", lambda _: made)
    assembling.built(sources).save(tmp_path / "built.cutis")
    model = cutis.load_model(tmp_path / "built.cutis")
    assert {result.subset for result in model.card.results} >= {"north, clinical", "trunk"}
    weights = model.extractor.weights
    scored = LesionLooks.of(weights, "float32")(Image.open(sources.dataset.cases["content"][3]))
    np.testing.assert_allclose(made.features(weights, np.array([3]))[0], scored, atol=0.02)
