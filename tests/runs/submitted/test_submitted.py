import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cutis
from cutis.errors import CutisError
from cutis.runs.submitted.matching import matching_lines


@pytest.fixture
def truth(clinic, tmp_path):
    """The table without its images, as a third party holds it."""
    return shutil.copy(clinic, tmp_path / "truth.csv")


@pytest.fixture
def answers(clinic):
    table = pd.read_csv(clinic)
    positive = table["diagnosis"] == "melanoma"
    p = 0.3 * positive + 0.7 * np.random.default_rng(0).random(48)
    return pd.DataFrame({"image": table["image"], "p_melanoma": p}), positive


def scored(truth, frame, **options):
    frame.to_csv(truth.with_name("scores.csv"), index=False)
    return cutis.evaluate(truth, predictions=truth.with_name("scores.csv"), **options)


@pytest.mark.parametrize("column", ["p_melanoma", "MEL", "Score", "target"])
def test_another_programs_file_is_scored_without_images(truth, answers, column):
    frame, positive = answers
    theirs = pd.DataFrame({"image_name": frame["image"].str[7:-4], column: frame["p_melanoma"]})
    row = scored(truth, theirs[::-1]).summary.iloc[0]
    assert row["auc"] == pytest.approx(roc_auc_score(positive, frame["p_melanoma"]))
    assert row["sensitivity"] == pytest.approx((frame["p_melanoma"][positive] >= 0.5).mean())


@pytest.mark.parametrize("calls", [("melanoma", "nevus"), ("1", "0")])
def test_the_confidence_in_a_call_is_not_taken_for_a_probability(truth, answers, calls):
    frame, positive = answers
    p = frame.pop("p_melanoma")
    frame["predicted_class"] = np.where(p > 0.5, *calls)
    auc = scored(truth, frame.assign(probability=p)).summary["auc"][0]
    assert auc == pytest.approx(roc_auc_score(positive, p))
    with pytest.raises(CutisError, match="confidence in that call"):
        scored(truth, frame.assign(probability=np.maximum(p, 1 - p)))


def test_screens_decisions_count_and_its_failures_are_told(truth, answers, tmp_path):
    frame, positive = answers
    frame = frame.assign(decision=np.where(frame["p_melanoma"] > 0.4, "refer", "routine"))
    frame.loc[0, ["decision", "p_melanoma"]] = "error", np.nan
    run = scored(truth, frame.assign(melanoma=positive)[:-1], out=tmp_path / "run")
    expected = (frame["decision"][positive][1:] == "refer").mean()
    assert run.summary["sensitivity"][0] == pytest.approx(expected)
    page = (tmp_path / "run/report.html").read_text()
    assert "2 rows (the file of predictions gives it no score)" in page


def test_scores_on_another_scale_give_an_auc_and_no_made_up_decisions(truth, answers, tmp_path):
    frame, positive = answers
    frame["p_melanoma"] = 10 * frame["p_melanoma"] - 5
    scores = scored(truth, frame, out=tmp_path / "run").evaluation.results[0].labels["melanoma"]
    assert scores.auc.value == pytest.approx(roc_auc_score(positive, frame["p_melanoma"]))
    unknown = [scores.sensitivity.value, scores.accuracy.value, scores.f1.value, scores.brier]
    assert np.isnan(unknown).all()
    assert scored(truth, frame, threshold=-9).summary["sensitivity"][0] == 1


def test_a_runs_own_predictions_give_its_figures_again(evaluate, clinic, truth):
    run = evaluate(clinic)
    figures = ["method", "auc", "auc_low", "auc_mean_per_fold"]
    pd.testing.assert_frame_equal(
        scored(truth, run.predictions).summary[figures], run.summary[figures]
    )


def test_annotations_are_scored_by_their_own_terms(biopsies, tmp_path):
    dataset = cutis.load_dataset(biopsies)
    frame = (0.2 * dataset.truth.fillna(0)).add_prefix("p_")
    terms = [";".join(row.index[row == 1]) for _, row in dataset.truth.iterrows()]
    first = dataset.cases[["image"]].assign(terms=terms)
    first.join(frame).assign(note="", model="lab").to_csv(tmp_path / "terms.csv", index=False)
    (result,) = cutis.evaluate(dataset, predictions=tmp_path / "terms.csv").evaluation.results
    assert (result.macro_auc.value, result.losses["hamming_loss"].value) == (1, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: pd.concat([f, f[:1]]), "rows 2 and 50 both score"),
        (lambda f: f.assign(p_melanoma="high"), 'row 2: p_melanoma "high" is no number'),
        (lambda f: f.assign(image=f["image"] + "x"), "scores no image"),
        (lambda f: f[:0], "scores no image"),
        (lambda f: f.rename(columns={"p_melanoma": "p_bcc"}), "needs a column such as p_melanoma"),
    ],
)
def test_bad_files_are_refused(truth, answers, spoil, message):
    with pytest.raises(CutisError, match=message):
        scored(truth, spoil(answers[0]))


