"""A lab's own diagnoses, learnt from sections as one distribution."""

import json

import numpy as np
import pandas as pd
import pytest

import cutis
from cutis.errors import CutisError
from cutis.jobs import ANNOTATION, SCREENING

CLASSES = ["molluscum", "morphea", "nevus"]


@pytest.fixture(scope="module")
def table(encoded_slides):
    rows = pd.read_csv(encoded_slides).drop(columns="terms")
    return rows.assign(image=[str(encoded_slides.with_name(name)) for name in rows["image"]])


@pytest.fixture(scope="module")
def model(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "lab.cutis"
    cutis.train(table[:24]).save(path)
    return cutis.load_model(path)


def test_new_slides_get_one_distribution_and_a_map_for_each_diagnosis(model, table, tmp_path):
    results = model.annotate(list(table["image"][24:]), explain=tmp_path)
    assert results[[f"p_{name}" for name in CLASSES]].sum(axis=1).tolist() == pytest.approx([1] * 6)
    assert list(results["terms"]) == list(table["diagnosis"][24:])
    assert results["diagnoses"][0].startswith("morphea (0.")
    page = next(tmp_path.glob("*s24*.html")).read_text()
    assert all(f"Evidence for {name}" in page for name in CLASSES)
    (evidence,) = model.learner.explain([model.features(table["image"][25])])
    assert evidence[:, 0].argmax() == 25 % 16


def test_a_run_has_the_multi_class_report(table, tmp_path):
    run = cutis.evaluate(table, folds=3, out=tmp_path / "run")
    assert run.evaluation.results[0].differential.balanced_accuracy.value > 0.85
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Confusion matrix" in page
    assert "Over all terms" not in page
    again = cutis.evaluate(table, predictions=tmp_path / "run" / "predictions.csv")
    confusions = (own.evaluation.results[0].differential.confusion for own in (run, again))
    assert next(confusions) == next(confusions)


def test_a_saved_model_counts_a_diagnosis_that_it_lacks_apart(model, table):
    new = table[24:].assign(diagnosis=[*table["diagnosis"][24:29], "keloid"], terms="x")
    figures = cutis.evaluate(new, model=model).evaluation.results[0].differential
    assert (figures.classes, figures.outside, np.trace(figures.confusion)) == (CLASSES, 1, 5)


def test_beside_terms_the_diagnoses_are_ranked_both_ways(encoded_slides, table, tmp_path):
    cutis.evaluate(encoded_slides, folds=3, out=tmp_path / "run")
    rankings = json.loads((tmp_path / "run" / "metrics.json").read_text())["diagnoses"]
    assert [ranking["route"] for ranking in rankings] == ["directly", "through the terms"]
    assert all(np.trace(ranking["differential"]["confusion"]) > 20 for ranking in rankings)
    assert "Ranking the diagnoses" in (tmp_path / "run" / "report.html").read_text()
    assert cutis.load_dataset(encoded_slides, target="diagnosis").labels == CLASSES
    with pytest.raises(CutisError, match="labelled with diagnoses, but terms"):
        cutis.evaluate(table, model=cutis.train(encoded_slides))


def test_fields_with_only_diagnoses_never_reach_the_screener(biopsies, lesions):
    fields, photos = (
        pd.DataFrame({"image": [str(path.parent / name) for name in pd.read_csv(path)["image"]]})
        for path in (biopsies, lesions)
    )
    fields, photos = (own[:24].assign(diagnosis=["nevus", "bcc"] * 12) for own in (fields, photos))
    assert cutis.load_dataset(fields).job == ANNOTATION
    assert cutis.load_dataset(photos).job == SCREENING
    assert cutis.load_dataset(fields, job="screening").job == SCREENING
    with pytest.raises(CutisError, match="encoder is for screening"):
        cutis.train(fields, "encoder")
    with pytest.raises(CutisError, match="lists tissue sections"):
        cutis.train(fields, target="melanoma")
    with pytest.raises(CutisError, match="look like stained sections"):
        cutis.load_dataset(pd.concat([fields[:6], photos[:6]]))


def test_diagnoses_are_merged_mapped_and_shared_within_a_specimen(table):
    written = ["Morphea ", "", "MORPHEA", "scleroderma", "n/a", "cyst", "nevus"]
    rows = table[:7].assign(diagnosis=written, part=[*"aabcdef"]).drop(columns="patient_id")
    mapping = {"Scleroderma": "morphea", "cyst": "skip"}
    dataset = cutis.load_dataset(rows, bag_column="part", mapping=mapping)
    assert dataset.truth.to_dict("list") == {"morphea": [1, 1, 1, 1, 0], "nevus": [0, 0, 0, 0, 1]}
    with pytest.raises(CutisError, match='specimen a is both "morphea" and "scleroderma"'):
        cutis.load_dataset(rows.assign(part="a"), bag_column="part")


def test_a_remark_about_one_patient_is_no_class(table):
    rows = table.assign(diagnosis=["same as Ann Example's last", *table["diagnosis"][1:]])
    assert cutis.train(rows).labels == CLASSES


def test_methods_of_terms_are_refused(table):
    with pytest.raises(CutisError, match=r"only diagnoses\. Use deep-miml"):
        cutis.train(table, "mimlsvm")
