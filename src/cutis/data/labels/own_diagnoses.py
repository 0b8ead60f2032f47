"""A lab's own diagnoses of its sections, as classes. They need be in no taxonomy."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cutis.data.labels.diagnoses import first_said
from cutis.data.labels.terms import SEPARATOR
from cutis.data.tables.cells import value_key
from cutis.data.tables.table import rows_of
from cutis.errors import CutisError


def own_diagnoses(written: pd.DataFrame, mapping: Mapping[str, str]) -> list[str]:
    """Read each row's diagnosis in lower case, as `--map` renames it. Blank if it has none."""
    names = {value_key(str(text)): value_key(name) for text, name in mapping.items()}
    said = (value_key(first_said(row)) for row in rows_of(written))
    renamed = (names.get(text, text) for text in said)
    return ["" if name == "skip" else name for name in renamed]


def one_per_specimen(cases: pd.DataFrame, specimens: np.ndarray) -> pd.Series:
    """Give all of a specimen's rows the diagnosis that any has, and refuse two different ones."""
    diagnoses = cases["diagnosis"]
    first = diagnoses.mask(diagnoses == "").groupby(specimens).transform("first").fillna("")
    for row in np.flatnonzero((diagnoses != "") & (diagnoses != first))[:1]:
        raise CutisError(
            f'{cases["place"][row]}: specimen {cases["specimen"][row]} is both "{first[row]}" and '
            f'"{diagnoses[row]}". Give it one diagnosis, or give its parts their own ids.'
        )
    for row in np.flatnonzero(first.str.contains(SEPARATOR))[:1]:
        raise CutisError(
            f'{cases["place"][row]}: "{first[row]}" is several diagnoses. Choose one with --map, '
            'or name the column "terms" to learn each apart.'
        )
    return first


def class_marks(diagnoses: pd.Series, classes: Sequence[str]) -> pd.DataFrame:
    """Give a column per class: 1 at a row's own, 0 at the others, and NaN if it has none."""
    marks = pd.DataFrame(
        {name: diagnoses == name for name in classes}, diagnoses.index, dtype=float
    )
    return marks.where(diagnoses != "", axis=0)
