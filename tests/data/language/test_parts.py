"""Reports on several specimens. They are model-written and model-labelled."""

import pandas as pd
import pytest

import cutis
from cutis.data.reports import read_report
from tests.data.test_reports import VOCABULARY, expected


def of_part(text, part, **options):
    findings = read_report(text, VOCABULARY, part, **options)
    return set(findings.present), set(findings.uncertain)


@pytest.mark.parametrize(
    "text",
    [
        "A. Skin, arm: acanthosis.\nB. Skin, back: parakeratosis.",
        "A) Left arm: acanthosis B) Back: parakeratosis",
        "A - Left arm - acanthosis\nB - Back - parakeratosis",
        "A\tSkin, arm\tacanthosis\nB\tSkin, back\tparakeratosis",
        "Skin, arm (A): acanthosis.\nSkin, back (B): parakeratosis.",
        "A. SKIN, ARM:\n 1. Scar\n 2. Acanthosis\nB. SKIN, LEG:\n 1. Parakeratosis",
        "Specimen A\nGross: tan\nMicro: acanthosis\n\nSpecimen B\nGross: tan\nMicro: parakeratosis",
        "GROSS:\nA. Shave.\nB. Punch.\nMICROSCOPIC:\nA. Acanthosis.\nB. Parakeratosis.",
        "Microscopy (part A): acanthosis.\nMicroscopy (part B): parakeratosis.",
        "Part A shows a scar. There is acanthosis. Part B shows parakeratosis.",
        "There is acanthosis in part A and parakeratosis in part B.",
        "<p>Part A: <b>acanthosis</b></p><p>Part B: parakeratosis</p>",
    ],
)
def test_each_part_has_its_own_terms(text):
    assert of_part(text, "A") == expected("AC")
    assert of_part(text, "b") == expected("PK")
    assert of_part(text, "") == of_part(text, "D") == expected("?AC ?PK")
    assert of_part(text, None) == expected("AC PK")


@pytest.mark.parametrize(
    ("text", "part", "codes"),
    [
        ("A-C. Acanthosis.\nD. Parakeratosis.", "B", "AC"),
        ("A and B: acanthosis.\nC: parakeratosis.", "B", "AC"),
        ("A1. Acanthosis\nA2. Horn cysts\nB1. Parakeratosis", "A", "AC CYST"),
        ("1. Skin, arm: acanthosis.\n2. Skin, back: parakeratosis.", "2", "PK"),
        ("I. Skin, arm: acanthosis.\nII. Skin, back: parakeratosis.", "", "?AC ?PK"),
        ("Part A: scar. Part B: scar. Both specimens show acanthosis.", "", "AC"),
        ("A. Skin: nevus.\nB. Skin: scar.\nMICROSCOPY: Nests of nevus cells.", "B", "?NEST"),
        ("1. Acanthosis\n2. Parakeratosis", "2", "AC PK"),
        ("(A) Skin with acanthosis. (B) Skin with parakeratosis.", "", "AC PK"),
        ("Acanthosis, in part a reaction. Signed by J. B. Smith. Parakeratosis.", "A", "AC PK"),
    ],
)
def test_what_belongs_to_a_part(text, part, codes):
    assert of_part(text, part) == expected(codes)


def test_bare_letters_are_specimens_if_several_images_share_the_report():
    text = "A. Acanthosis.\nB. Parakeratosis."
    assert of_part(text, "") == expected("AC PK")
    assert of_part(text, "", shared=True) == expected("?AC ?PK")


@pytest.mark.parametrize("part", ["2", "2.0", "\uff12"])
def test_a_part_may_be_numbered_as_a_spreadsheet_writes_it(part, tmp_path):
    report = "Specimen 1: Skin, arm: acanthosis.\nSpecimen 2: Skin, back: parakeratosis."
    pd.DataFrame({"report": [report], "part": [part]}).to_csv(tmp_path / "a.csv", index=False)
    read = cutis.terms(tmp_path / "a.csv")
    assert list(read["terms"]) == ["parakeratosis"]


def test_two_specimens_in_one_sentence_keep_their_own_findings():
    text = "Specimen A shows acanthosis, whereas specimen B shows parakeratosis."
    present = [read_report(text, VOCABULARY, part).present for part in "AB"]
    assert present == [("acanthosis",), ("parakeratosis",)]


@pytest.mark.parametrize("words", ["Same as A", "See part A", "The same features as part A"])
def test_a_part_that_refers_to_another_is_not_taken_to_lack_its_terms(words):
    text = f"A. Left arm: acanthosis. No horn cysts.\nB. Back: {words}.\nC. Leg: normal."
    assert [read_report(text, VOCABULARY, part).uncertain for part in "ABC"] == [
        (),
        ("acanthosis",),
        (),
    ]
