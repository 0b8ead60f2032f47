"""The phrases that a written diagnosis may be made of, as listed in lexicon.toml."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

LEXICON = Path(__file__).with_name("lexicon.toml")
SPELLINGS = {
    "naev": "nev",
    "næv": "nev",
    "rrhoe": "rrhe",
    "haem": "hem",
    "aemi": "emi",
    "oedem": "edem",
    "tumour": "tumor",
    "oses": "osis",
}
REWRITES = (
    # Accents, invisible characters and possessives.
    (r"[\u0300-\u036f\xad\u200b-\u200f\ufeff]|['’`]s\b", ""),
    # A class's number, as in the folder 0_nevus, but not a size, as in 4-mm.
    (r"^\d{1,2}[-_.)] *(?![cm]m\b)(?=[^\W\d])", ""),
    # A dash joins two words or parts two clauses. Any other may be a minus sign, and stays.
    (r"(?<=\w)[-‐‑–](?=\w)|_", " "),
    (r"(?<=[\w)]) *[-‐‑–—]+ *(?=[\w(])", ","),
    # An ICD-10 code keeps its category, and every other number becomes 0.
    (r"\b([a-z]\d\d)(?:\.\d+)?\b|\d+(?:[.,]\d+)?", lambda number: number[1] or " 0 "),
    # Empty brackets may be a box left unticked, and stay.
    (r"[(\[]([^()\[\]\w]*\w[^()\[\]]*)[)\]]", r",\1,"),
    (r"[.;:/\n]", ","),
)
"""Applied in turn to lower-case text. Afterwards a comma stands for every kind of break."""
WORD_GAP = re.compile(r" +|(?<=[a-z]{2})(?=[A-Z][a-z])")
"""Spaces, or the place for one in SolarLentigo."""
WORD = re.compile(r"\w+|\S")

Words = tuple[str, ...]


@dataclass
class Phrase:
    """What one phrase can do in a diagnosis. Classes go by their names in the taxonomy."""

    names: str | None = None
    """The class that it is a name of."""
    describes: set[str] = field(default_factory=set)
    """The classes that it may stand beside."""
    neutral: bool = False
    """Whether it may stand beside any class."""
    denies: bool = False
    """Whether it says that something is absent."""
    leads_to_host: bool = False
    """Whether the lesion in which a cancer arose may follow it."""


def phrases_of(text: str) -> list[Phrase] | None:
    """The text as known phrases, taking the longest each time; None if anything is left over."""
    known, longest = _lexicon()
    words, start, found = words_of(text), 0, []
    while start < len(words):
        ends = range(min(start + longest, len(words)), start, -1)
        end = next((end for end in ends if words[start:end] in known), None)
        if end is None:
            return None
        found.append(known[words[start:end]])
        start = end
    return found


def mentions_a_diagnosis(text: str) -> bool:
    """Whether the name of a diagnosis stands anywhere in the text."""
    known, longest = _lexicon()
    words = words_of(text)
    runs = (words[k : k + 1 + more] for k in range(len(words)) for more in range(longest))
    return any(run in known and known[run].names for run in runs)


def words_of(text: str) -> Words:
    """Words and signs, without capitals, accents or a plural's s, in American spelling."""
    text = WORD_GAP.sub(" ", unicodedata.normalize("NFKD", text)).casefold().strip()
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    for variant, usual in SPELLINGS.items():
        text = text.replace(variant, usual)
    # A short word keeps its s: "NOS" is not "no".
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in WORD.findall(text))


def listed(entry: str) -> list[str]:
    """The phrases in one entry of the file, which bars and line ends separate."""
    return [text.strip() for text in re.split(r"[|\n]", entry) if text.strip()]


@cache
def _lexicon() -> tuple[dict[Words, Phrase], int]:
    """Each phrase by its words, and the most words that one has."""
    file = tomllib.loads(LEXICON.read_text(encoding="utf-8"))
    known: dict[Words, Phrase] = defaultdict(Phrase)

    def phrases(entry: str) -> list[Phrase]:
        return [known[words_of(text)] for text in listed(entry)]

    for name, entry in file["names"].items():
        for phrase in phrases(entry):
            phrase.names = name
    for name, entry in file["denied_diagnoses"].items():
        for phrase in phrases(entry):
            phrase.names, phrase.denies = name, True
    for group in file["descriptions"]:
        for phrase in phrases(group["phrases"]):
            phrase.describes.update(group["of"])
    for phrase in phrases(file["neutral"]):
        phrase.neutral = True
    for phrase in phrases(file["denied_findings"]):
        phrase.neutral = phrase.denies = True
    for phrase in phrases(file["before_a_host"]):
        phrase.leads_to_host = True
    return dict(known), max(map(len, known))
