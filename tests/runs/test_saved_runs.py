import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cutis
from cutis.errors import CutisError


@pytest.fixture(scope="module")
def saved(clinic, tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "first"
    cutis.evaluate(clinic, encoder=str(tiny_encoder), settings={"side": 32}, folds=3, out=out)
    return out


@pytest.fixture(autouse=True)
def few_draws():
    """A record is compared with runs of the usual number of resamples."""


def test_a_rerun_matches_from_another_folder(cli, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli("rerun", saved, "--out", "again")
    assert (done.status, done.stdout) == (0, "The rerun matches the record.\n")
    for name in ("predictions.csv", "metrics.json"):
        assert (tmp_path / "again" / name).read_bytes() == (saved / name).read_bytes()
    assert cli("rerun", saved, "--out", saved, "--force").status == 2


def test_a_rerun_names_changed_data(cli, saved, clinic, tmp_path):
    moved = shutil.copytree(clinic.parent, tmp_path / "moved")
    assert cutis.rerun(saved, data=moved).matches
    with (moved / "photos/img-0-5.jpg").open("ab") as file:
        file.write(b"\0")
    table = pd.read_csv(moved / "labels.csv")[:-1]
    table.loc[2, "diagnosis"] = "melanoma"
    table.to_csv(moved / "labels.csv", index=False)
    done = cli("rerun", saved, "--data", moved, "--out", tmp_path / "again")
    assert done.status == 1
    assert "data: 1 image with other content: photos/img-0-5.jpg" in done.stdout
    assert "data: 1 image with other labels: photos/img-0-2.jpg" in done.stdout
    assert "data: 1 image no longer used: photos/img-0-47.jpg" in done.stdout
    assert "predictions changed" in done.stdout


def test_a_rerun_names_changed_settings_versions_and_edited_results(saved, tiny_encoder, tmp_path):
    found = cutis.rerun(saved, settings={"side": 32, "ridge": 9})
    assert "settings: encoder.ridge was 0.3, and is 9.0" in repr(found)

    copy = shutil.copytree(saved, tmp_path / "copy")
    record = json.loads((copy / "run.json").read_text())
    record["versions"]["numpy"] = "1.0"
    (copy / "run.json").write_text(json.dumps(record))
    found = cutis.rerun(copy)
    assert found.matches
    assert list(found.differences["kind"]) == ["versions", "record"]

    metrics = json.loads((copy / "metrics.json").read_text())
    metrics["results"][0]["labels"]["melanoma"]["auc"]["value"] = 0.999
    (copy / "metrics.json").write_text(json.dumps(metrics))
    assert not cutis.rerun(copy).matches


def test_python_objects_must_be_given_again(clinic):
    def colour(picture):
        return picture.getpixel((0, 0))

    run = cutis.evaluate(clinic, extractor=colour, train_fraction=[0.5, 0.7])
    with pytest.raises(CutisError, match=r"rerun\(run, extractor=...\)"):
        cutis.rerun(run)
    assert cutis.rerun(run, extractor=colour).matches


def test_compare_pairs_runs_on_the_images_that_they_share(evaluate, saved, clinic):
    part = evaluate(clinic, where="patient_id!=person-0-1", seed=4)
    (row,) = cutis.compare(saved, part).itertuples()
    table = part.predictions.merge(pd.read_csv(saved / "predictions.csv"), on="image")
    positive = table.merge(pd.read_csv(clinic))["diagnosis"] == "melanoma"
    aucs = [roc_auc_score(positive, table[f"p_melanoma_{side}"]) for side in "xy"]
    assert (row.images, row.auc, row.other_auc) == pytest.approx((46, *aucs))
    assert row.low < row.difference == pytest.approx(aucs[0] - aucs[1])
    assert (row.p_value < 0.05) == (row.low > 0 or row.high < 0)
    assert row.note == "without 2 images tested by only one run"


def test_compare_agrees_with_the_difference_inside_one_run(evaluate, saved, clinic, tiny_encoder):
    both = evaluate(
        clinic, method="encoder", settings={"encoder": tiny_encoder, "side": 32}, folds=3
    )
    same, other = cutis.compare(saved, both).itertuples()
    assert (same.difference, same.p_value) == (0, 1)
    (inside,) = both.evaluation.differences
    assert (other.low, other.p_value) == pytest.approx((inside.auc.low, inside.p_value))


def test_runs_on_other_images_get_no_paired_test(evaluate, saved, write_clinic, tmp_path):
    other = evaluate(write_clinic(tmp_path, seed=9))
    (row,) = cutis.compare(saved, other).itertuples()
    assert row.auc == pytest.approx(other.summary["auc"][0])
    assert np.isnan(row.p_value)


def test_what_is_no_run_is_refused(cli, saved, tmp_path):
    assert "at least two" in cli("compare", saved).stderr
    assert "not a run folder" in cli("compare", saved, tmp_path).stderr
    copy = shutil.copytree(saved, tmp_path / "copy")
    (copy / "predictions.csv").write_text("image\n")
    done = cli("compare", saved, copy)
    assert (done.status, "is damaged" in done.stderr) == (2, True)


def test_a_superseded_run_says_so(cli, evaluate, saved, clinic, tmp_path):
    old = shutil.copytree(saved, tmp_path / "old")
    new = evaluate(clinic, supersedes=old, out=tmp_path / "new")
    assert new.record["supersedes"] == json.loads((old / "run.json").read_text())["id"]
    assert f"by run {new.record['id']}" in (old / "report.html").read_text()
    assert "Superseded" in cli("compare", old, tmp_path / "new").stderr


def test_a_run_is_replaced_only_by_force_and_keeps_the_users_files(
    cli, saved, clinic, tiny, tmp_path
):
    out = shutil.copytree(saved, tmp_path / "run")
    (out / "notes.txt").write_text("mine")
    (out / "paper/table-99.csv").write_text("stale")
    refused = cli("evaluate", clinic, *tiny, "--out", out)
    assert (refused.status, refused.stdout, "--force" in refused.stderr) == (2, "", True)
    done = cli("evaluate", clinic, *tiny, "--out", out, "--force")
    assert (done.status, done.stdout[:13]) == (0, "method,label,")
    assert pd.read_csv(out / "predictions.csv")["fold"].max() == 5
    assert (out / "notes.txt").read_text() == "mine"
    assert not (out / "paper/table-99.csv").exists()

    assert "not a run folder" in cli("evaluate", clinic, "--out", clinic.parent, "--force").stderr
    own = ["--predictions", out / "predictions.csv"]
    assert "is an input" in cli("evaluate", clinic, *own, "--out", out, "--force").stderr


def test_a_run_inside_the_data_is_not_taken_for_data(saved, clinic, tmp_path):
    folder = shutil.copytree(clinic.parent, tmp_path / "data")
    (folder / "labels.csv").rename(folder / "cases.csv")
    shutil.copytree(saved, folder / "run")
    assert len(cutis.load_dataset(folder)) == 48
