import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cutis

REMARK = "Mrs Zebedee of Quince Lane"


@pytest.fixture(scope="module")
def cases(write_clinic, tmp_path_factory):
    """36 lesions with a photo of each modality. Older patients have more melanoma."""
    lesions = np.arange(36).repeat(2)
    return write_clinic(
        tmp_path_factory.mktemp("data") / "cases",
        patients=36,
        lesion_id=[f"L{k}" for k in lesions],
        modality=["dermoscopic", "clinical"] * 36,
        age=np.where(lesions % 7, 40 + lesions % 20 + 15 * (lesions % 3 == 0), np.nan),
        site=[REMARK if k < 6 else ["forearm", "scalp"][k % 2] for k in lesions],
        split=np.where(lesions < 27, "train", "test"),
    )


def test_the_main_results_are_per_lesion_and_show_each_part(evaluate, cases, tmp_path):
    run = evaluate(cases, covariate=["age", "site"], folds=3, out=tmp_path / "run")
    answers, (result,) = run.predictions, run.metrics["results"]
    assert list(answers["lesion_id"]) == [f"L{k}" for k in range(36)]
    auc = result["labels"]["melanoma"]["auc"]["value"]
    assert auc == pytest.approx(roc_auc_score(np.arange(36) % 3 == 0, answers["p_melanoma"]))
    parts = {part["part"]: part for part in run.metrics["contributions"]}
    alone = ("dermoscopic photos", "clinical photos", "photos", "covariates")
    assert list(parts) == [f"{name} alone" for name in alone]
    for part in parts.values():
        assert part["auc"]["value"] + part["gain"]["value"] == pytest.approx(auc)
    report = (tmp_path / "run" / "report.html").read_text()
    assert "covariates alone" in report
    assert "Zebedee" not in report
    assert cutis.compare(tmp_path / "run", run)["difference"].tolist() == [0]


def test_a_tested_lesions_truth_and_its_neighbours_values_do_not_reach_its_score(evaluate, cases):
    table = pd.read_csv(cases)
    changed = table.assign(age=table["age"].mask(table.index >= 60, 90))
    changed.loc[54:, "diagnosis"] = table["diagnosis"][:53:-1].to_numpy()
    options = {"covariate": "age", "fold_column": "split", "images": cases.parent}
    one, other = (evaluate(t, **options).predictions["p_melanoma"] for t in (table, changed))
    assert one[:3].tolist() == other[:3].tolist()
    assert (one[3:] != other[3:]).all()


def test_photos_of_both_modalities_get_their_own_results_and_thresholds(evaluate, cases):
    (result,) = evaluate(cases, folds=3).metrics["results"]
    subgroups = [(s["column"], s["value"], s["images"]) for s in result["subgroups"]]
    assert subgroups == [("modality", "dermoscopic", 36), ("modality", "clinical", 36)]
    assert list(result["modality_thresholds"]) == ["dermoscopic", "clinical"]


def test_a_lesion_in_two_folds_is_refused(evaluate, cases):
    table = pd.read_csv(cases).assign(fold=np.arange(1, 73) // 24 % 3)
    with pytest.raises(cutis.CutisError, match="has photos in several folds"):
        evaluate(table, images=cases.parent, per_lesion=True, fold_column="fold")


@pytest.mark.parametrize("target", [None, "diagnosis"])
def test_a_saved_model_screens_lesions_as_evaluate_did(cases, tiny_encoder, tmp_path, target):
    table = pd.read_csv(cases)
    table.loc[[5, 71], "image"] = ""  # Two photos were never taken.
    options = {"encoder": str(tiny_encoder), "settings": {"side": 32}, "images": cases.parent}
    options |= {"covariate": ["age", "site"], "target": target}
    cutis.train(table[:54], **options).save(tmp_path / "m.cutis")
    stored = (tmp_path / "m.cutis").read_bytes().lower()
    assert not any(word in stored for word in (b"zebedee", b"forearm", b"person-"))

    model = cutis.load_model(tmp_path / "m.cutis")
    screened = model.screen(table[54:], per_lesion=True, images=cases.parent)
    fitted = cutis.evaluate(table, fold_column="split", **options)
    saved = cutis.evaluate(table[54:], model=model, per_lesion=True, images=cases.parent)
    for answers in (fitted.predictions, saved.predictions):
        assert list(answers["image"]) == list(screened["image"])
        assert list(answers["decision"]) == list(screened["decision"])
        assert list(answers["p_melanoma"]) == pytest.approx(list(screened["p_melanoma"]), abs=1e-4)
    assert list(screened["note"].str.contains("without age")) == list(screened["age"] == "")
    if target:
        submitted = model.screen(table[54:70], submission="milk10k", images=cases.parent)
        assert list(submitted["MEL"]) == pytest.approx(list(screened["p_melanoma"][:8]), abs=1e-4)
    (bare,) = model.screen(cases.parent / table["image"][54]).to_dict("records")
    assert "without age, site" in bare["note"]
    assert 0 < bare["p_melanoma"] < 1


@pytest.mark.parametrize("named_by", ["lesion_id", "image"])
def test_a_file_that_answers_per_lesion_is_of_no_one_modality(cases, tmp_path, named_by):
    photos = pd.read_csv(cases).assign(score=np.random.default_rng(0).random(72))
    lesions = photos.groupby("lesion_id", as_index=False).agg({"image": ";".join, "score": "mean"})

    def scored(rows, name, **options):
        rows[[name, "score"]].to_csv(tmp_path / "scores.csv", index=False)
        return cutis.evaluate(cases, predictions=tmp_path / "scores.csv", **options)

    whole = scored(lesions, named_by)
    assert set(whole.evaluation.dataset.table["modality"]) == {"both"}
    compared = cutis.compare(whole, scored(photos, "image", per_lesion=True))
    assert compared[["images", "difference"]].to_numpy().tolist() == [[36, 0]]
    with pytest.raises(cutis.CutisError, match="again with --per-lesion"):
        cutis.compare(whole, scored(photos, "image"))
