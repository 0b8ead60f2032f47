"""What a model on the lesion network does, whatever its weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import cutis
from cutis.data.labels.modalities import stated_modality
from cutis.features.lesion_network.answers import BARE_SKIN, BLURRED, VERDICTS
from cutis.features.networks import skin
from cutis.learn.calibration import Calibration
from cutis.starter.operating_point import modality_thresholds
from cutis.storage.cache import cache_sizes

CANCERS = ["melanoma", "basal cell carcinoma", "squamous cell carcinoma", "other malignant"]


@pytest.fixture
def photos(lesions):
    return list(cutis.load_dataset(lesions).cases["content"][:4])


def check_sums(results):
    np.testing.assert_allclose(results.filter(regex="^d_").sum(axis=1), 1)
    np.testing.assert_allclose(results["d_melanoma"], results["p_melanoma"])
    cancers = results[[f"d_{name}" for name in CANCERS]].sum(axis=1)
    np.testing.assert_allclose(cancers, results[["p_melanoma", "p_malignant"]].max(axis=1))


def test_the_labels_follow_from_one_distribution(tiny_starter, photos):
    results = tiny_starter.screen(photos, differential=True)
    check_sums(results)
    logits = tiny_starter.learner.logits([tiny_starter.features(photo) for photo in photos])
    np.testing.assert_allclose(results.filter(regex="^d_"), softmax(logits, axis=1))
    assert not len(tiny_starter.screen(photos).filter(regex="^d_").columns)


def test_they_still_do_after_recalibration_and_over_turns_and_lesions(tiny_starter, photos):
    tiny_starter.learner.calibration_ = Calibration(*np.array([[0.5, 0.5], [-2, -1], [0.1, 0.1]]))
    table = pd.DataFrame({"image": photos, "lesion_id": list("aabb")})
    check_sums(tiny_starter.screen(table, per_lesion=True, turns=True, differential=True))


def test_a_failed_photo_has_an_empty_differential(tiny_starter, photos):
    results = tiny_starter.screen([photos[0], b"no photo"], differential=True).filter(regex="^d_")
    assert results.isna().sum(axis=1).tolist() == [0, 10]


def test_a_model_without_diagnoses_refuses_a_differential(lesions, photos, tiny_encoder):
    model = cutis.train(lesions, encoder=str(tiny_encoder), settings={"side": 32})
    with pytest.raises(cutis.CutisError, match="no differential"):
        model.screen(photos, differential=True)


@pytest.mark.parametrize(("odds", "seen_as"), [(-99, "routine"), (99, "refer")])
def test_the_table_and_else_the_photo_chooses_the_thresholds(tiny_starter, lesions, odds, seen_as):
    tiny_starter.learner.photo_[-1, -1] = odds
    table = cutis.load_dataset(lesions).to_frame()[["diagnosis"]]
    table["image"] = cutis.load_dataset(lesions).cases["content"]
    table["Image type"] = np.resize(["Dermoscopic", "clinical: close-up", ""], len(table))
    expected = np.resize(["routine", "refer", seen_as], len(table)).tolist()
    assert tiny_starter.screen(table)["decision"].tolist() == expected
    run = cutis.evaluate(table, model=tiny_starter)
    assert run.predictions["decision"].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "modality"),
    [
        ({"modality": "derm"}, "dermoscopic"),
        ({"image_type": "TBP tile: close-up"}, "clinical"),
        ({"image_type": "non-dermoscopic"}, ""),
        ({"image_type": "dermoscopic", "modality": "clinical"}, ""),
        ({"diagnosis_confirm_type": "clinical"}, ""),
    ],
)
def test_a_modality_counts_only_where_it_is_plainly_stated(cells, modality):
    assert stated_modality(cells) == modality


def test_a_retake_names_its_cause(tiny_starter, photos):
    tiny_starter.learner.retake_limits_ = np.full(len(VERDICTS), 50.0)
    assert "retake" not in tiny_starter.screen(photos)["decision"].tolist()
    tiny_starter.learner.photo_[-1, BLURRED] = 99
    (row,) = tiny_starter.screen(photos[0]).to_dict("records")
    assert (row["decision"], row["note"]) == ("retake", "too blurred")


def test_a_photo_is_routine_only_if_it_surely_shows_a_lesion(tiny_starter, photos):
    tiny_starter.learner.retake_limits_ = np.full(len(VERDICTS), 50.0)
    tiny_starter.learner.photo_[-1, BARE_SKIN] = 30
    table = pd.DataFrame({"image": photos[:2], "modality": ["dermoscopic", "clinical"]})
    assert tiny_starter.screen(table)["decision"].tolist() == ["routine", "refer"]
    tiny_starter.learner.clearing_limits_ = np.full(len(VERDICTS), 20.0)
    results = tiny_starter.screen(table)
    assert results["decision"].tolist() == ["retake", "refer"]
    assert results["note"][0] == "no lesion in view"


def test_heat_maps_show_the_outline_and_change_no_score(tiny_starter, photos, tmp_path):
    explained = tiny_starter.screen(photos, explain=tmp_path / "maps")
    pd.testing.assert_frame_equal(explained, tiny_starter.screen(photos))
    assert sum("its outline" in page.read_text() for page in tmp_path.glob("maps/*.html")) == 4


@pytest.mark.usefixtures("tiny_starter")
@pytest.mark.parametrize(("method", "settings"), [("encoder", {}), ("finetune", {"epochs": 1})])
def test_a_model_on_skin_outlives_the_edition(
    method, settings, lesions, photos, tmp_path, monkeypatch
):
    model = cutis.train(lesions, method, encoder="skin", precision="float32", settings=settings)
    model.save(tmp_path / "own.cutis")
    monkeypatch.setattr(skin, "STARTER", tmp_path / "gone.cutis")
    skin.bundled_weights.cache_clear()
    opened = cutis.load_model(tmp_path / "own.cutis").without_cache()
    pd.testing.assert_frame_equal(opened.screen(photos), model.screen(photos))
    assert opened.extractor.seen() is not None


@pytest.mark.usefixtures("tiny_starter")
def test_whole_finetuning_caches_no_picture(lesions, tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path))
    cutis.train(lesions, "finetune", encoder="skin", precision="float32", settings={"epochs": 1})
    assert cache_sizes()["features"] < 48 * 5000  # Fingerprints alone.


def test_recalibration_replaces_the_threshold_of_the_clinics_modality(tiny_starter, tmp_path):
    from cutis.data.synthetic_lesions import write_lesions

    card = replace(tiny_starter.card, labels=["melanoma"], prevalence=np.array([0.3]))
    tiny_starter.learner.meanings_ = tiny_starter.learner.meanings_[:, :1]
    tiny_starter.learner.calibration_ = Calibration(*np.array([[1.0], [0.0], [0.5]]))
    triage = replace(tiny_starter.triage, lesion_thresholds=np.full(1, np.nan))
    triage = replace(triage, modality_thresholds=triage.modality_thresholds[:, :1])
    data = write_lesions(tmp_path, patients=66)
    model = replace(tiny_starter, card=card, triage=triage)
    local = cutis.recalibrate(data, model, sensitivity=0.9)
    results = local.screen(data)
    referred = results["p_melanoma"] >= local.learner.thresholds[0]
    assert (referred == (results["decision"] == "refer")).all()


def test_thresholds_count_a_small_source_as_much_as_a_large_one():
    def source(name, modality, count, melanomas_at):
        rows = [(melanomas_at, 1), (0.05, 0), (0.3, 0)] * count
        return pd.DataFrame(rows, columns=["p", "y"]).assign(clinic=name, modality=modality)

    parts = [
        ("a", "dermoscopic", 500, 0.8),
        ("b", "dermoscopic", 10, 0.2),
        ("c", "clinical", 12, 0.8),
    ]
    photos = pd.concat(source(*part) for part in parts)
    p, y = photos[["p", "p"]].to_numpy(), photos[["y", "y"]].to_numpy()
    dermoscopic, clinical = modality_thresholds(p, y, photos).min(axis=1)
    assert 0.05 < dermoscopic <= 0.2
    assert 0.3 < clinical <= 0.8


def test_a_threshold_leaves_room_for_scores_that_run_lower_elsewhere():
    p = np.r_[np.full(20, 0.5), np.linspace(0.01, 0.49, 100)]
    photos = pd.concat(
        pd.DataFrame({"p": p, "y": p == 0.5, "clinic": "a", "modality": modality})
        for modality in ("dermoscopic", "clinical")
    )
    thresholds = modality_thresholds(*(photos[[c, c]].to_numpy(float) for c in "py"), photos)
    # Log odds lower by 0.75 turn a probability of 0.5 into 0.321.
    np.testing.assert_allclose(thresholds.min(axis=1), 0.316, atol=0.006)
