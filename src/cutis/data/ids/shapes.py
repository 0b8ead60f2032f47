"""What the values of a column look like: dates, codes, people's names and so on."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from cutis.data.ids.names import CAMEL_HUMP, UNKNOWN_WORD, word_kinds
from cutis.data.labels.taxonomy import classify
from cutis.data.tables.cells import ANSWERS, number_id

LONGEST_ID = 130
"""Characters: a SHA-512 in hexadecimal fits."""
MOST_NAME_WORDS = 5
LONG_CODE_MARKS = 4
"""Digits, or capitals inside a word, from which text is no word."""

_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE = re.compile(
    r"(\d{4}[-/.:年] ?\d\d?[-/.:月] ?\d\d?日?|\d\d?[-/.] ?\d\d?[-/.] ?(\d\d){1,2}"
    r"|(19|20)\d\d[-/]?(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|(19|20)\d\d[-/ ](0[1-9]|1[0-2]|q\d)"
    rf"|\d\d?[/.](19|20)\d\d|(\d\d?\.?[- ]?)?{_MONTH}[- ]?(\d\d?,? )?(\d\d){{1,2}}|\d\d?:\d\d)"
    r"([ t_:,].*)?"
)
_AMOUNT = r"(0|[1-9]\d{0,3})([.,]\d+)?"
_UNIT = (
    r"([mcµμu]m[2²]?|мм|см|in|ft|px|kg|x|%|\+|s|y|yo|yrs?|years?|months?|weeks?|days?|лет|岁|歳)"
)
MEASUREMENT = re.compile(
    r"[-+]?(\d*|\d{1,3}(\s\d{3})+|\d{1,3}([.,]\d{3})+(?=[.,]\d\d?$))[.,]\d+(e-\d+|e\+?0?\d)?"
    rf"|-\d{{1,4}}|[<>≤≥~]=? ?\d.*|x(4|5|10|20|40)"
    rf"|0*{_AMOUNT} ?{_UNIT}"
    rf"|{_AMOUNT}( ?{_UNIT}? ?[x×*] ?{_AMOUNT})+ ?{_UNIT}?"
    rf"|[(\[]?[1-9]?\d([.,]\d+)? ?([-–/,]|to) ?[1-9]\d?\d?([.,]\d+)?[)\]]? ?{_UNIT}?"
)
CLINICAL_CODE = re.compile(
    r"[a-z]\d\d\.\d+|(c4[34]|d0[34]|d18|d2[23]|d48|l57|l8[12])\d?"  # ICD-10
    r"|m?-?[89]\d{3}/\d|m-[789]\d{4}"  # ICD-O and SNOMED morphology
    r"|[pc]?t(is|x|[0-4][ab]?)( ?n[x0-3][abc]?)?( ?m[x01])?|[iv]{1,3}[abcd]?"  # Stages and types
)
FILE = re.compile(r"https?://.*|.*\.(jpe?g|png|tiff?|bmp|webp|heic|avif|dcm|h5|json|npy)")


class Shape(Enum):
    """The kinds of value that a cell can look like."""

    QUANTITY = auto()
    """A date, a measurement, a stage or a disease's code."""
    DESCRIPTION = auto()
    """A site, a diagnosis, an answer or a sentence."""
    FILE = auto()
    WHOLE_NUMBER = auto()
    SHORT_CODE = auto()
    """`P07`."""
    LONG_CODE = auto()
    """`S21-04417`, `000123`, a hash or an email address."""
    FULL_NAME = auto()
    WORDS = auto()


def usual_shape(values: Sequence[str]) -> Shape:
    """The commonest shape among the values."""
    return Counter(map(shape_of, values)).most_common(1)[0][0]


def shape_of(value: str) -> Shape:
    """Tell what one cell looks like. The first test that fits decides."""
    text, words = value.casefold(), value.replace("^", " ").replace("_", " ").split()
    if len(text) > LONGEST_ID or len(words) > MOST_NAME_WORDS or text in ANSWERS:
        return Shape.DESCRIPTION
    if FILE.fullmatch(text):
        return Shape.FILE
    if DATE.fullmatch(text):
        return Shape.QUANTITY
    if number_id(text).isdecimal():
        return Shape.LONG_CODE if re.fullmatch(r"0\d\d+", text) else Shape.WHOLE_NUMBER
    if MEASUREMENT.fullmatch(text) or CLINICAL_CODE.fullmatch(text):
        return Shape.QUANTITY
    digits = sum(map(str.isdecimal, text))
    humps = len(CAMEL_HUMP.findall(value))
    if " " not in text and (digits + humps >= LONG_CODE_MARKS or "@" in text):
        return Shape.LONG_CODE
    if _describes(value, may_be_code=" " not in text and digits + humps > 0):
        return Shape.DESCRIPTION
    if digits:
        return Shape.SHORT_CODE
    capitalised = sum(word[0].isupper() for word in words)
    return Shape.FULL_NAME if capitalised >= 2 else Shape.WORDS


def _describes(value: str, may_be_code: bool) -> bool:
    """Whether a value describes something, as `left forearm` and `nevus` do, but not `X12`."""
    kinds = word_kinds(re.sub(r"\b[^\W\d](?![^\W\d])", " ", value))
    # A random code holds a short word now and then.
    if kinds & {"person", "case"} or (may_be_code and UNKNOWN_WORD in kinds):
        return False
    return bool(kinds & {"attribute", "site", "setting"} or classify(value))
