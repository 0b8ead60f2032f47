"""Which words of a report are in a script or a language that the vocabulary cannot read."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from cutis.data.language.words import Words

LATIN = "LATIN"
_MOST_FOREIGN = 0.4
_FEWEST_TO_JUDGE, _LEAST_FAMILIAR = 4, 0.2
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


def _is_telling(word: str) -> bool:
    """Whether a word can show its language.

    Most words of one or two letters occur in several languages, or are initials.
    """
    return len(word) > 2 or not word.isascii()


@dataclass(frozen=True)
class Language:
    """What a vocabulary can read."""

    scripts: set[str]
    """Those in which it can read both a term and its denial."""
    familiar: set[str]
    """The words that show a report to be in its language."""
    neutral: set[str]
    """Words that it knows, and that show nothing: those of terms that came without a grammar."""
    endings: tuple[str, ...]
    """Nor does an unfamiliar word that ends so, as the Latin names of diseases do."""
    foreign: set[str]
    """The commonest words of other languages in its script. Without any, none is looked for."""
    denials: set[str]
    """The negators of those languages."""
    particles: set[str]
    """Their words that also begin surnames, as in "van der Berg"."""

    def reads_script(self, text: Words) -> bool:
        """Whether enough of the report can be read to take an unmentioned term for absent."""
        if LATIN in self.scripts and text.text.isascii():
            return any(map(str.isalpha, text.words))
        letters = foreign = 0
        for word in text.words:
            if script := script_of(word):
                weight = _LETTERS_PER_IDEOGRAPH if script == "CJK" else len(word)
                letters += weight
                foreign += weight * (script not in self.scripts and not self._knows(word))
        return foreign < _MOST_FOREIGN * letters

    def is_another(self, text: Words) -> bool:
        """Whether the report has too few familiar words, or too many of another language."""
        if not self.foreign:
            return False
        strange = {
            index: word
            for index, word in enumerate(text.words)
            if word not in self.familiar
            and word not in self.neutral
            and script_of(word) in self.scripts
            and not self._begins_surname(text, index)
        }
        foreign = unknown = 0
        for index, word in strange.items():
            written = unicodedata.normalize("NFKC", text.written(index))  # "mm²" has no accent.
            accented = written.islower() and not written.isascii()
            if word in self.foreign or word in self.denials or (accented and word.isascii()):
                foreign += 1 + (word in self.denials)
            elif _is_telling(word) and word.isalpha() and not word.endswith(self.endings):
                unknown += 1
        if not foreign and unknown < _FEWEST_TO_JUDGE:
            return False
        familiar = sum(_is_telling(word) and word in self.familiar for word in text.words)
        if foreign:
            return familiar <= foreign + unknown / 2
        return familiar < _LEAST_FAMILIAR * (familiar + unknown)

    def in_foreign_sentences(self, text: Words) -> set[int]:
        """The words of sentences in which a word of another script or language may be a denial.

        Latin does not count as a script, as all reports use it for stains and units.
        """
        inside: set[int] = set()
        if text.text.isascii() and self.denials.isdisjoint(text.words):
            return inside
        readable = {None, LATIN, *self.scripts}
        start, foreign = 0, False
        for index, word in enumerate([*text.words, "."]):
            if word in _SENTENCE_ENDS:
                if foreign:
                    inside.update(range(start, index))
                start, foreign = index, False
            elif (word in self.denials or script_of(word) not in readable) and not self._knows(
                word
            ):
                foreign = True
        return inside

    def _begins_surname(self, text: Words, index: int) -> bool:
        """Whether the word is a particle, and one or two of them lead to an unknown capital."""
        if text.at(index) not in self.particles:
            return False
        index += 1 + (text.at(index + 1) in self.particles)
        name = text.at(index)
        unknown = name.isalpha() and not self._knows(name) and not name.endswith(self.endings)
        return unknown and text.written(index)[0].isupper()

    def _knows(self, word: str) -> bool:
        return word in self.familiar or word in self.neutral
