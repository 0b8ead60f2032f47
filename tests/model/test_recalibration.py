import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import cutis
from cutis.data.synthetic_lesions import write_lesions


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
