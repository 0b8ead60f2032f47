"""The starter's builder, from end to end, on generated photos and a tiny network."""

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image

import cutis
from cutis.features.networks import skin
from cutis.learn.lesion_network import outlining, starting
from cutis.model.preparation import checked
from cutis.starter import assembling, bank, building, card, operating_point, trial, trunk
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
def small(tiny_starter_file, monkeypatch, tmp_path):
    for name, value in (SMALL | {"EPOCHS": 1, "PRECISION": "float32"}).items():
        monkeypatch.setattr(bank, name, value)
    for name, value in {"GLANCES": 8, "CLOSE_LOOKS": 8, "STEPS": 5}.items():
        monkeypatch.setattr(outlining, name, value)
    monkeypatch.setattr(trial, "LEFT_OUT", ("north",))
    for module in (card, operating_point):
        monkeypatch.setattr(module, "FEWEST_CASES", 1)
    monkeypatch.setattr(trial, "KEPT_BACK", 0.4)
    monkeypatch.setattr(assembling, "PRECISION", "float32")
    for name, value in {"EPOCHS": 1, "BATCH_SIZE": 8}.items():
        monkeypatch.setattr(trunk, name, value)
    monkeypatch.setattr(skin, "STARTER", tmp_path / "built.cutis")
    monkeypatch.setattr(starting, "ADDITIONS", tmp_path / "additions.npz")
    for module in (bank, starting):
        monkeypatch.setattr(module, "load_pretrained", tiny_backbone)


def tiny_backbone(_):
    torch.manual_seed(0)
    return timm.create_model("vit_cutis_test", img_size=196)


def test_the_trial_tests_no_group_that_it_trains_on(sources, small):
    groups, parts = sources.dataset.groups, trial.Trial.of(sources)
    assert min(len(parts.outside), len(parts.inside), len(parts.train)) > 0
    assert not set(groups[parts.train]) & set(groups[parts.held_out])


def test_the_builder_writes_a_starter_and_its_public_start(sources, small, monkeypatch):
    made = bank.Bank.of(sources)
    monkeypatch.setattr(bank.Bank, "of", lambda _: made)
    building.build(sources)
    model = cutis.load_model(skin.STARTER)
    assert {result.subset for result in model.card.results} >= {"north, clinical", "trunk"}
    assert model.screen(sources.dataset.cases["content"][3])["decision"][0] != "error"

    start, trained = starting.starting_trunk(skin.PUBLIC_START), model.extractor.weights
    for name in ("outline_head.0.weight", "blocks.1.attn.proj.weight"):
        np.testing.assert_allclose(start.array(name), made.start.state_dict()[name], atol=1e-6)
    name = "outline_head.0.weight"
    assert not np.allclose(trained.array(name), start.array(name))
