import numpy as np
import pandas as pd
import pytest

import cutis
from cutis.model.lesions.covariates import (
    Quantity,
    check_lesion_options,
    encoded,
    lacking,
    learn_covariates,
)

ROWS = range(40)


def dataset(**columns):
    table = {"image": [f"{k}.jpg" for k in ROWS], "diagnosis": ["melanoma", "nevus"] * 20}
    table |= {"patient_id": [f"P{k:03d}" for k in ROWS]}
    return cutis.load_dataset(pd.DataFrame(table | columns))


def read(training, cells):
    covariates = learn_covariates(dataset(fact=training), ["Fact"])
    return encoded(covariates, pd.DataFrame({"FACT": cells}))


def test_numbers_are_read_as_people_write_them_and_slips_are_gaps():
    values = read([30, 70] * 20, ["70", "70,0", "70+", "70 years", "30", "", "?", "-1", "999", "x"])
    assert values[:5, 0].tolist() == [1, 1, 1, 1, -1]
    assert np.isnan(values[5:]).all()


def test_a_category_is_known_in_any_spelling_and_a_gap_is_the_average():
    training = ["female"] * 24 + ["Male"] * 8 + [""] * 8
    female, *same, male, unknown = read(training, ["female", "F", " FEMALE", "m", "other"])
    assert (np.array(same) == female).all()
    assert 24 * female + 8 * male == pytest.approx(0)
    assert np.isnan(unknown).all()


def test_an_absent_column_is_named_as_lacking():
    covariates = learn_covariates(dataset(age=ROWS, sex=["f", "m"] * 20), ["age", "sex"])
    assert lacking(covariates, encoded(covariates, pd.DataFrame({"age": ["9"]}))[0]) == ["sex"]


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("diagnosis", None, "holds the diagnosis"),
        ("dx_type", ["histo", "follow_up"] * 20, "known only after"),
        ("patient_id", None, "identifies cases"),
        ("history", [f"itching since {k} weeks, says her son" for k in ROWS], "free text"),
        ("age", [*range(39), "old"], 'has "old"'),
        ("age", [""] * 40, "empty"),
        ("age", [50] * 40, "only one value"),
        ("misspelt", None, "no column"),
    ],
)
def test_a_column_that_is_no_covariate_is_refused(column, cells, message):
    with pytest.raises(cutis.CutisError, match=message):
        check_lesion_options(dataset(**{column: cells} if cells else {}), [column])


def test_per_lesion_needs_lesion_ids():
    with pytest.raises(cutis.CutisError, match="needs the column lesion_id"):
        check_lesion_options(dataset(), [])


def test_a_comma_that_may_mark_thousands_is_not_guessed():
    area = Quantity("area", 0, 1, False)
    values = encoded([area], pd.DataFrame({"area": ["1,200", "1,2", "0,125"]}))
    np.testing.assert_array_equal(values.ravel(), [np.nan, 1.2, 0.125])
    assert encoded([area], pd.DataFrame({"area": []})).shape == (0, 1)
