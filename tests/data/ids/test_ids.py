import base64
import hashlib
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cutis import CutisError, load_dataset
from cutis.data.groups import group_columns
from cutis.data.tables.table import Table

GIVEN = ["Anna", "José", "Wei", "Fatima", "Ole", "Priya", "Tom", "Ivana", "Kofi", "Mei", "Luis"]
FAMILY = ["Berg", "Okafor", "Silva", "Novak", "Tanaka", "O'Neil", "Haddad", "Müller", "Singh"]
SITES = ["back", "left forearm", "Upper Back", "scalp", "right shin", "nose", "Sole Of Foot", "ear"]
IDS = {
    "hash": lambda k: hashlib.sha256(bytes(k)).hexdigest(),
    "short hash": lambda k: hashlib.sha256(bytes(k)).hexdigest()[:8],
    "base64": lambda k: base64.b64encode(hashlib.sha256(bytes(k)).digest()).decode()[:16],
    "signed hash": lambda k: str(-48_102_331 - 977 * k),
    "uuid": lambda k: str(uuid.uuid5(uuid.NAMESPACE_OID, str(k))),
    "code": lambda k: f"P{k + 1:02}",
    "accession": lambda k: f"S21-{4000 + 7 * k}",
    "padded": lambda k: f"{k + 1:05}",
    "long number": lambda k: str(4_810_233 + 977 * k),
    "count": lambda k: str(k + 1),
    "count from 1001": lambda k: f"{1001 + k}.0",
    "full name": lambda k: f"{GIVEN[k % 11]} {FAMILY[k % 9]}",
    "name as in DICOM": lambda k: f"{FAMILY[k % 9]}^{GIVEN[k % 11]}".upper(),
    "email": lambda k: f"{GIVEN[k % 11]}.{FAMILY[k % 9]}@example.org",
}
ORDINARY = {
    "age": lambda r: str(r.integers(18, 90)),
    "age in fives": lambda r: f"{5 * r.integers(0, 18)}.0",
    "age band": lambda r: "{0}0-{0}9".format(r.integers(2, 9)),
    "sex": lambda r: r.choice(["mies", "nainen"]),
    "site": lambda r: r.choice(SITES),
    "site in Finnish": lambda r: r.choice(["selkä", "käsi", "jalka", "kasvot", "rinta", "vatsa"]),
    "date": lambda r: f"2021-{r.integers(1, 13):02}-{r.integers(1, 29):02}",
    "day first": lambda r: f"{r.integers(1, 29)}.{r.integers(1, 13)}.2021 10:30",
    "compact date": lambda r: f"2021{r.integers(1, 13):02}{r.integers(1, 29):02}",
    "written date": lambda r: f"{r.integers(1, 29)} March 2021",
    "spreadsheet's date": lambda r: str(r.integers(43_000, 46_000)),
    "year": lambda r: str(r.integers(1995, 2025)),
    "height": lambda r: str(r.integers(150, 200)),
    "decimal": lambda r: f"{r.uniform(1, 20):.1f}".replace(".", ","),
    "exponent": lambda r: f"{r.uniform(1, 9000):.4E}",
    "thousands": lambda r: f"{r.uniform(1000, 9000):,.1f}",
    "spaced thousands": lambda r: f"{r.uniform(1000, 9000):,.1f}".replace(",", " "),
    "with a unit": lambda r: f"{r.integers(2, 30)} mm",
    "dimensions": lambda r: f"{r.integers(2, 30)}x{r.integers(2, 30)}",
    "skin type": lambda r: str(r.integers(1, 7)),
    "roman": lambda r: r.choice(["I", "II", "III", "IV", "V", "VI"]),
    "stage": lambda r: r.choice(["pT1a", "pT1b", "pT2a", "pT3b", "pTis"]),
    "ICD-10": lambda r: f"D22.{r.integers(10)}",
    "tile's place": lambda r: str(256 * r.integers(40)),
    "sentence": lambda r: f"it has grown a little over the last {r.integers(99)} days",
}


