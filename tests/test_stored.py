"""Files of every released format must keep opening. Add to stored/; never change what is there."""

import json
from pathlib import Path

import numpy as np
import pytest

import cutis
from cutis.runs.saved import SavedRun

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


@pytest.mark.parametrize("method", EXPECTED)
def test_a_model_scores_its_synthetic_picture_as_it_did(method):
    model = cutis.load_model(FORMAT_1 / f"{method}.cutis")
    if model.job == "screening":
        results = model.screen(FORMAT_1 / "synthetic-lesion.png")
    else:
        results = model.annotate(FORMAT_1 / "synthetic-section.png")
    # int8 networks round differently on different kinds of CPU.
    tolerance = 0.15 if getattr(model.extractor, "precision", "") == "int8" else 0.01
    np.testing.assert_allclose(results.filter(like="p_").iloc[0], EXPECTED[method], atol=tolerance)
    assert model.card.text()


def test_a_run_folder_opens_and_compares():
    run = FORMAT_1 / "run"
    (stored,) = json.loads((run / "metrics.json").read_text())["results"]
    assert SavedRun.open(run).id
    (row,) = cutis.compare(run, run).to_dict("records")
    assert row["auc"] == pytest.approx(stored["labels"]["melanoma"]["auc"]["value"])
    assert row["difference"] == 0
