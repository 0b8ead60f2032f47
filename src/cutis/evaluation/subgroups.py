"""A column of the user's table as a few subgroups."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.groups import holds_ids
from cutis.data.labels.modalities import COLUMNS, MODALITIES, has_both_modalities, stated_modalities
from cutis.data.tables.cells import column_key, is_blank
from cutis.errors import CutisError

MOST_VALUES = 30
MOST_NUMBERS = 8
NOT_GIVEN = "not given"
GRADES = ("low", "medium", "high")
PERSONAL = re.compile("dob|dateofbirth|birthdate|mask")


def subgroup_columns(tested: Dataset, by: Sequence[str]) -> dict[str, pd.Series]:
    """Sort the cases into subgroups by each column, and by source and modality if they vary."""
    columns = ["source", *by] if tested.cases["source"].nunique() > 1 else by
    found = {str(cells.name): cells for cells in (subgroups_of(tested, c) for c in columns)}
    modalities = stated_modalities(tested.table)
    unasked = COLUMNS.isdisjoint(map(column_key, found))
    if unasked and tested.images is None and has_both_modalities(modalities):
        named = pd.Series(modalities, name="modality").replace("", NOT_GIVEN)
        found["modality"] = named.astype(pd.CategoricalDtype([*MODALITIES, NOT_GIVEN]))
    return found


def identifies(dataset: Dataset, column: str) -> bool:
    """Tell whether a column could identify a patient."""
    key = column_key(column)
    private = key in map(column_key, dataset.private_columns) or PERSONAL.fullmatch(key)
    return bool(private) or holds_ids(dataset.table, str(dataset.column(column).name))


def subgroups_of(dataset: Dataset, column: str) -> pd.Series:
    """Sort the cases into ordered categories, ignoring capitals. Many numbers give quartiles."""
    cells = dataset.column(column)
    given = cells[~cells.map(is_blank)]
    numbers = pd.to_numeric(given.str.replace(",", "."), errors="coerce")
    numeric = len(given) and np.isfinite(numbers).all()
    if identifies(dataset, column) or (not numeric and _singles_out(given, dataset.groups)):
        raise CutisError(
            f"--by {column}: that column identifies cases, and the report shows no ids."
        )
    values = _by_number(numbers) if numeric else _by_name(given)
    if len(values.cat.categories) > MOST_VALUES:
        raise CutisError(
            f"--by {column}: it has {len(values.cat.categories):,} different values, over the "
            f"limit of {MOST_VALUES}. Add a column with broader categories."
        )
    order = dict.fromkeys([*values.cat.categories, NOT_GIVEN])
    values = values.cat.set_categories(list(order)).rename(cells.name)
    return values.reindex(cells.index).fillna(NOT_GIVEN)


def _singles_out(cells: pd.Series, groups: np.ndarray) -> bool:
    """Tell whether most groups have a text of their own here, as they have a name or a note."""
    groups = groups[cells.index]
    owners = pd.Series(groups).groupby(cells.str.casefold().to_numpy()).nunique()
    return (owners == 1).sum() > max(len(np.unique(groups)) / 2, 3)


def _by_number(numbers: pd.Series) -> pd.Series:
    parts = numbers
    if numbers.nunique() > MOST_NUMBERS:
        edges = np.quantile(numbers, [0.25, 0.5, 0.75], method="lower")
        parts = pd.Series(np.searchsorted(edges, numbers), index=numbers.index)
    spans = numbers.groupby(parts).agg(["min", "max"])
    names = {
        part: f"{low:g}" if low == high else f"{low:g} to {high:g}"
        for part, low, high in spans.itertuples()
    }
    return parts.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))


def _by_name(cells: pd.Series) -> pd.Series:
    folded = cells.str.casefold()
    spelling = cells.groupby(folded).first()
    order = sorted(spelling.index, key=lambda v: GRADES.index(v) if v in GRADES else len(GRADES))
    return folded.map(spelling).astype(pd.CategoricalDtype(list(spelling[order])))
