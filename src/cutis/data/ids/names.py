"""What a column's name says of whether it holds ids."""

import re
import tomllib
import unicodedata
from enum import Enum, auto
from functools import cache
from importlib.resources import files

LONG_WORD = 5
"""Letters from which a word is taken to be meant inside a longer one, as in Aufnahmedatum."""
ENDING = 2
"""Letters that grammar may add to a word, as in пациента."""
UNKNOWN_WORD = "unknown"
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
NUMBER_SIGN = re.compile(r"[#№]|\b[Nn]\.?[°º]")
LETTERS = re.compile(r"[^\W\d_]+")
ACCENT = re.compile("[\u0300-\u036f]")


class Naming(Enum):
    """What a name promises, from the surest id to the surest other thing."""

    PERSON = auto()
    """`MRN`, `Name`, `patient_id_hash`, `Patientennummer`."""
    CASE = auto()
    """`Accession`, `slide_no`."""
    SOME_ID = auto()
    """`midas_record_id`, `code`."""
    NOTHING = auto()
    SETTING_ID = auto()
    """`hospital_id`, `file_no`: a few hospitals, or each patient's number at one."""
    ATTRIBUTE = auto()
    """`age`, `patient_sex`, `camera_id`."""


def naming_of(column: str) -> Naming:
    """Tell from the words of a column's name how surely it holds ids."""
    kinds = word_kinds(column) - {"filler"}
    numbered = bool(kinds & {"id", "name"})
    if kinds & {"attribute", "site"}:
        may_be_id = numbered or "label" in column.casefold()  # As XNAT's `subject_label` is.
        return Naming.NOTHING if "person" in kinds and may_be_id else Naming.ATTRIBUTE
    plain = numbered or kinds.isdisjoint({UNKNOWN_WORD, "setting"})
    if ("person" in kinds and plain) or kinds - {"id"} == {"name"}:
        return Naming.PERSON
    if kinds & {"case", "slide"} and plain:
        return Naming.CASE
    if "setting" in kinds and kinds.isdisjoint({"person", "case", "slide"}):
        return Naming.SETTING_ID if "id" in kinds else Naming.ATTRIBUTE
    return Naming.SOME_ID if "id" in kinds else Naming.NOTHING


def word_kinds(text: str) -> set[str]:
    """The lists of words.toml that the text's words are in, or `UNKNOWN_WORD`."""
    spaced = NUMBER_SIGN.sub(" no ", CAMEL_HUMP.sub(" ", text))
    bare = ACCENT.sub("", unicodedata.normalize("NFKD", spaced.casefold()))
    words = LETTERS.findall(unicodedata.normalize("NFC", bare))
    return {kind for word in words for kind in _kinds_in(word)}


def _kinds_in(word: str) -> set[str]:
    """The kinds of the known words inside one, as many languages write several words as one."""
    parts = _known_word().findall(word)
    if "".join(parts) != word:
        parts = [part for part in parts if len(part) >= LONG_WORD or _is_ideographic(part)]
    explained = parts and len(word) - len("".join(parts)) <= ENDING
    return {_kind_of_word()[part] for part in parts} | (set() if explained else {UNKNOWN_WORD})


def _is_ideographic(word: str) -> bool:
    return unicodedata.east_asian_width(word[0]) == "W"


@cache
def _kind_of_word() -> dict[str, str]:
    lists = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
    return {word: kind for kind, words in lists.items() for word in words.split()}


@cache
def _known_word() -> re.Pattern[str]:
    return re.compile("|".join(sorted(_kind_of_word(), key=len, reverse=True)))