def visits(values, photos=2, shuffled=False):
    """A table in which each patient has several photos and one of the `values` of each column."""
    frame = pd.DataFrame(values)
    frame["diagnosis"] = np.where(frame.index % 3, "nevus", "melanoma")
    frame = frame.loc[frame.index.repeat(photos)]
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    return frame.assign(image=[f"{k}.jpg" for k in range(len(frame))])


def count_groups(frame, **options):
    return len(set(load_dataset(frame, **options).groups))


def pooled(named=None, specimen=None, **columns):
    cells = pd.DataFrame({name: text.split("|") for name, text in columns.items()})
    return group_columns(Table(Path("t.csv"), cells), named, specimen=specimen, pooling=True)


@pytest.mark.parametrize(
    "name",
    [
        "midas_record_id", "patient_id_hash", "Name", "PatientName", "last_name", "Patientennummer",
        "id_paciente", "N° dossier", "Пациент", "Номер пациента", "ФИО", "患者编号", "환자번호",
        "SUBJID", "pt #", "ID", "Accession", "hasta_no", "anonPatientKey", "study_id",
    ],
)  # fmt: skip
def test_an_id_is_told_by_its_name(name):
    frame = visits({name: range(4)}, photos=3, shuffled=True)
    with pytest.raises(CutisError, match=f'--group-column "{name}".*--group-column none'):
        load_dataset(frame)
    assert count_groups(frame, group_column=name) == 4
    assert count_groups(frame, group_column="none") == 12


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize(("patients", "shuffled"), [(4, False), (30, True), (90, False)])
def test_an_id_is_told_by_its_values(kind, patients, shuffled):
    frame = visits({"tunnus": list(map(IDS[kind], range(patients)))}, 3, shuffled)
    with pytest.raises(CutisError, match='--group-column "tunnus"'):
        load_dataset(frame)


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize(("patients", "photos"), [(6, 2), (24, 1), (24, 2), (400, 3)])
def test_ordinary_values_load_under_any_name(kind, patients, photos):
    random = np.random.default_rng(patients)
    frame = visits({"tieto": [ORDINARY[kind](random) for _ in range(patients)]}, photos)
    assert count_groups(frame) == patients * photos


@pytest.mark.parametrize(
    "name",
    [
        "age", "patient_age", "Alter", "Возраст", "年龄", "lesion_size_mm", "Aufnahmedatum",
        "number_of_lesions", "site_code", "camera_id", "fold", "hospital", "Unnamed: 0",
    ],
)  # fmt: skip
def test_a_known_attribute_loads_whatever_its_values(name):
    assert count_groups(visits({name: range(1, 21)})) == 40


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("hospital_id", ["H1", "H2", "H3"]),
        ("visit_number", [1, 2, 3]),
        ("biopsy", ["punch", "shave", "excision"]),
        ("lesion", ["nevus", "melanoma", "bcc"]),
        ("case", [0, 1, 1]),
        ("inpatient", ["yes", "no", "no"]),
    ],
)
def test_a_category_may_be_named_like_an_id(name, values):
    assert count_groups(visits({name: values * 3})) == 18


@pytest.mark.parametrize("name", ["hospital_number", "file_no", "slide"])
def test_a_hospitals_number_for_a_patient_is_an_id(name):
    with pytest.raises(CutisError, match=name):
        load_dataset(visits({name: [7_301_442, 7_301_977, 8_100_513]}))


def test_a_slide_may_have_many_tiles():
    with pytest.raises(CutisError, match='"tunnus"'):
        load_dataset(visits({"tunnus": [f"P{k}" for k in range(12)]}, photos=50))


