"""What the text of a cell or a column's name means, however it was typed."""

import re
import unicodedata
from functools import lru_cache

PLACEHOLDERS = frozenset((
    "", "na", "n/a", "n.a", "nan", "nat", "none", "null", "nil", "\\n", "unknown", "unk", "missing",
    "tbd", "blank", "not available", "not known", "not recorded", "not applicable",
    "ref!", "value!", "div/0!",
))  # fmt: skip
YES = ("yes", "y", "true", "positive", "pos", "ja", "oui", "si", "sí", "sim", "wahr", "vrai")
NO = ("no", "n", "false", "negative", "neg", "nein", "non", "não", "falsch", "faux")
ANSWERS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
NUMBER = re.compile(r"""(?:'|=")?(\d+)(?:[.,]00?)?"?""")
"""Also as '0012 or ="0012", which keep a spreadsheet from dropping the zeros."""


def column_key(name: str) -> str:
    """A column's name in the form that is compared: `Lesion ID` and `lesion_id` are equal."""
    return re.sub(r"[\W_]+", "", fold(name))


def fold(text: str) -> str:
    """The text without capitals or no-break spaces, and with its accents composed.

    File names from macOS keep accents apart from their letters.
    """
    return unicodedata.normalize("NFC", text).casefold().replace("\xa0", " ")


def number_id(text: str) -> str:
    """An id in one form, whether a spreadsheet wrote it as 0012, 12 or 12.0."""
    match = NUMBER.fullmatch(text)
    return (match[1].lstrip("0") or "0") if match else text


def value_key(cell: str) -> str:
    """A cell in the form that is compared, ignoring capitals, spaces and a number's format."""
    return number_id(" ".join(fold(cell).split()))


def is_blank(cell: str) -> bool:
    """Whether the cell is empty, or a placeholder for a missing value."""
    return cell.casefold().strip(" -–—?._#<>()[]") in PLACEHOLDERS


@lru_cache(maxsize=256)
def yes_or_no(cell: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return ANSWERS.get(cell.casefold())


def as_text(cell: object) -> str:
    """A cell as text, with a whole number written as an integer.

    Workbooks, and data frames with gaps, hold whole numbers as floats, ids included.
    """
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
