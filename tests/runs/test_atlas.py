"""On a generated release with the layout of derm7pt, and fold lists like the published ones."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cutis
from cutis.errors import CutisError

CASES, HAIRY = 54, 6


@pytest.fixture(scope="module")
def atlas(write_clinic, tmp_path_factory):
    root = tmp_path_factory.mktemp("atlas") / "release_v0"
    photos = pd.read_csv(write_clinic(root / "images", CASES, seed=3))
    (root / "images/labels.csv").unlink()
    kinds = np.resize(["melanoma (in situ)", "melanosis", "basal cell carcinoma"], CASES)
    grades = np.resize(np.repeat(["low", "medium", "high"], 3), CASES)
    meta = {
        "case_num": np.arange(CASES) + 1,
        "diagnosis": kinds,
        "level_of_diagnostic_difficulty": grades,
        "clinic": photos["image"][::2].str.upper().to_numpy(),
        "derm": photos["image"][1::2].to_numpy(),
    }
    (root / "meta").mkdir()
    pd.DataFrame(meta).to_csv(root / "meta/meta.csv", index=False)
    return root


@pytest.fixture(scope="module")
def lists(atlas):
    case = np.arange(2 * CASES) // 2
    table = pd.DataFrame({"Image": [f"img-3-{k}" for k in range(2 * CASES)]})
    table["Positive"] = (case % 3 == 0).astype(int)
    easy, smooth, fold = case // 3 % 3 < 2, case >= HAIRY, case // 9 % 3 + 1
    (folder := atlas.parent / "folds").mkdir()
    for prefix, chosen in (("lm", easy & smooth), ("lmplus", easy), ("lmh", smooth)):
        for k in (1, 2, 3):
            for part, rows in (("test", fold == k), ("train", fold != k)):
                path = folder / f"{prefix}_{part}_{k}.csv"
                table[chosen & rows].to_csv(path, sep="\t", index=False)
    with (folder / "lm_test_1.csv").open("a") as file:
        file.write("absent\t0\n")
    return folder


def test_one_command_gives_the_papers_subsets_tables_and_figure(cli, atlas, lists, tiny, tmp_path):
    methods = ["--method", "encoder", "--method", "wavelet-bow"]
    small = ["codebook_size=4", "costs=1", "gammas=0.1", "inner_folds=2"]
    small = [word for setting in small for word in ("--set", setting)]
    done = cli("evaluate", atlas, "--fold-lists", lists, *methods, *tiny, *small, "--out", tmp_path)
    assert done.status == 0
    assert "listed but not in the data: absent" in done.stderr

    predictions = pd.read_csv(tmp_path / "predictions.csv").query("method == 'encoder'")
    listed = pd.read_csv(lists / "lmh_test_2.csv", sep="\t")["Image"]
    tested = predictions.query("subset == 'LMH' and fold == 2")["image"]
    assert {name[7:-4].lower() for name in tested} == set(listed)
    two, three = (pd.read_csv(tmp_path / f"paper/table-{k}.csv") for k in (1, 2))
    counts = [["LM", 60, 20], ["LM+", 72, 24], ["LMH", 96, 32]]
    assert two[["Set", "Images", "Positive"]].to_numpy().tolist() == counts
    assert list(two.columns[-2:]) == list(three.columns[-2:]) == ["encoder", "wavelet-bow"]
    assert list(three["Subgroup"]) == ["low", "medium"] * 3 + ["high"]
    page = (tmp_path / "report.html").read_text()
    for subset in ("LM", "LM+", "LMH"):
        assert f"<figcaption>{subset}: ROC, averaged over folds" in page
        assert f"{subset} · wavelet-bow − encoder" in page


def test_without_lists_the_subsets_are_approximate(evaluate, atlas, tmp_path):
    (tmp_path / "hairy.txt").write_text("\n".join(f"img-3-{k}.jpg" for k in range(2 * HAIRY)))
    run = evaluate(atlas, subset=["lm", "lm+", "lmh"], exclude=tmp_path / "hairy.txt")
    assert run.predictions["subset"].value_counts(sort=False).tolist() == [60, 72, 96]
    for trial in run.evaluation.trials:
        assert len(trial.folds) == 10
        assert "approximate" in trial.description


def test_wrong_lists_are_refused(evaluate, atlas, clinic, lists, tmp_path):
    with pytest.raises(CutisError, match="holds no fold list"):
        evaluate(atlas, fold_lists=tmp_path)
    with pytest.raises(CutisError, match="no image has a fold"):
        evaluate(clinic, fold_lists=lists)


def test_screens_own_output_is_scored_as_its_model_is(cli, atlas, clinic, tiny, tmp_path):
    root = shutil.copytree(atlas, tmp_path / "release")
    assert cli("train", clinic, *tiny, "--out", tmp_path / "m.cutis").status == 0
    meta = pd.read_csv(root / "meta/meta.csv")
    meta.loc[0, "clinic"] = meta.loc[0, "derm"]
    meta.to_csv(root / "meta/meta.csv", index=False)
    Image.new("RGB", (128, 128)).save(root / "images" / meta.loc[3, "derm"])
    scores = tmp_path / "scores.csv"
    cli("screen", root / "meta/meta.csv", "--model", tmp_path / "m.cutis", "--out", scores)
    submitted = cutis.evaluate(root, predictions=scores).predictions["decision"]
    direct = cutis.evaluate(root, model=tmp_path / "m.cutis").predictions["decision"]
    assert list(submitted) == list(direct)
    assert (len(submitted), submitted[5]) == (2 * CASES - 1, "retake")