def test_one_file_name_in_two_folders_is_never_confused():
    images = ["a/1.jpg", "b/1.jpg", "c/2.jpg", "c/3.jpg"]
    names = pd.Series(["C:\\data\\b\\1.JPG", "data/a/1.jpg", "blind/2.png"])
    assert matching_lines(images, names, "f") == [1, 0, 2, None]
    with pytest.raises(CutisError, match="could be"):
        matching_lines(images, pd.Series(["1"]), "f")


def test_a_row_per_lesion_counts_once_under_its_first_photo():
    names = pd.Series(["a;b", "new/c.jpg;new/d.jpg", "e;f.jpg"])
    images = ["a", "b", "c.jpg", "d.jpg", "e;f.jpg"]
    assert matching_lines(images, names, "scores.csv") == [0, None, 1, None, 2]


CLASSES = ["MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC"]


@pytest.fixture
def isic(tmp_path):
    """ISIC 2018's truth, and a submission that is right about everything."""
    marks = pd.DataFrame(np.tile(np.eye(7), (4, 1)), columns=CLASSES)
    marks.index = pd.Index([f"ISIC_{9000000 + k}" for k in range(28)], name="image")
    marks.to_csv(tmp_path / "truth.csv")
    return tmp_path / "truth.csv", (0.1 + 0.3 * marks).reset_index()


@pytest.mark.parametrize("form", ["{}", "p_{}", "{}_prob"])
def test_every_class_of_an_isic_submission_is_scored(isic, form):
    truth, frame = isic
    frame = frame.rename(columns={name: form.format(name) for name in CLASSES})
    (result,) = scored(truth, frame, target="diagnosis").evaluation.results
    assert [label.auc.value for label in result.labels.values()] == [1] * 7


@pytest.mark.parametrize(
    ("target", "scale", "label", "expected"),
    [
        ("default", 1, "malignant", [0.5, 0.2, 0.5]),
        ("default", 2, "malignant", [0.8, 0.2, 0.8]),
        ("default", 1, "melanoma", [0.4, 0.1, 0.1]),
        ("referable", 1, "referable", [0.6, 0.3, 0.6]),
        ("bcc", 1, "target", [0.1, 0.1, 0.4]),
    ],
)
def test_a_label_is_scored_by_all_its_classes(isic, target, scale, label, expected):
    truth, frame = isic
    frame[CLASSES] *= scale
    run = scored(truth, frame, target=target)
    assert list(run.predictions[f"p_{label}"][:3]) == pytest.approx(expected)


def test_a_class_without_scores_is_refused(isic):
    truth, frame = isic
    for target in ("default", "diagnosis"):
        with pytest.raises(CutisError, match="no scores for basal cell carcinoma"):
            scored(truth, frame.drop(columns="BCC"), target=target)
    with pytest.raises(CutisError, match=r"no scores for .*nevus"):
        scored(truth, frame[["image"]].assign(p_melanoma=0.5), target="diagnosis")


def test_a_submission_without_a_header_is_scored(isic):
    truth, frame = isic
    frame[["image", "MEL"]].to_csv(truth.with_name("2016.csv"), index=False, header=False)
    run = cutis.evaluate(truth, predictions=truth.with_name("2016.csv"))
    assert (len(run.predictions), run.summary["auc"][0]) == (28, 1)


def test_a_submission_by_lesion_counts_each_once(isic):
    truth, frame = isic
    lesions = [f"IL_{k}" for k in range(28)]
    photos = pd.read_csv(truth).assign(lesion_id=lesions)
    pd.concat([photos, photos.assign(image=photos["image"] + "b")]).to_csv(truth, index=False)
    run = scored(truth, frame.drop(columns="image").assign(lesion_id=lesions))
    assert (len(run.predictions), list(run.summary["auc"])) == (28, [1, 1])
    assert run.manifest["left_out"].isna().all()


@pytest.mark.parametrize("threshold", [None, 0.4])
def test_a_retake_is_counted_and_not_left_out(truth, answers, threshold):
    frame, positive = answers
    frame = frame.assign(decision=np.where(frame["p_melanoma"] > 0.4, "refer", "routine"))
    frame.loc[0, ["decision", "p_melanoma"]] = "retake", np.nan
    run = scored(truth, frame, threshold=threshold)
    assert list(run.predictions["decision"]) == list(frame["decision"])
    assert run.evaluation.results[0].referral.cancer_retakes == 1
    expected = (frame["decision"][positive] == "refer").mean()
    assert run.summary["sensitivity"][0] == pytest.approx(expected)


def test_a_run_on_diagnoses_gives_its_figures_again(isic):
    truth, frame = isic
    frame[CLASSES] = 2.5 * frame[CLASSES] - 0.25
    run = scored(truth, frame, target="diagnosis")
    again = scored(truth, run.predictions, target="diagnosis")
    pd.testing.assert_frame_equal(again.summary, run.summary)


def test_names_beyond_ascii_survive_a_run_folder(isic, tmp_path):
    truth, frame = isic
    truth.write_text(truth.read_text().replace("ISIC", "Пациент"), encoding="utf-8")
    frame["image"] = frame["image"].str.replace("ISIC", "Пациент")
    run = scored(truth, frame, out=tmp_path / "run")
    assert (tmp_path / "run/predictions.csv").read_bytes().startswith(b"\xef\xbb\xbfimage,")
    assert set(cutis.compare(run, tmp_path / "run")["images"]) == {28}
