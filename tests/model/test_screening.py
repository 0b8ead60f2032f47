import io
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter

import cutis
from cutis.model.judging import decide
from cutis.model.prediction import Score
from cutis.model.screening import pooled


def read(text):
    return pd.read_csv(io.StringIO(text), dtype={"note": str, "lesion_id": str})


def test_bad_files_get_error_rows_and_the_rest_is_scored(cli, screener, photos, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photos[0].read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("no picture")
    bad = [tmp_path / name for name in ("cut.jpg", "text.jpg", "absent.jpg")]
    finished = cli("screen", *bad, photos[0], "--model", screener)
    results = read(finished.stdout)
    assert finished.status == 1
    assert list(results["image"]) == [*map(str, bad), str(photos[0])]
    assert list(results["decision"][:3]) == ["error"] * 3
    assert list(results["p_melanoma"].isna()) == [True, True, True, False]
    assert all(path.name in finished.stderr for path in bad)
    assert "melanoma only" in results["note"][3]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda photo: Image.new("RGB", photo.size, "tan"), "blank"),
        (lambda photo: photo.point(lambda level: level // 10), "dark"),
        (lambda photo: photo.filter(ImageFilter.GaussianBlur(8)), "blurred"),
        (lambda photo: photo.resize((42, 32)), "small"),
    ],
)
def test_poor_photos_are_retakes(cli, screener, photos, tmp_path, spoil, reason):
    spoil(Image.open(photos[0])).save(tmp_path / "poor.png")
    finished = cli("screen", tmp_path / "poor.png", "--model", screener)
    (row,) = read(finished.stdout).itertuples()
    assert (finished.status, row.decision) == (0, "retake")
    assert reason in row.note
    assert np.isnan(row.p_melanoma)


def test_a_score_is_the_same_in_any_company_and_form(screener, photos, tmp_path):
    model = cutis.load_model(screener)
    together = model.screen(photos[:9])["p_melanoma"]
    assert model.screen(photos[4])["p_melanoma"][0] == together[4]
    picture = Image.open(photos[4])
    picture.save(tmp_path / "same.png")
    forms = model.screen([tmp_path / "same.png", picture, np.asarray(picture)])
    assert forms["p_melanoma"].nunique() == 1


def test_turning_the_photo_does_not_change_the_mean_over_turns(screener, photos):
    picture = Image.open(photos[0]).crop((28, 0, 228, 192))
    both = [picture, picture.transpose(Image.Transpose.ROTATE_90)]
    first, second = cutis.load_model(screener).screen(both, turns=True)["p_melanoma"]
    assert first == pytest.approx(second, abs=1e-9)


def test_either_label_doubt_or_a_missing_number_refers(screener):
    model = cutis.load_model(screener)
    model.card = replace(model.card, labels=["melanoma", "malignant"])
    low, neither = np.array([0.01, 0.01]), np.array([False, False])
    assert decide(Score(low, neither), model.referring) == "routine"
    assert decide(Score(low, np.array([False, True])), model.referring) == "refer"
    assert decide(Score(low, neither, doubt="unusual"), model.referring) == "refer"
    assert decide(Score(low * np.nan, neither), model.referring) == "refer"


def test_per_lesion_and_failed_photos(screener, photos, tmp_path):
    model = cutis.load_model(screener)
    single = model.screen(photos).sort_values("p_melanoma")
    low, lower, high = single["image"].iloc[[1, 0, -1]]
    model.learner.thresholds[:] = model.triage.lesion_thresholds[:] = single["p_melanoma"].median()
    rows = [
        (low, 1),
        (lower, 1),
        (low, 2),
        ("gone.jpg", 2),
        (high, 3),
        ("gone.jpg", 3),
        (low, ""),
        (high, ""),
    ]
    pd.DataFrame(rows, columns=["image", "lesion_id"]).to_csv(tmp_path / "t.csv", index=False)
    results = model.screen(tmp_path / "t.csv", per_lesion=True)
    assert list(results["decision"]) == ["routine", "error", "refer", "routine", "refer"]
    assert results["p_melanoma"][0] == pytest.approx(single["p_melanoma"][:2].mean())
    assert np.isnan(results["p_melanoma"][1])
    assert "gone.jpg" in results["note"][2]
    with pytest.raises(cutis.CutisError, match="lesion_id"):
        model.screen(photos, per_lesion=True)


