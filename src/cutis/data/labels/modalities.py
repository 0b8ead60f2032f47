"""Whether a photo was taken through a dermatoscope, where its table says so."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cutis.data.tables.cells import column_key
from cutis.data.tables.table import rows_of

DERMOSCOPIC, CLINICAL = MODALITIES = ("dermoscopic", "clinical")
COLUMNS = frozenset(map(column_key, ("modality", "image_type")))
_WORDINGS = {
    DERMOSCOPIC: re.compile(r"derm|derm(at)?oscop(ic|y|e)( image| photo)?"),
    CLINICAL: re.compile(
        r"clinic|(clinical|macro|macroscopic)( image| photo| close up| overview)?|close up"
        r"|overview|smartphone|tbp tile (close up|overview)"
    ),
}


def stated_modality(cells: Mapping[str, str]) -> str:
    """The modality that a row names, or "" if it names none that is known, or both."""
    said = [cell for column, cell in cells.items() if column_key(column) in COLUMNS]
    words = [" ".join(re.findall(r"\w+", str(cell).casefold())) for cell in said]
    named = [name for name, wording in _WORDINGS.items() if any(map(wording.fullmatch, words))]
    return named[0] if len(named) == 1 else ""


def stated_modalities(cells: pd.DataFrame) -> np.ndarray:
    """Give `stated_modality` of each row of a table."""
    names = [name for name in cells.columns if column_key(str(name)) in COLUMNS]
    rows = rows_of(cells[names]) if names else [()] * len(cells)
    read = {row: stated_modality(dict(zip(names, row, strict=True))) for row in set(rows)}
    return np.array([read[row] for row in rows], dtype=str)


def has_both_modalities(modalities: np.ndarray) -> bool:
    return set(MODALITIES) <= set(modalities)
