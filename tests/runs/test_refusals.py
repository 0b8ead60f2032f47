import pandas as pd
import pytest

import cutis
from cutis.errors import CutisError
from cutis.features.photos.encoder import Encoder
from cutis.model import preparation


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "encodr"}, "unknown method"),
        ({"settings": {"rige": 1}}, "unknown setting"),
        ({"by": "sx"}, "no column"),
        ({"predictions": "scores.csv", "threshold": float("nan")}, "must be a number"),
        ({"seed": -1}, "seed must be"),
        ({"encoder": "dinov2-smal"}, "neither a folder nor"),
        ({"encoder": "resnet50.a1_in1"}, "resnet50.a1_in1k"),
        ({"method": "vgg-transfer", "settings": {"backbone": "vgg61"}}, "neither a folder nor"),
    ],
)
def test_typos_are_refused_before_any_image_is_read(clinic, monkeypatch, options, message):
    monkeypatch.delattr(preparation, "survey")
    with pytest.raises(CutisError, match=message):
        cutis.evaluate(clinic, **options)


def test_a_later_methods_bad_weights_do_not_wait_for_the_first(clinic, monkeypatch, tmp_path):
    monkeypatch.setattr(Encoder, "prepare", None)
    monkeypatch.delattr(Encoder, "__call__")
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(CutisError, match="backbone=FOLDER"):
        cutis.evaluate(clinic, ["encoder", "vgg-transfer"], settings={"backbone": str(tmp_path)})


@pytest.mark.parametrize(
    "cells",
    [["17"] * 2 + [f"H{k // 2}" for k in range(46)], [f"note {k}" for k in range(10)] + [""] * 38],
)
def test_partly_numeric_ids_and_sparse_notes_are_no_subgroups(
    evaluate, write_clinic, tmp_path, cells
):
    with pytest.raises(CutisError, match="identifies cases"):
        evaluate(write_clinic(tmp_path, remark=cells), by="remark")


def test_a_runs_own_files_are_not_overwritten_as_inputs(cli, evaluate, clinic, tmp_path):
    run = tmp_path / "run"
    evaluate(clinic, out=run)
    assert cli("compare", run, run, "--out", run / "run.json").status == 2
    for _ in range(2):
        assert cli("compare", run, run, "--out", run / "compared.csv").status == 0
    with pytest.raises(CutisError, match="is an input"):
        evaluate(run / "export" / "manifest.csv", out=run, force=True)


def test_an_object_in_place_of_a_path_is_refused_by_name(lesions):
    with pytest.raises(cutis.CutisError, match="predictions takes a path, and not a DataFrame"):
        cutis.evaluate(lesions, predictions=pd.DataFrame({"image": ["a.jpg"], "p": [0.5]}))
    with pytest.raises(cutis.CutisError, match="data takes a path, and not a Dataset"):
        cutis.seal(cutis.load_dataset(lesions))
