import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import cutis
from cutis.data.duplicates import survey
from cutis.data.duplicates.training_images import Seen
from cutis.evaluation.audit.summary import audit_of
from cutis.model.preparation import checked
from cutis.storage.archive import pack, unpack


def photo(path, seed, size=(160, 120)):
    grey = 150 + gaussian_filter(np.random.default_rng(seed).normal(0, 99, size[::-1]), 1.5)
    Image.fromarray(grey.astype(np.uint8)).convert("RGB").save(path)


def altered(source, path):
    Image.open(source).transpose(Image.Transpose.ROTATE_90).resize((130, 130)).save(path)


def table(path, rows, columns="image,diagnosis,patient_id,lesion_id,fold"):
    path.write_text("\n".join([columns, *rows]))
    return path


def pairs(findings, kind):
    return set(findings.query("kind == @kind")[["image", "other"]].itertuples(False, None))


@pytest.fixture
def faulty(tmp_path):
    for seed, name in enumerate("abcde"):
        photo(tmp_path / f"{name}.png", seed)
    altered(tmp_path / "a.png", tmp_path / "=a<b>.jpg")
    shutil.copy(tmp_path / "b.png", tmp_path / "b2.png")
    (tmp_path / "torn.png").write_bytes((tmp_path / "c.png").read_bytes()[:900])
    rows = [
        "a.png,melanoma,anna,L1,1",
        "=a<b>.jpg,nevus,bert,L2,2",
        "b.png,nevus,cleo,L3,1",
        "b2.png,nevus,cleo,L3,1.0",
        "c.png,melanoma,dora,L4,1",
        "d.png,nevus,dora,L4,",
        "e.png,nevus,dora,L5,2",
        "e.png,nevus,dora,L5,2",
        "torn.png,nevus,emil,L6,1",
        "gone.png,nevus,emil,L6,1",
    ]
    return table(tmp_path / "labels.csv", rows)


def test_each_planted_fault_is_found_once(faulty):
    findings = cutis.audit(faulty, fold_column="fold")
    copy = ("=a<b>.jpg", "a.png")
    assert pairs(findings, "duplicate") == {copy, ("b2.png", "b.png"), ("e.png", "e.png")}
    assert pairs(findings, "several_ids") == {copy}
    assert pairs(findings, "conflicting_labels") == {copy, ("d.png", "c.png")}
    assert pairs(findings, "straddle") == {copy, ("e.png", "c.png")}
    assert pairs(findings, "unreadable") == {("torn.png", ""), ("gone.png", "")}
    assert len(findings) == 10


def test_a_loaded_dataset_reports_the_rows_that_it_dropped(faulty):
    assert ("e.png", "e.png") in pairs(cutis.audit(cutis.load_dataset(faulty)), "duplicate")


def test_the_summary_names_no_image_or_id(faulty):
    said = " ".join(audit_of(checked(cutis.load_dataset(faulty), skip=True), "fold").sentences)
    assert "2 exact or near duplicates" in said
    assert not any(word in said.lower() for word in (".png", ".jpg", ".csv", "anna", "dora", "l4"))


def test_the_command_writes_text_as_text_and_replaces_only_an_audit(cli, faulty, tmp_path):
    out = tmp_path / "out"
    assert [cli("audit", faulty, "--out", out).status for _ in range(2)] == [0, 0]
    findings = pd.read_csv(out / "findings.csv")
    assert list(findings) == ["kind", "image", "other", "detail"]
    assert "'=a<b>.jpg" in set(findings["image"])
    page = (out / "report.html").read_text()
    assert (page.count("data:image/jpeg"), page.count("a<b>")) == (6, 0)
    assert cli("audit", faulty).stdout == (out / "findings.csv").read_text()
    (out / "findings.csv").unlink()
    assert cli("audit", faulty, "--out", out).status == 2
    assert (out / "report.html").read_text() == page


def test_no_readable_file_is_still_an_answer(tmp_path):
    photo(tmp_path / "a.png", 0)
    (tmp_path / "a.png").write_bytes(b"")
    labels = table(tmp_path / "labels.csv", ["a.png,nevus"], "image,diagnosis")
    assert list(cutis.audit(labels, out=tmp_path / "out")["kind"]) == ["unreadable"]


@pytest.fixture
def two_sets(tmp_path):
    for seed, name in enumerate("abcde"):
        photo(tmp_path / f"{name}.png", seed)
    altered(tmp_path / "a.png", tmp_path / "a2.jpg")
    columns = "image,diagnosis,patient_id"
    second = ["a2.jpg,melanoma,cleo", "c.png,nevus,cleo", "d.png,nevus,bert", "e.png,nevus,dora"]
    (tmp_path / "south").mkdir()
    for name in ("a2.jpg", "c.png", "d.png", "e.png"):
        (tmp_path / name).rename(tmp_path / "south" / name)
    return (
        table(tmp_path / "north.csv", ["a.png,melanoma,anna", "b.png,nevus,bert"], columns),
        table(tmp_path / "south" / "labels.csv", second, columns),
    )


def test_several_datasets_are_a_split(two_sets):
    assert pairs(cutis.audit(two_sets), "straddle") == {("a2.jpg", "a.png"), ("d.png", "b.png")}


