import json
import random
import shutil
import zipfile
from pathlib import Path, PurePath

import numpy as np
import pytest

import cutis
from cutis.storage.archive import ARRAYS, DOCUMENT

ANNOTATOR = Path(__file__).parents[1] / "stored" / "format-1" / "dd-svm.cutis"


def rewritten(model, path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(path, "w", compression) as new:
        document = json.loads(old.read(DOCUMENT))
        change(document)
        new.writestr(DOCUMENT, json.dumps(document))
        new.writestr(ARRAYS, old.read(ARRAYS))
    return path


def test_the_file_is_json_and_arrays_with_no_id_or_path(screener, tiny_encoder):
    assert zipfile.ZipFile(screener).namelist() == [DOCUMENT, ARRAYS]
    content = screener.read_bytes()
    for private in ("synthetic-", ".jpg", tiny_encoder.name, "pytest"):
        assert private.encode() not in content


def test_a_model_is_replaced_only_with_force(cli, screener, lesions, tmp_path):
    model = cutis.load_model(screener)
    model.save(tmp_path / "m.cutis")
    with pytest.raises(cutis.CutisError, match="--force"):
        model.save(tmp_path / "m.cutis")
    model.save(tmp_path / "m.cutis", force=True)
    assert (tmp_path / "m.cutis").read_bytes() == screener.read_bytes()
    assert cli("train", lesions, "--out", lesions, "--force").status == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format=99), "newer release"),
        (lambda d: d["content"].update(kind="Popen"), "damaged"),
        (lambda d: d.update(content=[]), "damaged"),
        (lambda d: d["content"]["state"].pop("card"), "damaged"),
    ],
)
def test_foreign_documents_are_refused(screener, tmp_path, change, message):
    with pytest.raises(cutis.CutisError, match=message):
        cutis.load_model(rewritten(screener, tmp_path / "m.cutis", change))


def test_a_compressed_archive_is_never_inflated(screener, tmp_path):
    with pytest.raises(cutis.CutisError, match="compressed"):
        cutis.load_model(rewritten(screener, tmp_path / "m.cutis", len, zipfile.ZIP_DEFLATED))


def test_a_damaged_file_is_refused_or_scores_as_before(screener, photos, tmp_path):
    whole, rng = screener.read_bytes(), np.random.default_rng(0)
    right, refused = cutis.load_model(screener).screen(photos[0])["p_melanoma"][0], 0
    for position in [*range(0, 40), *range(-150, 0), *rng.integers(len(whole), size=60)]:
        damaged = bytearray(whole)
        damaged[position] ^= rng.integers(1, 256)
        (tmp_path / "m.cutis").write_bytes(damaged)
        try:
            assert (
                cutis.load_model(tmp_path / "m.cutis").screen(photos[0])["p_melanoma"][0] == right
            )
        except cutis.CutisError:
            refused += 1
    assert refused > 60


def test_a_document_with_any_value_changed_opens_or_is_refused(screener, tmp_path):
    rng, refused = random.Random(0), 0
    strange = [None, -1, 10**400, float("nan"), "", "0", [], [[]], {}, {"array": "9"}, {"tuple": 1}]

    def change(node):
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if node[key] and isinstance(node[key], dict | list) and rng.random() < 0.9:
            change(node[key])
        else:
            node[key] = rng.choice(strange)

    def change_one(document):
        change(document["content"]["state"] if rng.random() < 0.9 else document)

    for _ in range(400):
        try:
            assert cutis.load_model(
                rewritten(screener, tmp_path / "m.cutis", change_one)
            ).card.text()
        except cutis.CutisError:
            refused += 1
    assert 0 < refused < 400


def test_moved_local_weights_are_asked_for(
    cli, screener, photos, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path / "cache"))
    assert "--encoder" in cli("screen", photos[0], "--model", screener).stderr
    assert cli("screen", photos[0], "--model", screener, "--encoder", tmp_path).status == 2
    moved = shutil.copytree(tiny_encoder, tmp_path / "moved")
    assert cli("screen", photos[0], "--model", screener, "--encoder", moved).status == 0


def test_training_lists_every_unreadable_file_unless_told_to_skip(
    cli, lesions, tiny_encoder, tmp_path
):
    folder = shutil.copytree(lesions.parent, tmp_path / "data")
    gone, empty = sorted((folder / "images").iterdir())[:2]
    gone.unlink()
    empty.write_bytes(b"")
    command = [
        "train",
        folder,
        "--encoder",
        tiny_encoder,
        "--set",
        "side=32",
        "--out",
        tmp_path / "m.cutis",
    ]
    refused = cli(*command)
    assert refused.status == 2
    assert f'row 2: "images/{gone.name}": no such file' in refused.stderr
    assert empty.name in refused.stderr
    assert cli(*command, "--skip-unreadable").status == 0
    assert cutis.load_model(tmp_path / "m.cutis").card.images == 46


@pytest.mark.parametrize(
    "option",
    [{"where": "sex=female"}, {"target": "malignant"}, {"mpp": 0.5}, {"per_leison": True}],
    ids=lambda option: next(iter(option)),
)
def test_screen_refuses_an_option_that_it_would_ignore(screener, lesions, option):
    with pytest.raises(cutis.CutisError, match=f"screen does not use {next(iter(option))}"):
        cutis.load_model(screener).screen(lesions, **option)


def test_a_group_column_needs_per_lesion(cli, screener, lesions):
    command = ["screen", lesions, "--model", screener, "--group-column", "patient_id"]
    assert "--per-lesion" in cli(*command).stderr
    assert cli(*command, "--per-lesion").status == 0


@pytest.mark.parametrize("option", ["where", "label_column", "report_column", "vocabulary"])
def test_annotate_refuses_an_option_that_it_would_ignore(biopsies, option):
    model = cutis.load_model(ANNOTATOR)
    with pytest.raises(cutis.CutisError, match=f"annotate does not use {option}"):
        model.annotate(biopsies, **{option: "diagnosis"})


def test_a_group_column_needs_a_bag_column(biopsies):
    with pytest.raises(cutis.CutisError, match="--bag-column"):
        cutis.load_model(ANNOTATOR).annotate(biopsies, group_column="patient_id")


def test_features_take_a_path_however_it_is_given(screener, photos):
    model = cutis.load_model(screener)
    right = model.features(photos[0])
    for path in (str(photos[0]), PurePath(photos[0])):
        np.testing.assert_array_equal(model.features(path), right)
        np.testing.assert_array_equal(model.without_cache().features(path), right)
    with pytest.raises(cutis.CutisError, match="no such file"):
        model.features("absent.png")
