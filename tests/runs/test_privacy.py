import re

import pandas as pd
import pytest

import cutis
from cutis.errors import CutisError


def safe_text(run):
    """All the words in the files that are called safe to send."""
    paths = (run / "report.html", run / "metrics.json", *(run / "paper").iterdir())
    text = " ".join(path.read_text("utf-8", "replace") for path in paths)
    return re.sub(r"data:image/[^\"]+", "", text).lower()


def test_no_options_value_is_safe_to_send(write_clinic, tiny_encoder, tmp_path):
    notes = ["sister of Okafor"] * 2 + [""] * 46
    wards = [f"Haddad {k // 2 % 4}" for k in range(48)]
    path = write_clinic(tmp_path / "data", note=notes, ward=wards)
    table = pd.read_csv(path)
    table.loc[6, "diagnosis"], table.loc[8, "diagnosis"] = "as Tanaka had", "ask Novak"
    table.to_csv(path, index=False)
    cutis.evaluate(
        path,
        encoder=str(tiny_encoder),
        settings={"side": 32},
        where=["note!=sister of Okafor", "patient_id!=person-0-2"],
        mapping={"as Tanaka had": "melanoma", "ask Novak": "skip"},
        target="melanoma,as Tanaka had",
        fold_column="ward",
        out=tmp_path / "run",
    )
    text = safe_text(tmp_path / "run")
    assert "2 rows (filtered by note)" in text
    secrets = ["okafor", "person-0", "tanaka", "novak", "haddad", tiny_encoder.name, tmp_path.name]
    assert [secret for secret in secrets if secret in text] == []
    manifest = pd.read_csv(tmp_path / "run/export/manifest.csv")
    assert {"filtered by note", "filtered by patient_id"} <= set(manifest["left_out"])
    assert cutis.rerun(tmp_path / "run").matches


def test_ids_under_any_name_are_no_subgroups(write_clinic, evaluate, tmp_path):
    path = write_clinic(tmp_path, tunnus=[4_810_233 + k // 8 for k in range(48)])
    with pytest.raises(CutisError, match="identifies cases"):
        evaluate(path, by="tunnus")


def test_a_rerun_can_be_told_of_the_patients_column(cli, clinic, tiny, tmp_path):
    table = pd.read_csv(clinic).rename(columns={"patient_id": "Name"})
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--images", clinic.parent, "--group-column", "none", "--folds", 2, *tiny]
    assert cli("evaluate", tmp_path / "t.csv", *options, "--out", tmp_path / "run").status == 0
    again = cli("rerun", tmp_path / "run", "--group-column", "Name", "--out", tmp_path / "again")
    assert "24 images in another group" in again.stdout


def test_a_remark_among_terms_is_not_safe_to_send(clinic, evaluate, tmp_path):
    terms = ["pigment;ask Dr Haddad", *["pigment", "acanthosis", "acanthosis"] * 16][:48]
    table = pd.read_csv(clinic).assign(terms=terms)
    evaluate(table, images=clinic.parent, folds=2, out=tmp_path / "run")
    assert "acanthosis" in safe_text(tmp_path / "run")
    assert "haddad" not in safe_text(tmp_path / "run")