def test_an_image_listed_on_both_sides_straddles(tmp_path):
    photo(tmp_path / "a.png", 0)
    labels = table(tmp_path / "t.csv", ["a.png,nevus,train", "a.png,mel,test"], "image,dx,split")
    kinds = list(cutis.audit(labels, fold_column="split")["kind"])
    assert kinds == ["duplicate", "conflicting_labels", "straddle"]


def test_copies_join_one_group_and_are_recognised_as_seen(two_sets):
    assert checked(cutis.load_dataset(two_sets)).groups.tolist() == [0, 1, 0, 0, 2, 3]
    train, test = (checked(cutis.load_dataset(path)) for path in two_sets)
    arrays = {}
    seen = unpack(pack(Seen.of(train), arrays), arrays)
    assert seen.marks(test).tolist() == [True, False, False, False]
    with pytest.raises(cutis.CutisError, match="format 0"):
        Seen(seen.digests, seen.fingerprints, 0).marks(test)


def test_a_warm_check_decodes_only_for_a_torn_entry(two_sets, tmp_path, monkeypatch):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))
    dataset = cutis.load_dataset(two_sets)
    cold, decoded, read = checked(dataset), [], survey.read_with_size
    monkeypatch.setattr(survey, "read_with_size", lambda *a: decoded.append(a) or read(*a))
    next((tmp_path / "cache").rglob("*.bin")).write_bytes(b"torn")
    warm = checked(dataset)
    assert len(decoded) == 1
    assert np.array_equal(list(warm.cases["fingerprint"]), list(cold.cases["fingerprint"]))


@pytest.mark.parametrize("telling", [True, False])
def test_a_size_that_tells_the_label_is_a_shortcut(tmp_path, telling):
    rows = []
    for k in range(60):
        photo(tmp_path / f"{k}.png", k, (80, 60) if (k if telling else k // 2) % 2 else (64, 48))
        rows.append(f"{k}.png,{'melanoma' if k % 2 else 'nevus'}")
    audit = audit_of(checked(cutis.load_dataset(table(tmp_path / "t.csv", rows, "image,dx"))))
    notable = [(s.cue, s.auc.value) for s in audit.shortcuts if s.notable]
    assert notable == ([("image size", 1)] if telling else [])
    assert any("its own patient" in sentence for sentence in audit.sentences)


def test_different_patients_of_either_job_stay_apart(lesions, biopsies, tmp_path):
    for data in (lesions, biopsies):
        assert set(cutis.audit(data, out=tmp_path / "out")["kind"]) <= {"duplicate", "shortcut"}
        given = cutis.load_dataset(data)
        assert np.array_equal(checked(given).groups, given.groups)


def test_fields_of_one_lesion_may_differ_but_copies_may_not(tmp_path):
    photo(tmp_path / "a.png", 0)
    photo(tmp_path / "b.png", 1)
    altered(tmp_path / "a.png", tmp_path / "a2.jpg")
    rows = ["a.png,acanthosis,1", "b.png,papillomatosis,1", "a2.jpg,papillomatosis,1"]
    findings = cutis.audit(table(tmp_path / "t.csv", rows, "image,terms,lesion_id"))
    assert pairs(findings, "conflicting_labels") == {("a2.jpg", "a.png")}


@pytest.mark.parametrize(
    ("column", "first", "second", "conflict"),
    [
        ("diagnosis", "lump", "bump", True),
        ("diagnosis", "lump", "nevus", True),
        ("label", "0", "1.0", True),
        ("label", "1", "1.0", False),
        ("diagnosis", "lump", "", False),
        ("sex", "f", "f", False),
        ("terms", "acanthosis", "N/A", False),
    ],
)
def test_no_diagnosis_need_be_known(tmp_path, column, first, second, conflict):
    photo(tmp_path / "a.png", 0)
    photo(tmp_path / "b.png", 1)
    altered(tmp_path / "a.png", tmp_path / "a2.jpg")
    rows = [f"a.png,{first},train", f"a2.jpg,{second},test", f"b.png,{first},test"]
    labels = table(tmp_path / "t.csv", rows, f"image,{column},split")
    kinds = list(cutis.audit(labels, fold_column="split", out=tmp_path / "out")["kind"])
    assert kinds == ["duplicate", *["conflicting_labels"] * conflict, "straddle"]


def test_a_row_that_contradicts_itself_is_a_finding(tmp_path):
    photo(tmp_path / "a.png", 0)
    photo(tmp_path / "b.png", 1)
    labels = table(tmp_path / "t.csv", ["a.png,nevus,1", "b.png,nevus,0"], "image,dx,malignant")
    for data in (labels, cutis.load_dataset(labels)):
        assert pairs(cutis.audit(data), "conflicting_labels") == {("a.png", "")}


def test_edited_findings_are_replaced_only_by_force(cli, faulty, tmp_path):
    findings = tmp_path / "out" / "findings.csv"
    cli("audit", faulty, "--out", findings.parent)
    original = findings.read_bytes()
    findings.write_bytes(original + b"checked,,,\n")
    assert cli("audit", faulty, "--out", findings.parent).status == 2
    assert b"checked" in findings.read_bytes()
    assert cli("audit", faulty, "--out", findings.parent, "--force").status == 0
    assert findings.read_bytes() == original
