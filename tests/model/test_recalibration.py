import numpy as np
import pytest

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
