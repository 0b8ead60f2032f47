"""Training, evaluating and annotating on slides that another tool has encoded."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.measure import points_in_poly

import cutis
from cutis.errors import CutisError


@pytest.fixture(scope="module")
def model(encoded_slides, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "lab.cutis"
    cutis.train(encoded_slides).save(path)
    return cutis.load_model(path)


def test_a_term_is_found_on_the_patch_that_shows_it(model, encoded_slides, tmp_path):
    (row,) = model.annotate(encoded_slides.with_name("s7.h5"), explain=tmp_path).itertuples()
    assert row.terms == "bodies"
    (shapes,) = tmp_path.glob("*.geojson")
    (feature,) = json.loads(shapes.read_text())["features"]
    rings = [polygon[0] for polygon in feature["geometry"]["coordinates"]]
    assert any(points_in_poly([(3.5 * 256, 1.5 * 256)], ring)[0] for ring in rings)


def test_each_unsuitable_input_gets_its_own_note(model, write_features, tmp_path):
    features = np.ones((4, 12))
    Image.new("RGB", (300, 300), "pink").save(tmp_path / "field.png")
    notes = {
        write_features(tmp_path / "clam.h5", features): "",
        write_features(tmp_path / "wide.h5", np.ones((4, 13))): "13 features",
        write_features(tmp_path / "other.h5", features, encoder="conch"): "from conch",
        write_features(tmp_path / "low.h5", features, target_magnification=10): "at 10x",
        write_features(tmp_path / "glass.h5", np.empty(0), np.empty((0, 2))): "blank",
        tmp_path / "field.png": "reads .h5 files",
    }
    results = model.annotate(list(notes))
    assert all(part in note for part, note in zip(notes.values(), results["note"], strict=True))
    assert list(results["p_nests"].notna()) == [True] + [False] * 5


def test_a_run_has_its_report_and_keeps_a_copied_slide_in_one_group(encoded_slides, tmp_path):
    data = shutil.copytree(encoded_slides.parent, tmp_path / "data")
    shutil.copy(data / "s0.h5", data / "s3.h5")
    run = cutis.evaluate(data, ["deep-miml", "mimlsvm"], folds=3, out=tmp_path / "run")
    assert run.evaluation.results[0].macro_auc.value > 0.9
    assert run.evaluation.dataset.groups[0] == run.evaluation.dataset.groups[3]
    assert "from uni_v1" in (tmp_path / "run" / "report.html").read_text()


def test_a_model_is_not_tested_on_its_own_slides(model, encoded_slides):
    with pytest.raises(CutisError, match="was trained on these"):
        cutis.evaluate(encoded_slides, model=model)


def test_slide_ids_find_their_files(encoded_slides):
    table = pd.DataFrame({"case_id": ["a", "b"], "slide_id": ["s1", "s2.svs"], "terms": ["x", ""]})
    dataset = cutis.load_dataset(table, images=encoded_slides.parent)
    assert [path.name for path in dataset.cases["content"]] == ["s1.h5", "s2.h5"]


def test_features_are_never_mixed_with_pictures_or_another_encoders(
    encoded_slides, write_features, tmp_path
):
    data = shutil.copytree(encoded_slides.parent, tmp_path / "data")
    with pytest.raises(CutisError, match=r"already made\. Drop encoder"):
        cutis.train(data, encoder="resnet18")
    write_features(data / "s0.h5", np.ones((4, 12)), encoder="conch")
    with pytest.raises(CutisError, match=r"s0\.h5: it has .* from conch"):
        cutis.train(data)
    Image.new("RGB", (64, 64)).save(data / "field.png")
    with pytest.raises(CutisError, match="either pictures or stored features"):
        cutis.train(pd.DataFrame({"image": ["s1.h5", "field.png"], "terms": "x"}), images=data)


def test_a_run_on_specimens_is_paired_with_a_file_of_its_predictions(encoded_slides, tmp_path):
    table = pd.read_csv(encoded_slides).assign(specimen=[f"S{row % 15}" for row in range(30)])
    reading = {"images": encoded_slides.parent, "bag_column": "specimen"}
    data = table.drop(columns=["patient_id", "diagnosis"])
    run = cutis.evaluate(data, folds=2, **reading)
    run.predictions.to_csv(tmp_path / "predictions.csv", index=False)
    again = cutis.evaluate(data, predictions=tmp_path / "predictions.csv", **reading)
    assert cutis.compare(run, again)[["images", "difference"]].values.tolist() == [[15, 0]]
