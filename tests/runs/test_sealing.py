import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.errors import CutisError


@pytest.fixture
def sealed(write_clinic, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    table = write_clinic(tmp_path / "held", patients=12, seed=5)
    cutis.seal(table)
    return table


def entries(run):
    (ledger,) = run.evaluation.ledgers
    return ledger.entries


def test_sealed_images_are_not_trained_on_by_any_route(evaluate, sealed, clinic, tmp_path):
    copy = shutil.copytree(clinic.parent, tmp_path / "copy")
    with Image.open(sealed.parent / "photos/img-5-3.jpg") as photo:
        photo.rotate(90).resize((160, 160)).save(copy / "photos/img-0-7.jpg")
    routes = [
        lambda: cutis.train(sealed),
        lambda: cutis.train(sealed, where="patient_id!=person-5-1"),
        lambda: cutis.train(copy),
        lambda: evaluate(sealed),
        lambda: evaluate(sealed, train_fraction=0.5),
        lambda: evaluate(sealed, test=clinic),
        lambda: evaluate(clinic, also_train=sealed),
    ]
    for route in routes:
        with pytest.raises(CutisError, match="Sealed images are never trained on"):
            route()
    assert not evaluate(clinic).evaluation.ledgers


def test_every_evaluation_is_counted_and_shown(cli, evaluate, sealed, clinic, tmp_path):
    first = evaluate(clinic, test=sealed)
    assert [(e.images, e.labels_unchanged) for e in entries(first)] == [(24, True)]
    copy = shutil.copytree(sealed.parent, tmp_path / "c", ignore=shutil.ignore_patterns("cutis-*"))
    assert len(entries(evaluate(clinic, test=copy))) == 2
    assert "sealed before" in cli("seal", copy).stderr

    first.predictions[:20].to_csv(tmp_path / "scores.csv", index=False)
    shutil.rmtree(sealed.parent / "photos")
    cutis.evaluate(sealed, predictions=tmp_path / "scores.csv", out=tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text()
    assert "evaluation number 3 against it, and scores only 20 of its 24 images" in page
    assert "3 (this one)" in page


def test_the_ledger_outlives_the_loss_of_either_copy(evaluate, sealed, clinic, tmp_path):
    evaluate(clinic, test=sealed)
    shutil.rmtree(tmp_path / "home")
    with pytest.raises(CutisError, match="never trained on"):
        evaluate(sealed)
    assert len(entries(evaluate(clinic, test=sealed))) == 2
    for file in sealed.parent.glob("cutis-*"):
        file.unlink()
    assert len(entries(evaluate(clinic, test=sealed))) == 3


def test_changed_labels_are_noticed(evaluate, sealed, clinic):
    sealed.write_text(sealed.read_text().replace("melanoma", "nevus", 2))
    cutis.seal(sealed)
    assert entries(evaluate(clinic, test=sealed))[-1].labels_unchanged is False


def test_read_only_data_is_sealed_in_the_users_directory(
    evaluate, write_clinic, clinic, tmp_path, monkeypatch
):
    table = write_clinic(tmp_path / "held", patients=6, seed=6)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(os, "access", lambda path, mode: path != table.parent)  # Root may write.
    assert cutis.seal(table).is_relative_to(tmp_path / "home")
    assert [len(entries(evaluate(clinic, test=table))) for _ in range(2)] == [1, 2]
    assert not list(table.parent.glob("cutis-*"))


def test_a_seal_names_no_image_patient_or_diagnosis(sealed):
    text = next(sealed.parent.glob("cutis-seal-*")).read_text()
    assert not any(value in text for value in [*pd.read_csv(sealed)["patient_id"], "img-", "nevus"])


def test_a_sealed_set_of_specimens_is_counted_by_its_images(
    evaluate, write_clinic, sealed, tmp_path
):
    terms = ["acanthosis", "acanthosis", "spongiosis", "spongiosis"] * 6
    train = write_clinic(tmp_path / "lab", 12, seed=7, terms=terms, block=np.arange(24) // 2)
    test = write_clinic(tmp_path / "test", 12, seed=8, terms=terms, block=np.arange(24) // 2)
    cutis.seal(test)
    run = evaluate(train, test=test, bag_column="block", extractor=lambda p: [p.getpixel((0, 0))])
    assert len(run.predictions) == 12
    assert [(e.images, e.labels_unchanged) for e in entries(run)] == [(24, True)]


@pytest.fixture
def specimens(write_clinic, sealed, tmp_path):
    """Sealed specimens of two images each, and the options that score a file's answers for them."""
    terms, blocks = ["acanthosis", "acanthosis", "none", "none"] * 6, [f"S{k}" for k in range(12)]
    table = write_clinic(tmp_path / "lab", 12, seed=8, terms=terms, block=np.repeat(blocks, 2))
    cutis.seal(table)
    scores = pd.DataFrame({"image": blocks, "p_acanthosis": [0.9, 0.1] * 6})
    scores[::-1].to_csv(tmp_path / "scores.csv", index=False)
    return {"data": table, "predictions": tmp_path / "scores.csv", "bag_column": "block"}


def test_predictions_for_specimens_are_counted_by_all_their_images(specimens, tmp_path):
    run = cutis.evaluate(**specimens, out=tmp_path / "run")
    assert (len(run.predictions), run.summary["auc"][0]) == (12, 1)
    assert [(e.images, e.labels_unchanged) for e in entries(run)] == [(24, True)]

    shutil.rmtree(specimens["data"].parent / "photos")
    pd.read_csv(specimens["predictions"])[2:].to_csv(specimens["predictions"], index=False)
    assert [e.images for e in entries(cutis.evaluate(**specimens))] == [24, 20]


def test_every_image_of_a_scored_specimen_is_checked(specimens):
    for row in (1, 2, 3, 4):  # The second of S0, both of S1 and the first of S2.
        (specimens["data"].parent / f"photos/img-8-{row}.jpg").write_bytes(b"broken")
    with pytest.raises(CutisError, match="4 images cannot be read"):
        cutis.evaluate(**specimens)
    run = cutis.evaluate(**specimens, skip_unreadable=True)
    assert (len(run.predictions), run.summary["auc"][0], entries(run)[0].images) == (11, 1, 20)
