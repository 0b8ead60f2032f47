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
        "melanoma|melanomas|melanom|lentigo maligna", "mel|mm|mis|ssm|lmm|alm",
    ),
    "basal cell carcinoma": Diagnosis(
        False, True, True, "basal cell carcinoma|basal cell cancer|basalioma|bcc"
    ),
    "squamous cell carcinoma": Diagnosis(
        False, True, True,
        "squamous cell carcinoma|squamous cell cancer|scc|bowen|bowens|keratoacanthoma"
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
        False, False, False, "nevus|nevi|nevus cell|reed or spitz nevus|mole", "nv|nev"
    ),
    "benign keratosis": Diagnosis(
        False, False, False,
        "benign keratosis|benign keratosis like|seborrheic keratosis|lichenoid keratosis"
        "|lichen planus like keratosis|lentigo",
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
        "|sebaceous hyperplasia|clear cell acanthoma|inflammatory or infectious diseases",
        "ben oth|inf",
    ),
    # HAM10000 and MILK10k pool a precancer with a cancer in situ.
    "actinic keratosis or carcinoma in situ": Diagnosis(
        False, None, True, "actinic keratosis and intraepithelial carcinoma", "akiec"
    ),
    "malignant": Diagnosis(None, True, True, "malignant", "cancer|skin cancer", coarse=True),
    "benign": Diagnosis(False, False, False, "benign", coarse=True),
    "non-melanoma": Diagnosis(
        False, None, None, "",
        "non melanoma|nonmelanoma|not melanoma|notmelanoma|no melanoma|negative for melanoma"
        "|no evidence of melanoma|non mel",
        coarse=True,
    ),
    "indeterminate": Diagnosis(
        None, None, True, "indeterminate|atypical melanocytic proliferation|atypical spitz tumor",
        "aimp|meltump", coarse=True,
    ),
}  # fmt: skip

SPELLINGS = {
    "naev": "nev",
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
    r"|concern\w*|pending|absent|kein\w*|sin|sem|pas|geen)\b"
)
"""Words that stop a named disease from being the diagnosis."""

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
    if DOUBT.search(_PHRASE.sub(" ", words)):
        return None
    named = {_PHRASES[phrase] for phrase in _PHRASE.findall(words)}
    if MELANOMA in named and " arising " in words:
        return MELANOMA
    fine = {name for name in named if not TAXONOMY[name].coarse}
    if len(fine or named) != 1 or len({TAXONOMY[name].malignant for name in named}) != 1:
        return None
    return (fine or named).pop()


def contradict(first: str, second: str) -> bool:
    a, b = TAXONOMY[first], TAXONOMY[second]
    return {a.melanoma, b.melanoma} == {True, False} or {a.malignant, b.malignant} == {True, False}
