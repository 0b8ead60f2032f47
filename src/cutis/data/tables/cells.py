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
    """`Lesion ID`, `lesion_id` and `LesionID` are one name."""
    return re.sub(r"[\W_]+", "", fold(name))


def fold(text: str) -> str:
    """Without capitals or no-break spaces, and with accents composed: macOS keeps them apart."""
    return unicodedata.normalize("NFC", text).casefold().replace("\xa0", " ")


def number_id(text: str) -> str:
    """A spreadsheet turns 0012 into 12 or 12.0; all three are one id."""
    match = NUMBER.fullmatch(text)
    return (match[1].lstrip("0") or "0") if match else text


def value_key(cell: str) -> str:
    """Equal for cells that differ only in capitals, spaces or a number's format."""
    return number_id(" ".join(fold(cell).split()))


def is_blank(cell: str) -> bool:
    """Empty, or a placeholder for a missing value."""
    return cell.casefold().strip(" -–—?._#<>()[]") in PLACEHOLDERS


@lru_cache(maxsize=256)
def yes_or_no(cell: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return ANSWERS.get(cell.casefold())


def as_text(cell: object) -> str:
    """Workbooks, and data frames with gaps, hold whole numbers as floats, ids included."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
