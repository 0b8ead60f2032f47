import zipfile

import numpy as np
import pandas as pd
import pytest

import cutis
from cutis.data.tables.free_text import names_a_class
from cutis.errors import CutisError

REMARK = "nevus, ring Mrs Okafor"


@pytest.fixture
def sections(biopsies):
    """Twelve patients with two sections each, and no id to tell it."""
    table = pd.read_csv(biopsies)[["image"]]
    diagnoses = ["nevus"] * 10 + ["dermatofibroma"] * 10 + [REMARK] * 4
    return table.assign(terms=["acanthosis", "pigment"] * 12, diagnosis=diagnoses)


@pytest.fixture
def trained(biopsies, tiny_encoder, tmp_path):
    """The model of a table, and all the bytes in its file."""

    def train(table):
        settings = {"encoder": str(tiny_encoder), "tile": 64}
        model = cutis.train(table, "deep-miml", settings=settings, images=biopsies.parent)
        model.save(tmp_path / "m.cutis")
        with zipfile.ZipFile(tmp_path / "m.cutis") as archive:
            return model, b"".join(map(archive.read, archive.namelist())).lower()

    return train


def test_a_remark_on_several_of_a_patients_images_is_no_diagnosis(sections, trained, caplog):
    model, content = trained(sections)
    assert model.diagnoses.diagnoses == ("dermatofibroma", "nevus")
    assert b"dermatofibroma" in content
    assert b"okafor" not in content
    assert "1 diagnosis in few patients or unfamiliar words" in caplog.text


def test_a_remark_among_terms_is_no_term(sections, trained):
    sections.loc[0, "terms"] += ";ask Dr Haddad"
    model, content = trained(sections)
    assert model.labels == ["acanthosis", "pigment"]
    assert b"haddad" not in content


def test_a_column_of_remarks_is_refused(sections, trained):
    with pytest.raises(CutisError, match="--report-column"):
        trained(sections.assign(terms=[f"seen on day {k}" for k in range(24)]))


@pytest.mark.parametrize(
    ("diagnosis", "column", "cases", "expected"),
    [
        ("basal cell carcinoma", "slide_id", 2, True),
        ("basal cell carcinoma", "patient_id", 1, False),
        ("basal cell carcinoma 4810233", "slide_id", 9, False),
        ("hilsetystauti", "slide_id", 3, True),
        ("hilsetystauti", "slide_id", 2, False),
        ("punajäkälä iholla", "patient_id", 5, True),
        ("punajäkälä iholla", "patient_id", 4, False),
        ("luomi anna berg", "slide_id", 9, False),
        ("luomi (dr. berg)", "patient_id", 9, False),
        ("张伟的色素痣", "slide_id", 9, False),
    ],
)
def test_unknown_words_need_many_patients(diagnosis, column, cases, expected):
    table = pd.DataFrame({"image": range(18), column: np.arange(18) % cases, "terms": "a"})
    assert names_a_class(diagnosis, cutis.load_dataset(table), np.arange(18)) is expected


def test_a_remark_is_no_target(lesions):
    table = pd.read_csv(lesions)
    table.loc[0, "diagnosis"] = remark = "as Okafor had"
    with pytest.raises(CutisError, match="could be free text"):
        cutis.train(table, target=f"melanoma,{remark}", mapping={remark: "melanoma"})
