import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from sklearn.metrics import roc_auc_score

import cutis
from cutis.errors import CutisError


def reasons(run):
    return run.manifest["left_out"].value_counts().to_dict()


def images(run, rows):
    return set(run.evaluation.dataset.cases["image"][rows])


def test_folds_test_each_patient_once_and_the_figures_follow_from_predictions(evaluate, clinic):
    run = evaluate(clinic, folds=4, by="sex")
    table = run.predictions.merge(pd.read_csv(clinic), validate="1:1")
    assert len(table) == 48
    assert (table.groupby("patient_id")["fold"].nunique() == 1).all()
    assert (table[table["diagnosis"] == "melanoma"].groupby("fold").size() == 4).all()

    def auc(part):
        return roc_auc_score(part["diagnosis"] == "melanoma", part["p_melanoma"])

    (result,) = run.evaluation.results
    scores = result.labels["melanoma"]
    assert scores.auc.value == pytest.approx(auc(table))
    assert scores.auc.low < scores.auc.value < scores.auc.high
    assert scores.auc_per_fold == pytest.approx(list(table.groupby("fold").apply(auc)))
    by_sex = [subgroup.labels["melanoma"].auc.value for subgroup in result.subgroups]
    assert by_sex == pytest.approx(list(table.groupby("sex").apply(auc)))


