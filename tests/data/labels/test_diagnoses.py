"""From a table's truth columns to each row's diagnosis."""

import shlex

import pandas as pd
import pytest

from cutis import CutisError, load_dataset

CONTRADICTED = "truth columns contradict each other"


def frame(**columns):
    """Columns are given as `a|b|c`."""
    cells = pd.DataFrame({name: text.split("|") for name, text in columns.items()})
    return cells.assign(image=[f"{k}.jpg" for k in cells.index])


def diagnoses(table, **options):
    return list(load_dataset(table, **options).cases["diagnosis"])


@pytest.mark.parametrize("named", ["disease", "finding", "malignant"])
def test_a_named_column_is_checked_against_the_other_truth(named):
    written = {"disease" if named == "malignant" else named: "melanoma|bcc|blue-nevus|reed-nevus"}
    dataset = load_dataset(frame(**written, malignant="TRUE|TRUE|FALSE|TRUE"), label_column=named)
    assert [(row.image, row.reason) for row in dataset.left_out] == [("3.jpg", CONTRADICTED)]
    assert "checked against" in repr(dataset)


def test_a_named_column_is_checked_against_marks():
    table = frame(finding="nevus|nevus|bcc", MEL="1|0|0", NV="0|1|1", BCC="0|0|1")
    assert diagnoses(table, label_column="finding") == ["nevus", "basal cell carcinoma"]


def test_other_truth_neither_fills_nor_refines_a_named_column():
    table = frame(finding="malignant||nevus", melanoma="1|1|0", target="0|0|1")
    assert diagnoses(table, label_column="finding") == ["malignant", "nevus"]


@pytest.mark.parametrize(
    ("columns", "named", "rival"),
    [
        (("histology", "diagnosis"), "histology", "diagnosis"),
        (("diagnosis", "histological_diagnosis"), None, "histological_diagnosis"),
        (("diagnosis", "Histology"), None, "Histology"),
        (("disease", "ground truth"), "disease", "ground truth"),
    ],
)
def test_a_second_opinion_is_reported_and_loses_no_row(caplog, columns, named, rival):
    table = frame(**dict(zip(columns, ["nevus|melanoma", "mole?|nevus"], strict=True)))
    assert diagnoses(table, label_column=named) == ["nevus", "melanoma"]
    assert f'column "{rival}" contradicts the truth in 1 row (first: row 1)' in caplog.text


def test_flags_must_agree_with_each_other():
    table = frame(diagnosis="indeterminate|nevus", melanoma="1|0", malignant="0|0")
    assert [row.reason for row in load_dataset(table).left_out] == [CONTRADICTED]


@pytest.mark.parametrize("named", [None, "diagnosis"])
def test_a_flag_that_is_not_understood_stops_loading_until_it_is_mapped(named):
    table = frame(diagnosis="nevus|melanoma|nevus", malignant="|M|M")
    with pytest.raises(CutisError, match=r'row 1: .*column "malignant": "M" \(2\).*rename it'):
        load_dataset(table, label_column=named)
    assert diagnoses(table, label_column=named, mapping={"M": "malignant"}) == ["nevus", "melanoma"]


def test_the_advised_option_holds_a_cell_as_text():
    with pytest.raises(CutisError) as error:
        load_dataset(frame(diagnosis='a "$big"\nlump'))
    advised = str(error.value).split("Map each with ")[1].split(", to one of")[0]
    assert shlex.split(advised) == ["--map", 'a "$big" lump=NAME']


def test_one_of_the_ticked_columns_can_be_named():
    table = frame(Nevus="X||", Melanoma="|X|")
    assert diagnoses(table, label_column="melanoma") == ["non-melanoma", "melanoma"]


def test_a_long_list_of_unknown_diagnoses_is_cut_short():
    with pytest.raises(CutisError, match=r'"kind 19" \(1\) and 5 more\.'):
        load_dataset(frame(diagnosis="|".join(f"kind {k}" for k in range(25))))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Naevus": "x||", "Melanoma": "|✓|"}, ["nevus", "melanoma"]),
        ({"Benign": "X|-", "Melanoma": "-|X", "mm": "4|7"}, ["benign", "melanoma"]),
        ({"NV": "1|0", "MM": "0|1", "malignant": "0|1"}, ["nevus", "melanoma"]),
        ({"melanoma": "1|0|0", "eczema": "1|1|0"}, ["melanoma", "non-melanoma", "non-melanoma"]),
        ({"dx": "nevus|melanoma", "eczema": "X|X", "acne": "|X"}, ["nevus", "melanoma"]),
    ],
)
def test_columns_named_after_diagnoses_are_marks_only_where_they_are_a_choice(columns, expected):
    assert diagnoses(frame(**columns)) == expected


@pytest.mark.parametrize("nevus", ["X|X|X", "X|X|maybe"])
def test_an_unclear_row_of_marks_stops_loading(nevus):
    with pytest.raises(CutisError, match=r"row 2: nevus, melanoma must hold"):
        load_dataset(frame(nevus=nevus, melanoma="||X"))


def test_isic_2016_has_no_header(tmp_path):
    path = tmp_path / "ISBI2016_ISIC_Part3_Training_GroundTruth.csv"
    path.write_text("ISIC_9000001,benign\nISIC_9000002,malignant\n")
    assert diagnoses(path) == diagnoses(tmp_path) == ["benign", "malignant"]


def test_a_list_of_files_does_not_hide_class_folders(tmp_path):
    for name in ("mel", "nv"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").touch()
    (tmp_path / "train.txt").write_text("mel/a.jpg\nnv/a.jpg\n")
    assert diagnoses(tmp_path) == ["melanoma", "nevus"]
