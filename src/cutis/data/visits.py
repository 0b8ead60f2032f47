"""Which photos of a lesion were taken at one visit, and so may be decided together."""

import re

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.tables.cells import fold, is_blank, number_id

OCCASION = re.compile(
    r"(\w*datum|date|dt|fecha|dato|timestamp|datetime|taken|day|week|month|year|jahr|año|année"
    r"|(study|photo|image|exam|visit)date|visit[ae]?|besuch|encounter|session|timepoint|follow ?up"
    r"|time point|appointment|consultation|consulta|round|termin|captured|acquired|tarihi?"
    r"|дата|визит|날짜|\w*日期|\w*日付|\w*日)s?"
    r"( (id|no|nr|num|number|name|code|type|label|index|time|taken|at|on"
    r"|(of|since|from|de|du|der) .+))?$"
)
"""How the name of a column of dates or visits ends."""
_PART, _YEAR = r"[0-3]?\d", r"(?:19|20)\d\d"
_MONTH = (
    r"(j[aä]n|ene|gen|f[eé][bv]|m[aä]r|mrt|a[pbv]r|ma[yig]|mei|ju[nli]|giu|lug|a[ugo][goû]|se[pt]"
    r"|o[cktu]t|nov|d[eéi][czs]|янв|фев|мар|апр|ма[йя]|ию[нл]|авг|сен|окт|ноя|дек)[^\W\d]*"
)
_WEEKDAY = r"[^\W\d]+\W+"
DATE = re.compile(
    rf"({_WEEKDAY})?("
    rf"{_YEAR}[-/.:年년] ?[01]?\d[-/.:月월] ?{_PART}[.日일]?"
    rf"|{_YEAR}[-/年][01]?\d月?|[01]?\d[-/]{_YEAR}"
    rf"|{_PART}[-/.] ?{_PART}[-/.] ?({_YEAR}|\d\d)"
    rf"|({_PART}(st|nd|rd|th|er)?\W*(de )?)?{_MONTH}\W*(de )?({_YEAR}|\d\d)"
    rf"|{_MONTH}\W*{_PART}(st|nd|rd|th)?\W+{_YEAR}"
    rf"|{_YEAR}\W{_MONTH}\W{_PART}"
    rf"|{_PART}\.? [^\W\d]{{3,}}\.? {_YEAR}( [^\W\d]\.?)?"  # A month of any language.
    rf"|[^\W\d]{{0,2}}\d{{1,3}}年[01]?\d月{_PART}日"  # The year of an era.
    rf")|{_YEAR}[01]\d[0-3]\d"
)
"""A cell that is a date, whatever its column is called."""
TIME_OF_DAY = re.compile(r"(^|[t_]|,? +(at )?)\d\d?[:h]\d\d\b.*|(?<=\d) \d\d?\.\d\d(\.\d\d)?$")
PACKED_TIME = re.compile(rf"({_YEAR}[01]\d[0-3]\d)[t_ -]?\d{{4,6}}([.+z-].*)?|(\d{{5}})[.,]\d+")
"""DICOM's date with its time, or a spreadsheet's count of days with a fraction."""
UNIX_TIME = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")
SECONDS_A_DAY = 86_400
LONGEST_DATE = 80
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBERS = {month: number for number, month in enumerate(MONTHS, start=1)}


def visits_of(dataset: Dataset) -> np.ndarray:
    """Number each image's lesion and visit."""
    return split_by_visit(dataset.lesions, dataset.table)


def split_by_visit(lesions: np.ndarray, cells: pd.DataFrame) -> np.ndarray:
    """Number the rows by lesion and visit, in order of first row.

    Any column of dates or visits in which two photos differ parts them, even by a blank: a mean
    over visits would let a lesion's harmless past hide how it looks today.
    """
    several = pd.Series(lesions).duplicated(keep=False).to_numpy()
    keys = [lesions]
    for name, column in cells[several].fillna("").astype(str).items():
        named = _names_an_occasion(str(name))
        occasions = {cell: _occasion(cell, named) for cell in column.unique()}
        if any(occasions.values()):
            keys.append(np.zeros(len(lesions), dtype=int))
            keys[-1][several] = pd.factorize(column.map(occasions))[0]
    return pd.Series(lesions).groupby(keys, sort=False).ngroup().to_numpy()


def _names_an_occasion(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", name[:200])
    words = re.findall(r"[^\W_]+", fold(spaced))
    return any(OCCASION.match(" ".join(words[start:])) for start in range(len(words)))


def _occasion(cell: str, named: bool) -> str:
    """Read the day or visit that a cell gives, or ""."""
    if is_blank(cell) or (len(cell) > LONGEST_DATE and not named):
        return ""
    day = TIME_OF_DAY.sub("", fold(cell[:LONGEST_DATE]).strip())
    if packed := PACKED_TIME.fullmatch(day):
        day = packed[1] or packed[3]
    elif named and (seconds := UNIX_TIME.fullmatch(day)):
        day = str(int(seconds[1]) // SECONDS_A_DAY)
    day = number_id(day)
    if not named and not DATE.fullmatch(day):
        return ""
    if re.fullmatch(rf"{_YEAR}\d{{4}}", day):
        day = f"{day[:4]} {day[4:6]} {day[6:]}"
    parts = list(map(number_id, re.findall(r"^-?\d+|\d+|[^\W\d_]+", day)))
    return " ".join(_year_first(parts))


def _year_first(parts: list[str]) -> list[str]:
    """Reorder a date as year, month, day. 01/02/2024 has two readings, and stays as it is."""
    if len(parts) != 3 or not re.fullmatch(_YEAR, parts[2]):
        return parts
    first, second, year = parts
    readings = {
        (str(MONTH_NUMBERS.get(month[:3], month)), day)
        for month, day in ((first, second), (second, first))
        if day.isdecimal() and (month[:3] in MONTH_NUMBERS or re.fullmatch(r"\d|1[012]", month))
    }
    return [year, *readings.pop()] if len(readings) == 1 else parts
