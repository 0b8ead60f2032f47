"""`--target diagnosis`, from training to a challenge's file and back."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import cutis
from cutis.errors import CutisError
from cutis.learn.learner import Learner
from cutis.web.answers import screened

COLOURS = {
    "melanoma": (70, 60, 110),
    "basal cell carcinoma": (200, 110, 120),
    "nevus": (150, 110, 70),
    "dermatofibroma": (110, 160, 110),
}
CLASSES = list(COLOURS)
COLUMNS = [f"p_{name}" for name in CLASSES]
HEADERS = {
    "isic2018": "image,MEL,NV,BCC,AKIEC,BKL,DF,VASC",
    "isic2019": "image,MEL,NV,BCC,AK,BKL,DF,VASC,SCC,UNK",
    "milk10k": "lesion_id,AKIEC,BCC,BEN_OTH,BKL,DF,INF,MAL_OTH,MEL,NV,SCCKA,VASC",
}


def write_diagnoses(folder, seed):
    """30 lesions of two photos each. Each diagnosis has its colour, and some are only "benign"."""
    rng, rows = np.random.default_rng(seed), []
    for k in range(60):
        lesion = k // 2
        name = [*CLASSES, "nevus"][lesion % 5]
        texture = (rng.normal(COLOURS[name], 6) + rng.normal(0, 25, (24, 24, 1))).clip(0, 255)
        photo = Image.fromarray(texture.astype(np.uint8)).resize((128, 128), Image.BICUBIC)
        photo.save(folder / (image := f"ISIC_{seed}{k:03}.jpg"))
        rows.append((image, "benign" if lesion % 10 == 9 else name, f"IL_{seed}{lesion:03}"))
    table = pd.DataFrame(rows, columns=["image", "diagnosis", "lesion_id"])
    table.to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return write_diagnoses(tmp_path_factory.mktemp("known"), 1)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return write_diagnoses(tmp_path_factory.mktemp("new"), 2)


@pytest.fixture(scope="module")
def small(tiny_encoder):
    return {"target": "diagnosis", "encoder": str(tiny_encoder), "settings": {"side": 32}}


@pytest.fixture(scope="module")
def model_file(known, small, tmp_path_factory):
    cutis.train(known, **small).save(path := tmp_path_factory.mktemp("model") / "dx.cutis")
    return path


@pytest.fixture
def model(model_file):
    return cutis.load_model(model_file)


def balanced_accuracy(table, p):
    truth = pd.read_csv(table)["diagnosis"]
    called = np.array(CLASSES)[np.argmax(p, axis=1)]
    return balanced_accuracy_score(truth[truth != "benign"], called[truth != "benign"])


@pytest.mark.parametrize("per_lesion", [False, True])
def test_results_are_one_distribution_and_referral_rests_on_a_sum(model, new, per_lesion):
    results = model.screen(new, per_lesion=per_lesion)
    assert list(results.columns[:9]) == [
        "image", "decision", *COLUMNS, "note", "diagnoses", "model",
    ]  # fmt: skip
    np.testing.assert_allclose(results[COLUMNS].sum(axis=1), 1)
    threshold = (model.triage.lesion_thresholds if per_lesion else model.learner.thresholds)[0]
    usual = results[results["note"] == ""]
    assert set(usual["decision"]) == {"refer", "routine"}
    assert list(usual["decision"] == "refer") == list(usual[COLUMNS[:2]].sum(axis=1) >= threshold)
    first = results[COLUMNS].iloc[0].nlargest(3)
    assert results["diagnoses"][0] == ";".join(f"{n[2:]} ({p:.2f})" for n, p in first.items())


def test_the_server_gives_the_same_diagnoses(model, new):
    (row,) = model.screen(photo := new.with_name("ISIC_2000.jpg")).to_dict("records")
    answer = screened(model, photo.read_bytes(), thumbnail=False, cells={})
    assert (answer.decision, answer.diagnoses) == (row["decision"], row["diagnoses"].split(";"))


def test_a_failed_photo_has_no_diagnoses(model):
    assert list(model.screen([b"no photo"])["diagnoses"]) == [""]


def test_finetuning_learns_one_distribution(known, new, small):
    settings = {"side": 32, "epochs": 8, "batch_size": 8, "learning_rate": 3e-3, "views": 1}
    model = cutis.train(known, "finetune", **small | {"settings": settings | {"holdout": 0.4}})
    p = model.screen(new)[COLUMNS]
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert balanced_accuracy(new, p) > 0.8


class Nearness(Learner):
    def fit(self, X, y, groups=None):
        self.centres_ = np.array([np.array(X)[own == 1].mean(axis=0) for own in y.T])
        return self

    def predict_proba(self, X):
        return np.exp(-np.linalg.norm(np.array(X)[:, None] - self.centres_, axis=2) / 50)


@pytest.mark.parametrize(
    "learner", [None, LogisticRegression(max_iter=500), RandomForestClassifier(5), Nearness()]
)
def test_any_learner_gives_one_distribution(evaluate, known, learner):
    run = evaluate(known, target="diagnosis", learner=learner, folds=2)
    p, (result,) = run.predictions[COLUMNS], run.evaluation.results
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert result.differential.coarse == 6
    assert result.differential.balanced_accuracy.value == pytest.approx(balanced_accuracy(known, p))
    assert result.differential.balanced_accuracy_equal_priors.value > 0.8


def test_a_run_reports_the_differential_and_referral_and_can_be_repeated(model_file, new, tmp_path):
    run = cutis.evaluate(new, model=model_file, out=tmp_path / "run")
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert np.sum(metrics["results"][0]["differential_per_lesion"]["confusion"]) == 27
    referable = metrics["referable"]["results"][0]["labels"]["referable"]
    to_refer = pd.read_csv(new)["diagnosis"].isin(CLASSES[:2])
    sums = run.predictions[COLUMNS[:2]].sum(axis=1)
    assert referable["auc"]["value"] == pytest.approx(roc_auc_score(to_refer, sums))
    referred = run.predictions["decision"][to_refer] == "refer"
    assert referable["sensitivity"]["value"] == pytest.approx(referred.mean())
    for file in ("report.html", "paper/tables.md"):
        assert "Confusion matrix" in (tmp_path / "run" / file).read_text()
    assert cutis.rerun(tmp_path / "run").matches


def test_a_rare_diagnosis_does_not_name_all_that_is_benign(known, small):
    table = pd.read_csv(known).replace({"nevus": "benign"})
    table.loc[table["lesion_id"] == "IL_1002", "diagnosis"] = "nevus"
    model = cutis.train(table, images=known.parent, **small)
    assert model.labels == ["melanoma", "basal cell carcinoma", "dermatofibroma", "benign"]


def test_one_learnable_diagnosis_is_refused(known, small):
    table = pd.read_csv(known).iloc[[0, 2, 4, 6, 10, 20]]
    with pytest.raises(CutisError, match="only melanoma has enough examples"):
        cutis.train(table, images=known.parent, job="screening", **small)


@pytest.mark.parametrize("challenge", HEADERS)
def test_a_submission_has_the_challenges_form_and_can_be_scored(cli, model_file, new, challenge):
    done = cli("screen", new, "--model", model_file, "--submission", challenge)
    assert (done.status, done.stdout.splitlines()[0]) == (0, HEADERS[challenge])
    table = pd.read_csv(io.StringIO(done.stdout), index_col=0)
    assert table.index[0] == ("IL_2000" if challenge == "milk10k" else "ISIC_2000")
    assert len(table) == (30 if challenge == "milk10k" else 60)
    assert set(table.dtypes) == {np.dtype(float)}
    np.testing.assert_allclose(table.sum(axis=1), 1, atol=1e-6)

    (file := new.parent.parent / f"{challenge}.csv").write_text(done.stdout)
    (result,) = cutis.evaluate(new, predictions=file, target="diagnosis").evaluation.results
    assert result.differential.balanced_accuracy.value > 0.8
    per_lesion = result.differential_per_lesion or result.differential
    assert np.sum(per_lesion.confusion) == 27


def test_an_isic_submission_is_at_equal_priors(model, new):
    p = model.screen(new)[COLUMNS].to_numpy() / model.learner.diagnosis_shares
    table = model.screen(new, submission="isic2018")[["MEL", "BCC", "NV", "DF"]]
    np.testing.assert_allclose(table, p / p.sum(axis=1, keepdims=True), atol=1e-9)


def test_a_submission_that_would_be_rejected_is_refused(model, new):
    photo = new.with_name("ISIC_2000.jpg")
    for inputs, options, message in [
        ([photo, photo], {}, "would both be the row ISIC_2000"),
        ([photo, new.with_name("gone.jpg")], {}, "needs every photo"),
        ([photo], {"submission": "milk10k"}, "has no lesion id"),
        ([photo], {"submission": "isic2020"}, "isic2018"),
        (new, {"per_lesion": True}, "a row for each image"),
        ([photo], {"differential": True}, "Drop --differential"),
    ]:
        with pytest.raises(CutisError, match=message):
            model.screen(inputs, **{"submission": "isic2018"} | options)


def test_a_differential_beside_other_labels_is_scored_and_submitted(tiny_starter, new, tmp_path):
    results = tiny_starter.screen(new, differential=True)
    assert results["diagnoses"].str.count(";").eq(2).all()
    run = cutis.evaluate(new, model=tiny_starter, target="diagnosis", out=tmp_path / "run")
    p = results.filter(regex="^d_")
    np.testing.assert_allclose(run.predictions.filter(regex="^p_"), p, atol=1e-6)
    assert list(run.predictions["decision"]) == list(results["decision"])

    results.to_csv(tmp_path / "results.csv", index=False)
    again = cutis.evaluate(new, predictions=tmp_path / "results.csv", target="diagnosis")
    confusions = [one.evaluation.results[0].differential.confusion for one in (run, again)]
    assert confusions[0] == confusions[1]
    table = tiny_starter.screen(new, submission="milk10k")
    assert table["SCCKA"][0] == pytest.approx(p["d_squamous cell carcinoma"][:2].mean())


def test_a_model_without_a_differential_is_not_scored_on_one(known, new, small):
    model = cutis.train(known, **small | {"target": "melanoma"})
    with pytest.raises(CutisError, match="no differential"):
        cutis.evaluate(new, model=model, target="diagnosis")
    with pytest.raises(CutisError, match="no differential"):
        model.screen(new, submission="isic2018")
