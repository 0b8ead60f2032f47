"""Weighing a column's name, its values' shape and how they repeat, to tell whether they are ids."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
import pandas as pd

from cutis.data.ids.names import Naming, naming_of
from cutis.data.ids.shapes import Shape, usual_shape
from cutis.data.tables.cells import is_blank, value_key, yes_or_no

NO_ID = ("-1", "anon", "anonymous", "anonymized", "anonymised", "redacted", "x", "xx", "xxx")
"""Placeholders that only a column of ids has."""
FEW_ROWS = 12
"""That share a value, as a patient's photos do."""
MANY_VALUES = 20
"""Of about equal frequency, which a category seldom has."""
LONGEST_SCALE = 6
"""Steps of an ordinary grading, such as Fitzpatrick's."""
LARGEST_MEASURE = 250
"""Ages, heights, weights and sizes in millimetres lie below."""
YEARS = range(1900, 2100)
SPREADSHEET_DAYS = range(32_874, 51_136)
"""The years 1990 to 2039, as a spreadsheet numbers their days."""
SAMPLE = 100
"""Distinct values whose shape is looked at."""
PAIRS, WITNESSES = 1000, 40
"""The most pairs of rows, and other columns, in which agreement is looked for."""


def as_id(cell: str) -> str:
    """A cell in the form in which ids are compared; empty for a placeholder."""
    return "" if is_blank(cell) or cell.casefold() in NO_ID else value_key(cell)


def as_ids(cells: list[str]) -> list[str]:
    ids = {cell: as_id(cell) for cell in set(cells)}
    return [ids[cell] for cell in cells]


