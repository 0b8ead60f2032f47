import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom, norm

import cutis
from cutis.data.synthetic_lesions import write_lesions
from cutis.model.recalibration.clinic import Aim
from cutis.model.recalibration.thresholds import joint_thresholds


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return write_lesions(tmp_path_factory.mktemp("clinic"), patients=66, seed=7)


def test_keeps_the_ranking_and_reaches_the_sensitivity(cli, screener, clinic, tmp_path):
    out = tmp_path / "clinic.cutis"
    assert (
        cli("recalibrate", clinic, "--model", screener, "--sensitivity", 0.9, "--out", out).status
        == 0
    )
    before, after = (cutis.load_model(path).screen(clinic) for path in (screener, out))
    assert list(np.argsort(before["p_melanoma"])) == list(np.argsort(after["p_melanoma"]))
    assert after["p_melanoma"].mean() == pytest.approx(1 / 3, abs=0.02)
    assert (after["decision"][after["diagnosis"] == "melanoma"] == "refer").mean() > 0.9
    with pytest.raises(cutis.CutisError, match="nothing is left"):
        cutis.evaluate(clinic, model=out)


def test_refuses_too_few_positives_and_training_images(screener, clinic):
    with pytest.raises(cutis.CutisError, match="needs 32"):
        cutis.recalibrate(clinic, screener)
    with pytest.raises(cutis.CutisError, match="trained on these images"):
        cutis.recalibrate(clinic, cutis.recalibrate(clinic, screener, sensitivity=0.9))


def test_a_prevalence_moves_the_probabilities_and_no_decision(screener, clinic):
    plain, rare = (
        cutis.recalibrate(clinic, screener, sensitivity=0.9, prevalence=p).screen(clinic)
        for p in (None, 0.02)
    )
    means = rare.groupby("diagnosis")["p_melanoma"].mean()
    assert 0.02 * means["melanoma"] + 0.98 * means["nevus"] == pytest.approx(0.02, abs=1e-4)
    assert list(rare["decision"]) == list(plain["decision"])
    with pytest.raises(cutis.CutisError, match="between 0 and 1"):
        cutis.recalibrate(clinic, screener, prevalence=2)


def test_says_what_screen_decides_before_and_after(cli, screener, clinic, tmp_path):
    out = tmp_path / "clinic.cutis"
    said = cli(
        "recalibrate", clinic, "--model", screener, "--sensitivity", 0.9, "--out", out
    ).stderr
    before, after = (
        len(
            cutis.load_model(path)
            .screen(clinic)
            .query("diagnosis == 'nevus' & decision == 'routine'")
        )
        for path in (screener, out)
    )
    assert f"{before} were routine before and {after} are now" in said
    # With 80% confidence in 90%, the second lowest positive sets the threshold from 29 cases on.
    assert binom.sf(1, 28, 0.1) < 0.8 < binom.sf(1, 29, 0.1)
    assert "with 7 more melanoma patients" in said


def test_a_modality_that_the_clinic_lacks_keeps_its_decisions(tiny_starter, clinic):
    table = pd.read_csv(clinic).assign(modality="dermoscopic")
    other, where = table.assign(modality="clinical"), {"images": clinic.parent}
    tiny_starter.triage.modality_thresholds[1] = [
        tiny_starter.screen(other, **where)["p_melanoma"].median(),
        0.999,
    ]
    local = cutis.recalibrate(table, tiny_starter, sensitivity=0.9, prevalence=0.05, **where)
    before, after = (model.screen(other, **where)["decision"] for model in (tiny_starter, local))
    assert set(before) == {"refer", "routine"}
    assert (before == after).mean() > 0.97
    own = local.screen(table, **where).query("diagnosis == 'melanoma'")
    assert (own["decision"] == "refer").all()


@pytest.mark.parametrize("target", [None, "diagnosis"])
def test_a_model_of_lesions_is_recalibrated_on_lesions(lesions, clinic, tiny_encoder, target):
    options = {"encoder": str(tiny_encoder), "settings": {"side": 32}, "target": target}
    model = cutis.train(lesions, covariate="sex", **options)
    local = cutis.recalibrate(clinic, model, sensitivity=0.9, prevalence=0.1)
    results = local.screen(clinic, per_lesion=True)
    means = results.groupby("diagnosis")["p_melanoma"].mean()
    assert 0.1 * means["melanoma"] + 0.9 * means["nevus"] == pytest.approx(0.1, abs=1e-3)
    assert (results.query("diagnosis == 'melanoma'")["decision"] == "refer").all()


def test_joint_thresholds_keep_the_confidence_and_refer_fewer_than_separate_ones():
    rng, aim = np.random.default_rng(0), Aim(0.95, None, [True, True])
    truth, held, routine = np.ones((40, 2)), [], []
    for _ in range(400):
        odds = rng.normal(2, 1, truth.shape)
        joint = logit(joint_thresholds(np.full(2, 0.5), expit(odds), truth, np.arange(40), aim))
        held.append(norm.cdf(joint, 2).prod() <= 0.05)
        routine.append([norm.cdf(t).prod() for t in (joint, odds.min(axis=0))])
    assert np.mean(held) == pytest.approx(binom.sf(0, 40, 0.05), abs=0.05)
    together, apart = np.mean(routine, axis=0)
    assert together > 1.5 * apart


def test_a_differential_keeps_its_order_and_a_cancer_that_the_clinic_lacks(
    lesions, clinic, tiny_encoder
):
    table = pd.read_csv(lesions)
    patients = table.query("diagnosis == 'melanoma'")["patient_id"].unique()
    table.loc[table["patient_id"].isin(patients[:4]), "diagnosis"] = "bcc"
    options = {"encoder": str(tiny_encoder), "settings": {"side": 32}, "target": "diagnosis"}
    model = cutis.train(table, images=lesions.parent, **options)
    # The model has no such class, but these are cancers all the same.
    cases = pd.read_csv(clinic).replace({"diagnosis": {"melanoma": "scc"}})
    local = cutis.recalibrate(cases, model, images=clinic.parent, sensitivity=0.9)
    before, after = (one.screen(clinic) for one in (model, local))
    assert list(np.argsort(before["p_nevus"])) == list(np.argsort(after["p_nevus"]))
    odds = [own["p_basal cell carcinoma"] / own["p_melanoma"] for own in (before, after)]
    np.testing.assert_allclose(*odds, rtol=1e-4)
    assert after["p_nevus"].mean() == pytest.approx(2 / 3, abs=0.01)
    assert (after.query("diagnosis == 'melanoma'")["decision"] == "refer").mean() > 0.9
