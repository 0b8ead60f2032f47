"""`evaluate` measures what `screen` does."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter

import cutis
from cutis.features.photos.quality import Quality
from cutis.model.judging import NO_LESION, UNUSUAL
from cutis.report.run import annotation, screening

SPOILT = {
    0: lambda photo: photo.point(lambda level: level // 10),
    2: lambda photo: Image.new("RGB", photo.size, "tan"),
    4: lambda photo: photo.filter(ImageFilter.GaussianBlur(12)),
    5: lambda photo: photo.resize((20, 20)),
}
"""By row. The first shows a melanoma, and the last two are one lesion's."""
STRANGE = 8


@pytest.fixture(scope="module")
def options(tiny_encoder):
    return {"encoder": str(tiny_encoder), "settings": {"side": 32}, "sensitivity": 0.8}


def with_lesions(table):
    rows = pd.read_csv(table)
    rows.assign(lesion_id=rows["patient_id"]).to_csv(table, index=False)
    return table


@pytest.fixture(scope="module")
def training(write_clinic, tmp_path_factory):
    return with_lesions(write_clinic(tmp_path_factory.mktemp("data") / "old", patients=45))


@pytest.fixture(scope="module")
def model(training, options):
    return cutis.train(training, **options)


@pytest.fixture(scope="module")
def mixed(write_clinic, tmp_path_factory):
    """Some photos are spoilt, one is strange, and the last lesion was seen at two visits."""
    dates = ["2024-03-01"] * 47 + ["2025-03-01"]
    table = write_clinic(tmp_path_factory.mktemp("data") / "new", seed=1, taken=dates)
    paths = [table.parent / name for name in pd.read_csv(table)["image"]]
    for row, spoil in SPOILT.items():
        spoil(Image.open(paths[row])).save(paths[row])
    red, green, blue = Image.open(paths[STRANGE]).split()
    Image.merge("RGB", (red.point(lambda level: level // 4), green, blue)).save(paths[STRANGE])
    return with_lesions(table)


@pytest.fixture
def folder(model, mixed, tmp_path):
    cutis.evaluate(mixed, model=model, by="taken", out=tmp_path / "run")
    return tmp_path / "run"


def assert_agree(run, model, table):
    photos, lesions = model.screen(table), model.screen(table, per_lesion=True)
    for column in ("image", "decision"):
        assert list(run.predictions[column]) == list(photos[column])
    np.testing.assert_allclose(run.predictions["p_melanoma"], photos["p_melanoma"], atol=1e-5)
    pooled = run.evaluation.predictions[0].per_lesion
    assert list(pooled.decisions) == list(lesions["decision"])
    np.testing.assert_allclose(pooled.probabilities[:, 0], lesions["p_melanoma"], atol=1e-5)
    return photos, lesions


def shares(results):
    melanoma = results["diagnosis"] == "melanoma"
    decisions = results["decision"]
    return [decisions[melanoma].eq("refer").mean(), decisions[~melanoma].eq("routine").mean()]


def test_a_saved_model_decides_as_screen_does(model, mixed):
    run = cutis.evaluate(mixed, model=model)
    photos, lesions = assert_agree(run, model, mixed)
    assert list(photos.index[photos["decision"] == "retake"]) == list(SPOILT)
    assert UNUSUAL in photos["note"][STRANGE]
    assert set(lesions["decision"]) == {"refer", "routine", "retake"}
    assert len(lesions) == 25
    per_photo = run.metrics["results"][0]["labels"]["melanoma"]
    for scores, results in ((per_photo, photos), (per_photo["per_lesion"], lesions)):
        measured = [scores[name]["value"] for name in ("sensitivity", "specificity")]
        assert measured == pytest.approx(shares(results))
        assert scores["positives"] + scores["negatives"] == len(results)


def test_a_test_set_is_decided_as_by_the_model_that_train_saves(training, options, model, mixed):
    assert_agree(cutis.evaluate(training, test=mixed, **options), model, mixed)


def test_a_fold_is_decided_as_by_a_model_trained_on_the_others(options, mixed):
    table = mixed.with_name("folds.csv")
    rows = pd.read_csv(mixed).assign(part=["a"] * 4 + ["b"] * 20 + ["a"] * 24)
    rows.to_csv(table, index=False)
    answers = cutis.evaluate(table, fold_column="part", **options).predictions
    screened = cutis.train(table, where="part=a", **options).screen(table)
    in_b = rows["part"] == "b"
    assert list(answers["decision"][in_b]) == list(screened["decision"][in_b])
    assert list(answers["decision"][[2, 5]]) == ["retake", "retake"]


def test_a_picture_that_is_no_lesion_photo_is_a_retake_in_both(model, mixed):
    strict = replace(model, triage=replace(model.triage, retake_novelty=1.0))
    photos, _ = assert_agree(cutis.evaluate(mixed, model=strict), strict, mixed)
    assert (photos["decision"][STRANGE], photos["note"][STRANGE]) == ("retake", NO_LESION)


def test_the_run_folder_keeps_and_counts_retakes(folder):
    answers = pd.read_csv(folder / "predictions.csv")
    assert list(answers.index[answers["p_melanoma"].isna()]) == list(SPOILT)
    assert set(answers["decision"][list(SPOILT)]) == {"retake"}
    (result,) = json.loads((folder / "metrics.json").read_text())["results"]
    referral = result["referral"]
    assert (referral["retakes"], referral["cancer_retakes"]) == (4, 1)
    assert referral["positives"]["melanoma"]["retake"] == 1
    assert sum(referral["negatives"].values()) == 32
    assert [subgroup["retakes"] for subgroup in result["subgroups"]] == [4, 0]
    assert "4 retakes, 1 of them of a cancer" in (folder / "report.html").read_text()


def test_a_run_with_retakes_reruns_and_compares(folder, model):
    assert cutis.rerun(folder, model=model).matches
    (row,) = cutis.compare(folder, folder).to_dict("records")
    (result,) = json.loads((folder / "metrics.json").read_text())["results"]
    assert row["auc"] == pytest.approx(result["labels"]["melanoma"]["auc"]["value"])
    assert "without 4 images" in row["note"]


def test_a_run_from_before_decisions_is_rerun_on_its_scores(model, folder):
    metrics = json.loads((folder / "metrics.json").read_text())
    (result,) = metrics["results"]

    def matches():
        (folder / "metrics.json").write_text(json.dumps(metrics))
        return cutis.rerun(folder, model=model).matches

    result["labels"]["melanoma"]["specificity"]["value"] += 0.1
    assert not matches()
    result["referral"] = {name: result["referral"][name] for name in ("referred", "routine")}
    assert matches()
    result["labels"]["melanoma"]["auc"]["value"] -= 0.1
    assert not matches()


def test_predictive_values_are_those_of_the_decisions(model, mixed):
    run = cutis.evaluate(mixed, model=model, prevalence=1 / 3)
    (values,) = run.metrics["results"][0]["labels"]["melanoma"]["predictive_values"]
    melanoma = pd.read_csv(mixed)["diagnosis"].eq("melanoma")
    share = melanoma.groupby(run.predictions["decision"]).mean()
    assert values["positive"] == pytest.approx(share["refer"])
    assert values["negative"] == pytest.approx(1 - share["routine"])


def test_a_set_of_nothing_but_retakes_still_has_a_report(model, mixed, tmp_path):
    exacting = replace(model, triage=replace(model.triage, limits=Quality(side=1000)))
    run = cutis.evaluate(mixed, model=exacting, out=tmp_path)
    assert set(run.predictions["decision"]) == {"retake"}
    assert "48 retakes, 16 of them of a cancer" in (tmp_path / "report.html").read_text()


def test_a_cancer_that_no_label_looks_for_counts_among_the_retakes(model, mixed):
    rows = pd.read_csv(mixed)
    rows.loc[[4, 5], "diagnosis"] = "basal cell carcinoma"
    rows.to_csv(mixed.with_name("carcinoma.csv"), index=False)
    (result,) = cutis.evaluate(mixed.with_name("carcinoma.csv"), model=model).metrics["results"]
    assert result["referral"]["cancer_retakes"] == 3


def test_only_wrong_decisions_are_shown_as_errors(model, mixed):
    run = cutis.evaluate(mixed, model=model)
    page = screening.cases_page(run.evaluation, [])
    errors = page[: page.index("retakes, positives first")]
    answers = run.predictions.assign(melanoma=pd.read_csv(mixed)["diagnosis"] == "melanoma")
    wrong = answers["decision"] == np.where(answers["melanoma"], "routine", "refer")
    assert 0 < wrong.sum() <= 12
    assert [f"<b>{image}</b>" in errors for image in answers["image"]] == list(wrong)


def test_only_wrong_terms_are_shown_as_errors(biopsies, tmp_path):
    dataset = cutis.load_dataset(biopsies)
    scores = (0.2 + 0.6 * dataset.truth.fillna(0)).add_prefix("p_")
    scores.iloc[3, 0] = 1 - scores.iloc[3, 0]
    scores.assign(image=dataset.cases["image"]).to_csv(tmp_path / "scores.csv", index=False)
    page = annotation.cases_page(
        cutis.evaluate(biopsies, predictions=tmp_path / "scores.csv").evaluation, []
    )
    errors = page[page.index("the worst errors") :]
    shown = [image for image in dataset.cases["image"] if f"<b>{image}</b>" in errors]
    assert shown == [dataset.cases["image"][3]]
