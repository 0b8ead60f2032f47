"""Files of every released format must keep opening. Add to stored/; never change what is there.

Each `answers.json` holds what the models that it names first answered. They learnt from generated
pictures, at float32, and some on the random networks `tiny-encoder` and `tiny-vgg.mat`.
`recalibrated-starter` is 0.2.0's starter, cut down and then recalibrated: it runs at float32, and
keeps 24 of its 622 landmarks (with a wider usual distance) and 8 of its training photos' marks.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.runs.saved import SavedRun

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())
FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_2_ANSWERS = json.loads((FORMAT_2 / "answers.json").read_text())


@pytest.mark.parametrize("method", EXPECTED)
def test_a_model_scores_its_synthetic_picture_as_it_did(method):
    model = cutis.load_model(FORMAT_1 / f"{method}.cutis")
    if model.job.decides:
        results = model.screen(FORMAT_1 / "synthetic-lesion.png")
    else:
        results = model.annotate(FORMAT_1 / "synthetic-section.png")
    # int8 networks round differently on different kinds of CPU.
    tolerance = 0.15 if getattr(model.extractor, "precision", "") == "int8" else 0.01
    np.testing.assert_allclose(results.filter(like="p_").iloc[0], EXPECTED[method], atol=tolerance)
    assert model.card.text()


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did_and_again_once_saved_anew(name, tmp_path):
    answers = dict(ANSWERS[name])
    weights, images = answers.pop("weights"), [FORMAT_1 / one for one in answers.pop("images")]
    model = cutis.load_model(FORMAT_1 / f"{name}.cutis", weights and FORMAT_1 / weights)
    model.save(tmp_path / "again.cutis")
    for opened in (model, cutis.load_model(tmp_path / "again.cutis")):
        results = opened.screen(images) if opened.job.decides else opened.annotate(images)
        for column, answer in answers.items():
            assert list(results[column]) == pytest.approx(answer, abs=1e-3), column
        assert opened.card.text()


@pytest.mark.usefixtures("tiny_starter_file")  # It tells timm of the lesion network's tiny shape.
@pytest.mark.parametrize("name", FORMAT_2_ANSWERS)
def test_a_model_of_format_2_answers_as_it_did(name):
    weights = None if name == "lesion-network" else FORMAT_1 / "tiny-encoder"
    photos = [FORMAT_1 / f"synthetic-lesion-{letter}.png" for letter in "ab"]
    table = pd.DataFrame({"image": photos, "lesion_id": ["a", "b"], "sex": ["female", "male"]})
    results = cutis.load_model(FORMAT_2 / f"{name}.cutis", weights).screen(table)
    for column, answer in FORMAT_2_ANSWERS[name].items():
        assert list(results[column]) == pytest.approx(answer, abs=1e-3), column


def test_every_method_of_the_format_has_a_model():
    methods = {cutis.load_model(path).method for path in FORMAT_1.glob("*.cutis")}
    assert len(methods) == 13


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    """Six photos that were sealed on another machine, and evaluated twice there."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    return shutil.copytree(FORMAT_1 / "sealed", tmp_path / "sealed") / "labels.csv"


def test_a_ledger_goes_on_counting(sealed):
    (file,) = sealed.parent.glob("cutis-ledger-*")
    before = file.read_text()
    (ledger,) = cutis.evaluate(sealed, model=FORMAT_1 / "bossanova.cutis").evaluation.ledgers
    assert [(entry.images, entry.labels_unchanged) for entry in ledger.entries] == [(6, True)] * 3
    assert file.read_text().startswith(before)


def test_a_seal_still_keeps_a_resized_copy_out_of_training(sealed, lesions):
    clinic = shutil.copytree(lesions.parent, sealed.parent / "clinic")
    with Image.open(min((sealed.parent / "images").iterdir())) as photo:
        photo.resize((240, 180)).save(min((clinic / "images").iterdir()))
    with pytest.raises(cutis.CutisError, match="Sealed images are never trained on"):
        cutis.train(clinic / "labels.csv", "wavelet-bow")


def test_a_run_folder_opens_and_compares():
    run = FORMAT_1 / "run"
    (stored,) = json.loads((run / "metrics.json").read_text())["results"]
    assert SavedRun.open(run).id
    (row,) = cutis.compare(run, run).to_dict("records")
    assert row["auc"] == pytest.approx(stored["labels"]["melanoma"]["auc"]["value"])
    assert row["difference"] == 0