@dataclass(frozen=True, eq=False)
class Column:
    """A column that may hold ids, with the evidence for and against."""

    name: str
    cells: pd.DataFrame
    """The whole table."""

    @cached_property
    def ids(self) -> pd.Series:
        """The ids of the rows that have one, by position."""
        ids = pd.Series(as_ids(self.cells[self.name].tolist()), dtype=object)
        return ids[ids != ""]

    @cached_property
    def naming(self) -> Naming:
        return naming_of(self.name)

    @property
    def repeats(self) -> bool:
        return len(self._counts) < len(self.ids)

    def holds_ids(self) -> bool:
        """Whether the column holds ids. The less its name says, the more its values must."""
        if self.naming is Naming.ATTRIBUTE or self._shape is Shape.DESCRIPTION:
            return False
        if self._shape is Shape.FILE:  # Such as the scan that tiles were cut from.
            return self.naming is Naming.CASE and self.repeats
        if self.naming is Naming.PERSON:
            return True
        if self._shape is Shape.QUANTITY or self._is_flag():
            return False
        if self.naming is Naming.CASE and not self._is_wordy():
            return True
        if len(self._counts) < 2:
            return False
        if self.naming is Naming.SETTING_ID:
            several = self._shape is Shape.LONG_CODE or len(self._counts) > LONGEST_SCALE
            return self.repeats and (several or self._are_long_numbers()) and self._values_tell()
        return (self.naming is Naming.SOME_ID and self._is_fine_grained()) or self._values_tell()

    def _values_tell(self) -> bool:
        """Whether the values alone, by their shape and their repeats, are those of ids."""
        values = len(self._counts)
        if self._shape is Shape.LONG_CODE:
            return values > 2 or self._is_fine_grained()
        if len(self.ids) < len(self.cells) / 2 and not self._are_long_numbers():
            return False  # So few cells are a remark on some rows.
        if self._shape is Shape.WHOLE_NUMBER:
            return self._numbers_tell()
        if values < 3 or not self._is_fine_grained():
            return False
        if self._shape is Shape.WORDS:
            return values > LONGEST_SCALE and self._rows_belong_together()
        return (
            self._shape is Shape.FULL_NAME or values > LONGEST_SCALE or self._rows_belong_together()
        )

    def _numbers_tell(self) -> bool:
        """Whether whole numbers are ids, rather than grades, measures, dates or row numbers."""
        numbers, values = self._numbers, len(self._counts)
        if self._are_long_numbers():
            by_chance = 0.9 * len(self.ids) < values
            return not by_chance or self._rows_belong_together()
        if values < 3 or not self._is_fine_grained():
            return False
        first, last = min(numbers), max(numbers)
        if first % 100 <= 1 and values >= 0.8 * (last - first + 1):  # Counted from 1, or 101.
            if not self.repeats:  # The rows' own numbers.
                return False
            if values <= LONGEST_SCALE:
                return values > 3 and numbers == sorted(numbers) and self._lie_in_runs()
            return self._counts.nunique() == 1 or self._rows_belong_together()
        if median(numbers) <= LARGEST_MEASURE:
            # What is left of such a count, if it is still in order.
            in_order = first <= 10 and numbers == sorted(numbers)
            return values > LONGEST_SCALE and in_order and self.repeats and self._lie_in_runs()
        return not self._are_days_or_grid() and self._rows_belong_together()

    def _are_long_numbers(self) -> bool:
        long = self._shape is Shape.WHOLE_NUMBER and min(self._numbers) >= 10_000
        return long and not self._are_days_or_grid()

    def _are_days_or_grid(self) -> bool:
        """Whether the numbers are years, a spreadsheet's dates, or round, like tiles' places."""
        numbers = self._numbers
        return (
            all(number in YEARS for number in numbers)
            or (min(numbers) % 1000 > 1 and all(number in SPREADSHEET_DAYS for number in numbers))
            or any(all(number % step == 0 for number in numbers) for step in (8, 10))
        )

    def _is_flag(self) -> bool:
        return len(self._counts) <= 2 and None not in map(yes_or_no, self._counts.index)

    def _is_wordy(self) -> bool:
        """Whether the values are words, as when a column named `biopsy` says `punch` or `shave`."""
        return self._shape is Shape.WORDS and max(map(len, self._counts.index)) > 2

    def _is_fine_grained(self) -> bool:
        """Whether a typical row shares its value with few rows, or with a small part of them."""
        sharing = (self._counts**2).sum() / len(self.ids)
        values = len(self.ids) / sharing  # As many as there would be, were all equally common.
        enough = values >= MANY_VALUES or (values >= MANY_VALUES / 2 and self._lie_in_runs())
        return sharing <= FEW_ROWS or enough

    def _rows_belong_together(self) -> bool:
        """Whether rows that share a value are neighbours, or alike in another column."""
        by_chance = 0 < len(self.ids) - len(self._counts) < 3
        return not by_chance and (self._lie_in_runs() or self._agree_elsewhere())

    def _lie_in_runs(self) -> bool:
        """Whether a value, once the table has moved on from it, hardly ever comes back."""
        returns = (self.ids != self.ids.shift()).sum() - len(self._counts)
        return returns <= 0.1 * (len(self.ids) - len(self._counts))

    def _agree_elsewhere(self) -> bool:
        """Whether rows that share a value share another cell too, far more often than by chance."""
        rows = self.ids.index.to_series()
        earlier = rows.groupby(self.ids).shift().dropna().astype(int)
        earlier = earlier.iloc[:: len(earlier) // PAIRS + 1]
        for other in self.cells.columns.drop(self.name)[:WITNESSES]:
            first, second = (self.cells[other].iloc[r].to_numpy() for r in (earlier, earlier.index))
            chance = (pd.Series(np.r_[first, second]).value_counts(normalize=True) ** 2).sum()
            kappa_is_high = (first == second).mean() - chance >= 0.8 * (1 - chance)
            if kappa_is_high and chance ** len(first) < 0.02:
                return True
        return False

    @cached_property
    def _counts(self) -> pd.Series:
        return self.ids.value_counts(sort=False)

    @cached_property
    def _numbers(self) -> list[int]:
        """The distinct numbers among the ids, in order of first row."""
        return [int(text) for text in self.ids.unique() if text.isdecimal() and len(text) < 200]

    @cached_property
    def _shape(self) -> Shape:
        values = self.cells[self.name].unique()
        sample = [value for value in values[:: len(values) // SAMPLE + 1] if as_id(value)]
        return usual_shape(sample) if sample else Shape.DESCRIPTION
