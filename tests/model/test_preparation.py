import pytest

import cutis
from cutis.data.synthetic_biopsies import write_biopsies
from cutis.runs import cohort


def test_specimens_are_divided_into_trials_once(biopsies, monkeypatch):
    divided, divide = [], cohort.cross_validation

    def counting(cases, *arguments):
        divided.append((len(cases), cases.unit))
        return divide(cases, *arguments)

    monkeypatch.setattr(cohort, "cross_validation", counting)
    cutis.evaluate(
        biopsies, extractor=lambda p: p.getpixel((9, 9)), bag_column="patient_id", folds=2
    )
    assert divided == [(12, "specimen")]


@pytest.mark.parametrize("command", [cutis.train, cutis.evaluate])
def test_a_sealed_image_is_found_inside_a_specimen(command, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    table = write_biopsies(tmp_path / "archive", patients=3, seed=5)
    cutis.seal(table)
    folds = {"folds": 2} if command is cutis.evaluate else {}
    with pytest.raises(cutis.CutisError, match=r"has 6 images of the test set"):
        command(table, "sparse-miml", bag_column="patient_id", **folds)
