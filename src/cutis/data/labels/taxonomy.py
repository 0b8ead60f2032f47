"""One small taxonomy of lesions, and the reading of a written diagnosis into it."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile

from cutis.data.labels.lexicon import Phrase, phrases_of


@dataclass(frozen=True)
class Diagnosis:
    """What a diagnosis says of each label: yes, no, or None where it says nothing."""

    melanoma: bool | None
    malignant: bool | None
    referable: bool | None
    coarse: bool = False


MELANOMA = "melanoma"
TAXONOMY = {
    MELANOMA: Diagnosis(True, True, True),
    "basal cell carcinoma": Diagnosis(False, True, True),
    "squamous cell carcinoma": Diagnosis(False, True, True),
    "other malignant": Diagnosis(False, True, True),
    "actinic keratosis": Diagnosis(False, False, True),
    "nevus": Diagnosis(False, False, False),
    "benign keratosis": Diagnosis(False, False, False),
    "dermatofibroma": Diagnosis(False, False, False),
    "vascular lesion": Diagnosis(False, False, False),
    "other benign": Diagnosis(False, False, False),
    # HAM10000 and MILK10k pool a precancer with a cancer in situ.
    "actinic keratosis or carcinoma in situ": Diagnosis(False, None, True),
    "malignant": Diagnosis(None, True, True, coarse=True),
    "benign": Diagnosis(False, False, False, coarse=True),
    "non-melanoma": Diagnosis(False, None, None, coarse=True),
    "indeterminate": Diagnosis(None, None, True, coarse=True),
}


@lru_cache(maxsize=4096)
def classify(text: str) -> str | None:
    """The taxonomy's name for a written diagnosis; None unless every word is known and agrees."""
    phrases = phrases_of(text)
    if phrases is None or _names_after_a_denial(phrases):
        return None
    return _one_class(phrases) or _cancer_in_a_host(phrases)


def contradict(first: str, second: str) -> bool:
    """Whether one lesion cannot be both, as they disagree on melanoma or on malignancy."""
    a, b = TAXONOMY[first], TAXONOMY[second]
    return {a.melanoma, b.melanoma} == {True, False} or {a.malignant, b.malignant} == {True, False}


def _names_after_a_denial(phrases: list[Phrase]) -> bool:
    """Whether a denial might reach a later name, as in "negative for melanoma and BCC"."""
    from_the_denial = dropwhile(lambda phrase: not phrase.denies, phrases)
    return any(phrase.names and not phrase.denies for phrase in from_the_denial)


def _one_class(phrases: list[Phrase]) -> str | None:
    """The class that some phrase names and every phrase suits, if there is just one."""
    named = {phrase.names for phrase in phrases if phrase.names}
    suited = [name for name in named if all(_suits(phrase, name) for phrase in phrases)]
    return suited[0] if len(suited) == 1 else None


def _suits(phrase: Phrase, name: str) -> bool:
    if phrase.neutral or name == phrase.names or name in phrase.describes:
        return True
    return phrase.names is not None and _includes(phrase.names, name)


def _includes(wider: str, name: str) -> bool:
    """Whether `name` is a kind of `wider`, as melanoma is of malignant."""
    wide, fine = TAXONOMY[wider], TAXONOMY[name]
    return (
        wide.coarse
        and wider != "indeterminate"
        and wide.melanoma in (None, fine.melanoma)
        and wide.malignant in (None, fine.malignant)
    )


def _cancer_in_a_host(phrases: list[Phrase]) -> str | None:
    """The cancer in "melanoma arising in a nevus" or "SCC in a scar"."""
    split = next((k for k, phrase in enumerate(phrases) if phrase.leads_to_host), 0)
    cancer, host = _one_class(phrases[:split]), _one_class(phrases[split + 1 :])
    if cancer is None or host is None or TAXONOMY[host].coarse:
        return None
    return cancer if TAXONOMY[cancer].malignant and TAXONOMY[host].malignant is False else None