def test_a_test_images_label_never_reaches_its_score(evaluate, write_clinic, tmp_path):
    path = write_clinic(tmp_path, part=np.arange(48) // 16)
    before, table = evaluate(path, fold_column="part").predictions, pd.read_csv(path)
    table.loc[:15, "diagnosis"] = ["nevus", "melanoma"] * 8
    table.to_csv(path, index=False)
    same = before["p_melanoma"] == evaluate(path, fold_column="part").predictions["p_melanoma"]
    assert list(same) == [True] * 16 + [False] * 32


def test_given_folds_drop_blank_rows_and_withhold_straddling_groups(
    evaluate, write_clinic, tmp_path
):
    parts = ["a", "b", "", "n/a", *"a" * 22, *"b" * 22]
    run = evaluate(write_clinic(tmp_path, part=parts), fold_column="part")
    assert reasons(run) == {"no fold": 2}
    assert list(run.predictions["fold"]) == parts[:2] + parts[4:]
    for fold in run.evaluation.trials[0].folds:
        assert images(run, fold.train).isdisjoint({"photos/img-0-0.jpg", "photos/img-0-1.jpg"})
        assert len(fold.train) == 22


def test_a_part_named_test_is_never_trained_on(evaluate, write_clinic, tmp_path):
    parts = ["Train"] * 24 + ["val"] * 8 + ["test"] * 16
    run = evaluate(write_clinic(tmp_path, split=parts), fold_column="split")
    (fold,) = run.evaluation.trials[0].folds
    assert (list(fold.train), list(fold.test)) == (list(range(32)), list(range(32, 48)))


def test_training_fractions_are_nested_against_one_test_set(evaluate, clinic):
    run = evaluate(clinic, train_fraction=[0.75, 0.5])
    (small,), (large,) = (trial.folds for trial in run.evaluation.trials)
    assert (len(small.train), len(large.train), len(large.test)) == (24, 36, 12)
    assert set(small.train) < set(large.train)
    assert list(small.test) == list(large.test)
    assert list(run.summary["train_fraction"]) == [0.5, 0.75]


@pytest.fixture
def overlapping(write_clinic, clinic, tmp_path):
    """Its first photo is an altered copy of one of the clinic's; its third patient is theirs."""
    path = write_clinic(tmp_path / "other", patients=12, seed=1)
    with Image.open(clinic.parent / "photos/img-0-0.jpg") as photo:
        ImageOps.mirror(photo).resize((150, 150)).save(path.parent / "photos/img-1-0.jpg")
    path.write_text(path.read_text().replace("person-1-2", "person-0-2"))
    return path


def test_a_test_set_loses_what_it_shares_with_training(evaluate, clinic, overlapping):
    run = evaluate(clinic, test=overlapping)
    assert reasons(run) == {
        "the test image repeats a training image": 1,
        "the test image shares a patient or lesion with a training image": 3,
    }
    assert len(run.predictions) == 20
    assert not run.evaluation.results[0].subgroups
    assert len(evaluate(clinic, test=overlapping, separate_ids=True).predictions) == 22
    with pytest.raises(CutisError, match="no test image is left"):
        evaluate(clinic, test=clinic)


def test_added_data_trains_every_fold_and_is_never_tested(evaluate, clinic, overlapping):
    alone, helped = evaluate(clinic), evaluate(clinic, also_train=overlapping)
    assert helped.predictions[["image", "fold"]].equals(alone.predictions[["image", "fold"]])
    assert sum(reasons(helped).values()) == 4
    for fold in helped.evaluation.trials[0].folds:
        assert sum("img-1-" in name for name in images(helped, fold.train)) == 20


def test_a_saved_model_scores_as_it_screens_and_not_on_its_own_images(
    clinic, overlapping, tiny_encoder, tmp_path
):
    model = cutis.train(clinic, encoder=str(tiny_encoder), settings={"side": 32})
    model.save(tmp_path / "model.cutis")
    run = cutis.evaluate(overlapping, model=tmp_path / "model.cutis")
    assert reasons(run)["the test image repeats a training image"] == 1
    both = run.predictions.merge(model.screen(overlapping), on="image").dropna(
        subset="p_melanoma_y"
    )
    assert len(both) > 10
    assert list(both["p_melanoma_x"]) == pytest.approx(list(both["p_melanoma_y"]), abs=1e-5)
    with pytest.raises(CutisError, match="was trained on these images"):
        cutis.evaluate(clinic, model=model)


def test_several_sources_are_balanced_and_reported_first(evaluate, clinic, write_clinic, tmp_path):
    run = evaluate([clinic, write_clinic(tmp_path / "ward", 12, seed=2)], folds=4, by="sex")
    assert set(run.predictions.groupby(["source", "fold"]).size()) == {12, 6}
    found = [(s.column, s.value) for s in run.evaluation.results[0].subgroups]
    assert found[:2] == [("source", "clinic"), ("source", "ward")]
    assert found[-1] == ("sex", "not given")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 3, "train_fraction": 0.3}, "different protocols"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 25}, "24 patients"),
        ({"train_fraction": 30}, "between 0 and 1"),
        ({"train_fraction": 0.05}, "too little to learn from"),
        ({"prevalence": 5}, "between 0 and 1"),
        ({"fold_column": "fold"}, 'no column "fold"'),
        ({"by": "patient_id"}, "identifies cases"),
        ({"by": "image"}, "identifies cases"),
        ({"threshold": 0.5}, "goes with --predictions"),
        ({"model": "m.cutis"}, "nothing is fitted"),
    ],
)
def test_refusals_come_before_extraction(evaluate, clinic, options, message):
    with pytest.raises(CutisError, match=message):
        evaluate(clinic, extractor=pytest.fail, **options)


def test_test_data_need_not_hold_every_one_of_the_users_own_values(
    write_clinic, clinic, tiny_encoder, tmp_path
):
    diagnoses = np.repeat(["melanoma", "nevus", "bcc"] * 8, 2)
    training = write_clinic(tmp_path, seed=5, diagnosis=diagnoses)
    options = {"target": "melanoma,bcc", "encoder": str(tiny_encoder), "settings": {"side": 32}}
    saved = cutis.evaluate(clinic, model=cutis.train(training, **options))
    for run in (saved, cutis.evaluate(training, test=clinic, **options)):
        assert run.summary[["label", "positives"]].values.tolist() == [["target", 16]]
