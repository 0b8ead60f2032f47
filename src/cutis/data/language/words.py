"""Text as words and marks that remember their place."""

import re
import unicodedata
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

LINE, PARAGRAPH = "\n", "\n\n"
QUERY = "¿"
"""Stands for a question mark that doubts what follows it, and never what went before."""
Status = Literal["present", "absent", "uncertain", "history"]
"""What a report says of a term. "history" is anything that is not about the slide."""

# Thai, Lao, Burmese, Khmer, kana and Han put no space between words: each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_COMBINING = "\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_BREAK = r"(?:\r?\n)"
_OTHER_BREAK = re.compile(r"\r(?!\n)|[\v\f\u2028\u2029]")
_TOKEN = re.compile(
    rf"\d++[.,]\d++|[^\W_{_UNSPACED}]++(?:[{_COMBINING}]++[^\W_{_UNSPACED}]*+)*+"
    rf"|{_BREAK}(?:\s*{_BREAK})?|[^\s_\u200b\ufeff]"
)
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_ACCENT = re.compile("[\u00ad\u0300-\u036f]")
_SAME_MARK = str.maketrans("‐‒–—−’‘´`。।؛、،؟[]{}", "-----''''..;,,?()()")
_INITIALS = re.compile(r"(?<=\.[a-z])\.|(?<=\b[a-z])\.[a-z]\.", re.IGNORECASE)
_SHORTEST_PLURAL = 4
_CONTEXTUAL = frozenset("-.?,")
_COLUMN_GAP = re.compile(r"\t|   ")
_DEEPEST_INDENT = 200


@dataclass(frozen=True)
class Mention:
    """One place, `text[start:end]`, that names a term. The spans of two terms may overlap."""

    term: str
    start: int
    end: int
    status: Status


def folding(spellings: Mapping[str, str], plurals: Mapping[str, str]) -> Callable[[str], str]:
    """A function giving one form to a word's cases, accents, spellings and numbers."""
    variants = [(_plain(old), _plain(new)) for old, new in spellings.items()]
    endings = [(_plain(old), _plain(plurals[old])) for old in sorted(plurals, key=len)[::-1]]

    @lru_cache(maxsize=1 << 16)
    def fold(word: str) -> str:
        if word.isspace():
            return LINE if len(word.splitlines()) == 1 else PARAGRAPH
        word = _plain(word)
        for old, new in variants:
            word = word.replace(old, new)
        for old, new in endings:
            if len(word) >= _SHORTEST_PLURAL and word.endswith(old):
                return word.removesuffix(old) + new
        return word

    return fold


def _plain(word: str) -> str:
    decomposed = unicodedata.normalize("NFKD", word.translate(_SAME_MARK)).casefold()
    return _ACCENT.sub("", decomposed).translate(_SAME_MARK)


@dataclass(frozen=True)
class Words:
    """Folded words, with each one's (start, end) in `text`."""

    text: str
    words: list[str]
    spans: list[tuple[int, int]]

    def at(self, index: int) -> str:
        """The word at `index`. Beyond either end there is a paragraph break."""
        try:
            return self.words[index] if index >= 0 else PARAGRAPH
        except IndexError:
            return PARAGRAPH

    def written(self, index: int) -> str:
        return self.text[slice(*self.spans[index])]

    def starts_line(self, index: int) -> bool:
        """Whether a line break comes before the word, even one that only wraps a sentence."""
        if self.at(index - 1).isspace() or self.at(index).isspace():
            return True
        return LINE in self.text[self.spans[index - 1][1] : self.spans[index][0]]

    def follows_gap(self, index: int) -> bool:
        """Whether a tab or several spaces set the word apart on its line, as in a table."""
        if not 0 < index < len(self.words):
            return False
        gap = self.text[self.spans[index - 1][1] : self.spans[index][0]]
        if gap == " " or LINE in gap or self.words[index - 1].isspace():
            return False
        return bool(_COLUMN_GAP.search(gap))

    def is_hyphenated(self, index: int) -> bool:
        """Whether a hyphen, which is not kept as a word, ends this one."""
        return self.text.startswith("-", self.spans[index][1])

    def indent(self, index: int) -> int:
        """How many characters come before the word on its line."""
        start = self.spans[index][0]
        earliest = max(start - _DEEPEST_INDENT, 0)
        return start - max(self.text.rfind(LINE, earliest, start) + 1, earliest)

    @cached_property
    def definitions(self) -> dict[str, int]:
        """Where the meaning of each number starts, in a legend such as "1 = yes, 2 = no"."""
        signs = (i for i, word in enumerate(self.words) if word == "=" and self.at(i - 1).isdigit())
        return {self.at(index - 1): index + 1 for index in signs}


@dataclass
class Draft:
    """A rewriting of `source`, made of its own words and of marks put between them."""

    source: Words
    words: list[str] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)

    def copy(self, start: int, stop: int) -> None:
        self.words += self.source.words[start:stop]
        self.spans += self.source.spans[start:stop]

    def put(self, word: str) -> None:
        """Add a word that takes no room in the text."""
        end = self.spans[-1][1] if self.spans else 0
        self.words.append(word)
        self.spans.append((end, end))

    def cut(self, length: int) -> None:
        del self.words[length:], self.spans[length:]

    def finished(self) -> Words:
        return Words(self.source.text, self.words, self.spans)


def split_words(text: str, fold: Callable[[str], str], known: Container[str] = ()) -> Words:
    """Split text into folded words and marks.

    Hyphens vanish, and the halves of a hyphenated word join if that makes a `known` one.
    """
    text = _OTHER_BREAK.sub(LINE, text)  # One character for another, so that spans hold.
    words: list[str] = []
    spans: list[tuple[int, int]] = []
    hyphen = -1  # how many words there were at the latest hyphen
    for token in _TOKEN.finditer(text):
        word, span = fold(token[0]), token.span()
        if word not in _CONTEXTUAL and hyphen != len(words):
            words.append(word)
            spans.append(span)
            continue
        start, end = span
        if hyphen == len(words) and word.isalpha():
            half = hyphen - 1 - (words[-1] == LINE)
            if (whole := fold(text[slice(*spans[half])] + token[0])) in known:
                word, start = whole, spans[half][0]
                del words[half:], spans[half:]
            hyphen = -1
        elif word == "-" and token[0] != "—" and text[start - 1 : start].isalnum() and words:
            hyphen = len(words)
            continue
        elif word == LINE and hyphen == len(words) and words[-1] != LINE:
            hyphen += 1
        elif word == "." and _within_sentence(text, start):
            continue
        elif word == "," and token[0] != "、" and is_unspaced(text[start - 1 : end + 1]):
            word = ";"  # In Chinese a comma ends a clause, and a list has a mark of its own.
        elif word == "?" and text[end : end + 1].isalpha() and text[start - 1 : start].isspace():
            word = QUERY  # As in "?lichen planus".
        words.append(word)
        spans.append((start, end))
    return Words(text, words, spans)


def is_unspaced(text: str) -> bool:
    """Whether it has a character of a script that puts no space between words."""
    return not text.isascii() and bool(_UNSPACED_LETTER.search(text))


def _within_sentence(text: str, stop: int) -> bool:
    """Whether a full stop belongs to initials, as both of "e.g." do."""
    return bool(_INITIALS.match(text, stop))
