import numpy as np
import pandas as pd
import pytest

from cutis.data.visits import split_by_visit


def visits(name, cells):
    return split_by_visit(np.zeros(len(cells), dtype=int), pd.DataFrame({name: cells})).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2022-01-10", "2022-01-10", "2023-01-10"],
        ["2022-01-10 09:15:00", "2022-01-10 09:16:30", "2022-01-11 09:15:00"],
        ["2022-01-10T09:15:00+01:00", "2022-01-10T09:16:30Z", "2022-01-11T09:15:00Z"],
        ["2022:01:10 09:15:00", "2022:01:10 09:16:30", "2022:02:10 09:15:00"],
        ["01/02/2022", "1/2/2022 9:15 AM", "02/01/2022"],
        ["10.01.22", "10.01.22", "10.01.23"],
        ["10 Jan 2022", "10 jan 2022, 09:15", "10 Jul 2022"],
        ["January 10th, 2022", "January 10th, 2022 at 9:15", "July 10th, 2022"],
        ["Mon, 10 Jan 2022", "Mon, 10 Jan 2022", "Tue, 11 Jan 2022"],
        ["10-Jan-22", "10-JAN-22", "10-Jan-23"],
        ["10 de enero de 2022", "10 de enero de 2022", "10 de julio de 2022"],
        ["2022年1月10日", "2022年1月10日", "2022年7月10日"],
        ["20220110", "20220110.0", "20230110"],
        ["20220110091500", "20220110091630.25", "20230110091500"],
        ["20220110_091500", "20220110T091630Z", "20230110_091500"],
        ["2022-01-10 09.15.00", "2022-01-10 09.16.30", "2023-01-10 09.15.00"],
        ["2022-01", "2022-01", "2022-07"],
        ["2022-01-10", "2022-01-10", ""],
        ["4 stycznia 2021 r.", "4 stycznia 2021 r.", "4 lipca 2021 r."],
        ["4 Şubat 2021", "4 şubat 2021", "4 Eylül 2021"],
        ["令和3年3月4日", "令和3年3月4日", "令和4年3月4日"],
        ["2022-01-25", "25/01/2022", "26/01/2022"],
        ["20220125", "1/25/2022", "1/25/2023"],
        ["2022-01-10", "10 January 2022", "10/01/2022"],
        ["Jan 10, 2022", "10-Jan-2022", "1 Oct 2022"],
    ],
)
def test_dates_tell_visits_apart_under_any_name_and_times_of_day_do_not(cells):
    assert visits("wanneer", cells) == visits("visit_date", cells) == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("visit", ["1", "1.0", "2"]),
        ("Visit No.", ["1", "1", "2"]),
        ("timepoint", ["baseline", "Baseline", "6 months"]),
        ("acquisition_day", ["1", "1", "246"]),
        ("days_since_baseline", ["-7", "-7", "7"]),
        ("PhotoDate", ["44571.38", "44571.39", "44936.38"]),
        ("Aufnahmedatum", ["44571", "44571", "44936"]),
        ("timestamp", ["1641806100", "1641806190", "1673342100"]),
        ("visit_type", ["baseline", "baseline", "follow-up"]),
        ("appointment", ["1", "1", "2"]),
        ("captured_at", ["1641806100", "1641806190", "1673342100"]),
        ("year", ["2022", "2022", "2023"]),
    ],
)
def test_a_column_named_for_visits_needs_no_dates(name, cells):
    assert visits(name, cells) == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("image_type", ["clinical", "dermoscopic"]),
        ("diameter", ["5.5", "6.5"]),
        ("size", ["2000x15", "1920x10"]),
        ("area", ["2016.5", "2016.12"]),
        ("width", ["2016", "1920"]),
        ("time", ["09:15", "09:16"]),
        ("visit_notes", ["overview", "close"]),
        ("candidate", ["1", "2"]),
        ("isic_id", ["ISIC_0002016", "ISIC_0002017"]),
        ("file", ["IMG_2016", "IMG_2017"]),
        ("photo", ["DSC2016", "DSC2017"]),
        ("date_of_birth", ["1960-05-01", "1960-05-01"]),
        ("date", ["", "n/a"]),
    ],
)
def test_other_columns_do_not_part_a_lesion(name, cells):
    assert visits(name, cells) == [0, 0]


def test_one_date_does_not_join_two_lesions():
    cells = pd.DataFrame({"date": ["2022-01-10", "2022-01-10", "2023-01-10", "2022-01-10"]})
    assert split_by_visit(np.array([7, 3, 7, 7]), cells).tolist() == [0, 1, 2, 0]