@pytest.mark.parametrize(
    ("name", "form"),
    [("LDH", "3{}7"), ("BP", "13{}/85"), ("Fläche", "48{}13"), ("quarter", "201{}Q3")],
)
def test_a_patients_measurement_is_no_id(name, form):
    assert count_groups(visits({name: [form.format(k) for k in range(9)]}, photos=3)) == 27


def test_a_subjects_label_is_told_by_its_values():
    assert count_groups(visits({"subject_label": ["nevus", "melanoma"]}, photos=3)) == 6
    with pytest.raises(CutisError, match='"subject_label" looks like'):
        load_dataset(visits({"subject_label": [f"A104{k}" for k in range(9)]}))


def test_a_measurement_may_repeat_by_chance():
    sizes = np.random.default_rng(0).integers(0, 999, (30, 200))
    assert count_groups(visits(pd.DataFrame(sizes).add_prefix("f"), photos=1)) == 30


def test_every_column_that_none_would_pass_is_named():
    frame = visits({"tunnus": ["a81f3302", "77c01b4e"], "Name": ["Berg", "Silva"]})
    with pytest.raises(CutisError, match=r'column "Name" .* too: "tunnus"'):
        load_dataset(frame)


def test_ids_that_no_rows_share_do_not_stop_loading():
    frame = visits({"DDI_ID": range(9), "MRN": range(70, 79), "Name": range(9)}, photos=1)
    dataset = load_dataset(frame)
    assert len(set(dataset.groups)) == 9
    assert dataset.readings[0].endswith("groups: MRN")


def test_namesakes_with_their_own_ids_stay_apart():
    assert count_groups(visits({"patient_id": ["a", "b"], "Name": ["Berg", "Berg"]})) == 2
    with pytest.raises(CutisError, match='"Name"'):
        load_dataset(visits({"patient_id": ["a", ""], "Name": ["Berg", "Berg"]}))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Name", "Patient A|Patient B|Patient C|Patient D|Patient E"),
        ("tunnus", "|".join(map(IDS["full name"], range(5)))),
        ("tunnus", "|".join(map(IDS["short hash"], range(5)))),
        ("tunnus", "P1|P2|P3|P4|P5"),
        ("case_id", "1|2|3|4|5"),
    ],
)
def test_lesion_1_of_several_patients_is_not_pooled(name, cells):
    columns = {name: cells, "lesion_id": "1|1|1|1|1"}
    with pytest.raises(CutisError, match='same "lesion_id" may be of different patients'):
        pooled(**columns)
    assert pooled(name, **columns).patient == name
    assert pooled("none", **columns).patient is None


def test_a_named_column_speaks_for_rows_with_no_patient_id():
    people = {"patient_id": ["a", "", ""], "Name": ["Berg", "Silva", "Novak"], "lesion_id": 1}
    with pytest.raises(CutisError, match='"Name"'):
        load_dataset(visits(people))
    assert list(load_dataset(visits(people), group_column="Name").lesions) == [0, 0, 1, 1, 2, 2]


def test_specimen_a_of_several_patients_is_not_pooled():
    with pytest.raises(CutisError, match='same "part" may be of different patients'):
        pooled(specimen="part", part="A|A|A|B", Accession="S21-004|S21-004|S21-019|S21-019")


@pytest.mark.parametrize(
    "columns",
    [
        {"lesion_id": "1|1|2|2", "photo_id": "a4401|a4402|a4403|a4404", "Unnamed: 0": "0|1|2|3"},
        {"lesion_id": "1|1|1", "visit_date": "2022-01-10|2023-01-10|2024-01-10", "visit": "1|2|3"},
        {"lesion_id": "1|1|2|3", "Name": "Berg|Berg|Berg|Silva"},
        {"lesion_id": "L4401|L4401|L4402", "uuid": "a81f3302|77c01b4e|0c11d9e7"},
        {"lesion_id": "1|1|2", "slide_id": "a|b|c"},
    ],
)
def test_a_lesions_photos_may_differ(columns):
    assert pooled(**columns).lesion == "lesion_id"
