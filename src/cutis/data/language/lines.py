"""Which line breaks end a finding, and which only wrap a sentence."""

from collections.abc import Container
from dataclasses import dataclass

from cutis.data.language.words import LINE, Words

LONGEST_LABEL = 5
_NARROWEST_PROSE, _NARROWEST_LIST = 30, 50
_BULLETS = frozenset("-*•·▪◦‣●○■+>")


@dataclass(frozen=True)
class Joints:
    """The words that hold a sentence together across lines."""

    unfinished: Container[str]
    """No finding ends with one: "or", "without"."""
    leading: Container[str]
    """They usually lead to another word: "marked"."""
    continuing: Container[str]
    """No finding starts with one: "or", "is"."""
    final: Container[str]
    """They usually end a finding: "absent"."""
    closing: Container[tuple[str, str]]
    """Two words that always do: "is absent"."""
    opening: Container[tuple[str, str]]
    """Two words that never do: "rule out"."""
    eponyms: Container[str]
    """Their capital does not start a finding: "Munro"."""
    pairs: Container[tuple[str, str]]
    """Neighbours in some phrase."""


def unwrap(text: Words, joints: Joints) -> Words:
    """Drop the line breaks that fall inside a sentence."""
    breaks = [index for index, word in enumerate(text.words) if word == LINE]
    if not breaks:
        return text
    narrowest = _NARROWEST_PROSE if text.text.rstrip().endswith(".") else _NARROWEST_LIST
    width = max(narrowest, *map(len, text.text.splitlines()))
    wraps = {index for index in breaks if _wraps(text, index, joints, width)}
    kept = [index for index in range(len(text.words)) if index not in wraps]
    return Words(text.text, [text.words[i] for i in kept], [text.spans[i] for i in kept])


def is_label(text: Words, start: int) -> bool:
    """Whether a few words and a colon begin here."""
    for index in range(start, start + LONGEST_LABEL):
        if not text.at(index).isalnum():
            return index > start and text.at(index) == ":"
    return text.at(start + LONGEST_LABEL) == ":"


def _wraps(text: Words, index: int, joints: Joints, width: int) -> bool:
    last, first = text.at(index - 1), text.at(index + 1)
    if last.isspace() or first.isspace() or _is_bullet(text, index + 1):
        return False
    capital = text.written(index + 1).istitle() and first not in joints.eponyms
    continues = first in joints.continuing and not capital
    if is_label(text, index + 1) or (_is_answer(text, index - 1, joints) and not continues):
        return False
    if continues or last in joints.unfinished:
        return True
    if capital:
        return False
    paired = (last, first) in joints.pairs
    return paired or last in joints.leading or _is_full(text, index, width)


def _is_answer(text: Words, index: int, joints: Joints) -> bool:
    """Whether the word closes a finding, as in "acanthosis no" but not "there is no"."""
    previous, word = text.at(index - 1), text.at(index)
    if word not in joints.final:
        return False
    if previous in (":", "-") or (previous, word) in joints.closing:
        return True
    opens = previous in joints.unfinished or (previous, word) in joints.opening
    return previous.isalnum() and word != ")" and not opens


def _is_bullet(text: Words, index: int) -> bool:
    index += text.at(index) == "("
    word = text.at(index)
    numbered = word.isdigit() or (len(word) == 1 and word.isascii() and word.isalpha())
    marked = word in _BULLETS and text.at(index + 1) != ")"
    return marked or (numbered and text.at(index + 1) in (".", ")"))


def _is_full(text: Words, index: int, width: int) -> bool:
    """Whether the next word would not have fitted on the line."""
    end = text.spans[index][0]
    length = end - text.text.rfind(LINE, max(end - width - 1, 0), end) - 1
    return length + 1 + len(text.written(index + 1)) > width
