import numpy as np
import pandas as pd
import pytest

from cutis import load_dataset
from cutis.data.dataset import Case
from cutis.data.loading import combine
from cutis.data.specimens import by_case, by_specimen, images_of
from cutis.data.synthetic_biopsies import write_biopsies
from cutis.model.preparation import checked


@pytest.fixture
def specimens():
    """Specimens A, of the first and last image, and B, with an image between that has no id."""
    columns = {"image": ["0.png", "1.png", "2.png", "3.png"], "part": ["A", "B", "", "A"]}
    frame = pd.DataFrame(columns | {"terms": ["x", "y", "x", "y"], "age": [60, 70, 80, 60]})
    return by_specimen(load_dataset(frame, bag_column="part"))


def test_cases_have_the_same_fields_at_every_stage(lesions, biopsies):
    photos, fields = load_dataset(lesions), load_dataset(biopsies, bag_column="patient_id")
    for dataset in (photos, checked(photos), fields, by_specimen(checked(fields))):
        assert tuple(dataset.cases.columns) == Case._fields
        assert bool(dataset.case(0).digest) == dataset.is_checked
    with pytest.raises(TypeError, match="not the fields of Case"):
        photos.with_fields(colour="red")


def test_a_joined_case_has_a_name_one_truth_and_its_covariates(specimens):
    assert (specimens.unit, list(specimens.cases["image"])) == ("specimen", ["A", "B", "2.png"])
    assert specimens.y.tolist() == [[1, 1], [0, 1], [1, 0]]
    assert list(specimens.column("age")) == ["60", "70", "80"]


def test_a_case_keeps_its_images_and_their_features_when_others_are_dropped(specimens):
    taken = specimens.take(np.array([2, 0]))
    assert list(taken.images_of(np.array([1])).cases["image"]) == ["0.png", "3.png"]
    assert list(map(images_of, by_case(taken, "abcd"))) == [["c"], ["a", "d"]]


def test_data_without_specimens_can_join_data_with_them(biopsies, tmp_path):
    single = load_dataset(write_biopsies(tmp_path, patients=1, seed=1))
    both = combine([single, load_dataset(biopsies, bag_column="patient_id")])
    assert list(by_specimen(both).cases["members"].map(len)) == [1, 1] + [2] * 12