def test_a_lesions_harmless_past_does_not_hide_its_last_visit(screener, photos, tmp_path):
    model = cutis.load_model(screener)
    single = model.screen(photos).sort_values("p_melanoma")
    model.learner.thresholds[:] = model.triage.lesion_thresholds[:] = single["p_melanoma"].iloc[-2]
    dates = ["2022-01-10 09:15", "2022-01-10 09:16", "2023-01-10 11:00", "2024-01-10 08:30"]
    visits = single[["image"]].iloc[[0, 1, 2, -1]].assign(lesion_id="L11", visit_date=dates)
    visits.to_csv(tmp_path / "visits.csv", index=False)
    results = model.screen(tmp_path / "visits.csv", per_lesion=True)
    assert list(results["decision"]) == ["routine", "routine", "refer"]
    assert list(results["visit_date"]) == [";".join(dates[:2]), *dates[2:]]


def test_a_lesion_is_judged_by_the_mean_of_its_photos_own_thresholds():
    def photo(threshold):
        return Score(np.array([0.25]), np.array([False]), lesion_thresholds=np.array([threshold]))

    assert pooled("ab", [photo(0.1), photo(0.3)], [True]).called.all()
    assert not pooled("ab", [photo(0.1), photo(0.5)], [True]).called.any()


def test_two_tables_keep_their_own_lesions(screener, photos, tmp_path):
    for name, photo in zip("ab", photos, strict=False):
        (tmp_path / f"{name}.csv").write_text(f"image,lesion_id\n{photo},1\n")
    tables = [tmp_path / "a.csv", tmp_path / "b.csv"]
    assert len(cutis.load_model(screener).screen(tables, per_lesion=True)) == 2


def test_a_tables_columns_pass_through_as_text(cli, screener, photos, tmp_path):
    table = tmp_path / "list.csv"
    table.write_text(f"image,ward,decision\n{photos[0]},=1+1,007\n")
    row = pd.read_csv(
        io.StringIO(cli("screen", table, "--model", screener).stdout), dtype=str
    ).iloc[0]
    assert (row["ward"], row["input_decision"]) == ("'=1+1", "007")
    assert row["model"].startswith("lesions.cutis@")
    assert cli("screen", table, "--model", screener, "--out", table).status == 2
    assert "=1+1,007" in table.read_text()


def test_explain_writes_a_page_per_scored_photo(cli, screener, photos, tmp_path):
    cli(
        "screen",
        photos[0],
        photos[0],
        tmp_path / "gone.jpg",
        "--model",
        screener,
        "--explain",
        tmp_path / "maps",
    )
    pages = sorted((tmp_path / "maps").iterdir())
    assert len(pages) == 3
    assert pages[0].read_text().count("data:image/jpeg") == 2
    assert "gone.jpg" in pages[2].read_text()


def test_screening_imports_no_heavy_library(screener, photos, tmp_path):
    Image.open(photos[0]).rotate(5).save(tmp_path / "new.png")
    program = (
        "import sys, cutis; cutis.load_model(sys.argv[1]).screen(sys.argv[2]);"
        "print(sorted({'torch', 'sklearn', 'scipy', 'numba', 'matplotlib'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", program, screener, tmp_path / "new.png"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_second_explanation_replaces_the_first_and_nothing_else(screener, photos, tmp_path):
    model = cutis.load_model(screener)
    model.screen(photos[:2], explain=tmp_path)
    own = tmp_path / f"0001-{photos[3].stem}.html"
    own.write_text("mine")
    model.screen(photos[2], explain=tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {f"0001-{photos[2].stem}.html", own.name, "index.html"}
    with pytest.raises(cutis.CutisError, match="would be lost"):
        model.screen(photos[3], explain=tmp_path)
    assert own.read_text() == "mine"


def test_out_replaces_only_results_inside_an_input_folder(cli, screener, photos, tmp_path):
    (tmp_path / "IM0001").write_bytes(photos[0].read_bytes())
    (tmp_path / "list.csv").write_text("image\nIM0001\n")
    os.mkfifo(tmp_path / "pipe")

    def status(given, out):
        return cli("screen", given, "--model", screener, "--out", tmp_path / out).status

    assert status(tmp_path / "list.csv", "IM0001") == status(photos[0], "pipe") == 2
    assert status(tmp_path, "list.csv") == 2
    assert status(tmp_path, "scores.csv") == status(tmp_path, "scores.csv") == 0


def test_a_closed_pipe_is_quiet(screener, photos):
    command = [sys.executable, "-m", "cutis", "screen", photos[0], "--model", screener]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_a_stray_id_is_refused_by_the_tables_name(screener, photos, tmp_path):
    rows = {"image": photos[:4], "lesion_id": 1, "MRN": ["A-1001", "A-1001", "B-2002", "B-2002"]}
    pd.DataFrame(rows).to_csv(tmp_path / "monday.csv", index=False)
    with pytest.raises(cutis.CutisError, match=r'^monday\.csv: column "MRN"'):
        cutis.load_model(screener).screen(tmp_path / "monday.csv", per_lesion=True)
