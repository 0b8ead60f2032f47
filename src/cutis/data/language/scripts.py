"""Which words of a report are in a script that the vocabulary cannot read."""

import unicodedata
from collections.abc import Collection, Container, Iterable
from functools import lru_cache

from cutis.data.language.words import Words

LATIN = "LATIN"
_MOST_FOREIGN = 0.4
_IDEOGRAPHIC = frozenset(("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC"))
_LETTERS_PER_IDEOGRAPH = 3
_LONGEST_GREEK_SYMBOL = 2
_SENTENCE_ENDS = frozenset((".", ";", "!", "\n", "\n\n"))


@lru_cache(maxsize=1 << 14)
def script_of(word: str) -> str | None:
    """The script of a word's last letter, by its Unicode name. None for numbers and symbols."""
    if not word[-1:].isalpha() and not word[:1].isalpha():
        return None
    letter = word[-1] if word[-1].isalpha() else word[0]
    script = unicodedata.name(letter, "UNNAMED").split()[0]
    if script == "GREEK" and len(word) <= _LONGEST_GREEK_SYMBOL:
        return None
    return "CJK" if script in _IDEOGRAPHIC else script


def scripts_of(words: Iterable[str]) -> set[str]:
    return set(filter(None, map(script_of, words)))


def is_legible(text: Words, scripts: Collection[str], known: Container[str]) -> bool:
    """Whether enough of the report can be read to take an unmentioned term for absent."""
    if LATIN in scripts and text.text.isascii():
        return any(map(str.isalpha, text.words))
    letters = foreign = 0
    for word in text.words:
        if script := script_of(word):
            weight = _LETTERS_PER_IDEOGRAPH if script == "CJK" else len(word)
            letters += weight
            foreign += weight * (script not in scripts and word not in known)
    return foreign < _MOST_FOREIGN * letters


def in_foreign_sentences(text: Words, scripts: Collection[str], known: Container[str]) -> set[int]:
    """The words of sentences in which a word of another script may be a denial.

    Latin does not count, as reports in every script use it for stains and units.
    """
    inside: set[int] = set()
    if text.text.isascii():
        return inside
    readable = {None, LATIN, *scripts}
    start, foreign = 0, False
    for index, word in enumerate([*text.words, "."]):
        if word in _SENTENCE_ENDS:
            if foreign:
                inside.update(range(start, index))
            start, foreign = index, False
        elif script_of(word) not in readable and word not in known:
            foreign = True
    return inside
