"""One small taxonomy of lesions, and the reading of a written diagnosis into it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Diagnosis:
    """What a diagnosis says of each label: yes, no, or None where it says nothing."""

    melanoma: bool | None
    malignant: bool | None
    referable: bool | None
    phrases: str
    codes: str = ""
    """Abbreviations, which count only as the whole cell."""
    coarse: bool = False


MELANOMA = "melanoma"
TAXONOMY = {
    MELANOMA: Diagnosis(
        True, True, True,
        "melanoma|melanomas|melanom|melanome|lentigo maligna", "mel|mm|mis|ssm|lm|lmm|alm",
    ),
    "basal cell carcinoma": Diagnosis(
        False, True, True, "basal cell carcinoma|basal cell cancer|basalioma|basaliom|bcc"
    ),
    "squamous cell carcinoma": Diagnosis(
        False, True, True,
        "squamous cell carcinoma|squamous cell cancer|scc|sccis|bowen|bowens|keratoacanthoma"
        "|intraepithelial carcinoma|intraepidermal carcinoma|verrucous carcinoma",
        "sccka|bod|iec",
    ),
    "other malignant": Diagnosis(
        False, True, True,
        "other malignant|non melanoma skin cancer|nonmelanoma skin cancer|merkel cell carcinoma"
        "|sarcoma|angiosarcoma|dermatofibrosarcoma|lymphoma|mycosis fungoides|sebaceous carcinoma"
        "|porocarcinoma|atypical fibroxanthoma|malignant adnexal|malignant epidermal"
        "|malignant soft tissue",
        "mal oth|nmsc",
    ),
    "actinic keratosis": Diagnosis(
        False, False, True, "actinic keratosis|solar or actinic keratosis|solar keratosis", "ak|ack"
    ),
    "nevus": Diagnosis(
        False, False, False,
        "nevus|nevi|nevo|navus|nevus cell|reed or spitz nevus|spitz or reed nevus|mole|moles",
        "nv|nev",
    ),
    "benign keratosis": Diagnosis(
        False, False, False,
        "benign keratosis|benign keratosis like|seborrheic keratosis|lichenoid keratosis"
        "|lichen planus like keratosis|seborrheic wart|seb k|seb ker|lentigo",
        "bkl|sk|sek|lplk",
    ),
    "dermatofibroma": Diagnosis(False, False, False, "dermatofibroma", "df"),
    "vascular lesion": Diagnosis(
        False, False, False,
        "vascular lesion|angioma|hemangioma|angiokeratoma|pyogenic granuloma", "vasc",
    ),
    "other benign": Diagnosis(
        False, False, False,
        "other benign|melanosis|melanotic macule|cafe au lait macule|porokeratosis|verruca|wart"
        "|scar|acrochordon|skin tag|angiofibroma|angiofibroma or fibrous papule|neurofibroma"
        "|sebaceous hyperplasia|clear cell acanthoma|inflammatory or infectious diseases"
        "|cyst|lipoma|eczema|psoriasis|normal skin",
        "ben oth",
    ),
    # HAM10000 and MILK10k pool a precancer with a cancer in situ.
    "actinic keratosis or carcinoma in situ": Diagnosis(
        False, None, True,
        "actinic keratosis and intraepithelial carcinoma"
        "|actinic keratosis and intraepithelial carcinoma bowen",
        "akiec",
    ),
    "malignant": Diagnosis(None, True, True, "malignant", "cancer|skin cancer", coarse=True),
    "benign": Diagnosis(
        False, False, False, "benign", "non malignant|nonmalignant|not malignant", coarse=True
    ),
    "non-melanoma": Diagnosis(
        False, None, None, "",
        "non melanoma|nonmelanoma|not melanoma|notmelanoma|no melanoma|negative for melanoma"
        "|no evidence of melanoma|non mel",
        coarse=True,
    ),
    "indeterminate": Diagnosis(
        None, None, True,
        "indeterminate|atypical melanocytic proliferation|atypical melanocytic neoplasm"
        "|atypical intraepithelial melanocytic proliferation|atypical spitz tumor",
        "aimp|meltump|indeterminate benign|indeterminate malignant", coarse=True,
    ),
}  # fmt: skip

SPELLINGS = {
    "naev": "nev",
    "næv": "nev",
    "seborrhoeic": "seborrheic",
    "haem": "hem",
    "tumour": "tumor",
    "keratoses": "keratosis",
    "lesions": "lesion",
    "carcinomas": "carcinoma",
}
DOUBT = re.compile(
    r"\?|\b(?:no|not|non|without|negative|free|rule|ruled|r o|exclud\w*|versus|vs|or|possib\w*"
    r"|probab\w*|suspect\w*|suspici\w*|suggest\w*|query|\w*likely|favou?r\w*|like|mimic\w*"
    r"|simulat\w*|pseudo|history|hx|previous|prior|family|risk|uncertain|differential|ddx|maybe"
    r"|concern\w*|pending|absent|kein\w*|sin|sem|pas|geen|pre|neg|false|cannot"
    r"|poss|prob|susp|unconfirmed|provisional|borderline)\b"
)
"""Words that stop a named disease from being the diagnosis."""
INCIDENTAL = re.compile(
    r"\b(?:(?:no|non|not|without)(?: evidence of| significant)? "
    r"(?:atypia|dysplasia|dysplastic|ulcerat\w+|regression|pigmented|otherwise specified)"
    r"|margins? (?:free|negative|not involved)|(?:free|negative) margins?)\b"
)
"""Denials that leave the diagnosis standing."""
GRAVER = re.compile(r"\b(?:mel(?!anocyt|anot)\w*|malanom\w*|(?<!\d )mm|mis|ssm|lmm?|alm|breslow)\b")
CANCER = re.compile(r"malig|\bmalin|carcin|sarcom|lymphom|cancer|metasta|\bsitu|invasi|recurrence")
"""Left over beside a milder diagnosis, these hint at a misspelt or unfamiliar worse one."""

_CODES = {code: name for name, d in TAXONOMY.items() for code in d.codes.split("|") if code}
_PHRASES = {text: name for name, d in TAXONOMY.items() for text in d.phrases.split("|") if text}
_PHRASE = re.compile(rf"\b(?:{'|'.join(sorted(_PHRASES, key=len, reverse=True))})\b")


def plain(text: str) -> str:
    """Lower-case words without accents, in American spelling."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    words = re.sub(r"[^\w?]+|_", " ", re.sub("[\u0300-\u036f]", "", letters))
    for variant, usual in SPELLINGS.items():
        words = words.replace(variant, usual)
    return " ".join(words.split())


@lru_cache(maxsize=4096)
def classify(text: str) -> str | None:
    """The taxonomy's name for a written diagnosis; None if it is unknown, hedged or mixed."""
    words = plain(text)
    if words in _CODES:
        return _CODES[words]
    if words in TAXONOMY:
        return words
    rest = _PHRASE.sub(" ", INCIDENTAL.sub(" ", words))
    if DOUBT.search(rest):
        return None
    named = {_PHRASES[phrase] for phrase in _PHRASE.findall(words)}
    if MELANOMA in named and re.search(r"melanoma\b.*\b(?:arising|associated) .*nevus", words):
        named.discard("nevus")
    fine = {name for name in named if not TAXONOMY[name].coarse}
    if len(fine or named) != 1 or len({TAXONOMY[name].malignant for name in named}) != 1:
        return None
    name = (fine or named).pop()
    understated = (TAXONOMY[name].melanoma is False and GRAVER.search(rest)) or (
        TAXONOMY[name].malignant is False and CANCER.search(rest)
    )
    return None if understated else name


def contradict(first: str, second: str) -> bool:
    a, b = TAXONOMY[first], TAXONOMY[second]
    return {a.melanoma, b.melanoma} == {True, False} or {a.malignant, b.malignant} == {True, False}
