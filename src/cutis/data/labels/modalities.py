"""Whether a photo was taken through a dermatoscope, where its table says so."""

import re
from collections.abc import Mapping

from cutis.data.tables.cells import column_key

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
