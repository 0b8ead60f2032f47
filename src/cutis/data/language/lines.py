"""Which line breaks end a finding, and which only wrap a sentence."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise, takewhile

from cutis.data.language.phrases import Phrases
from cutis.data.language.words import LINE, PARAGRAPH, QUERY, Draft, Words

LONGEST_LABEL = 5
_NARROWEST_PROSE, _NARROWEST_LIST = 30, 50
_SHORTEST_WRAPPED_LINE = 36
_LONGEST_LIST = 60
_BULLETS = frozenset("-*•·▪◦‣●○■+>➢➤►▸\uf0b7\uf0a7")  # Word pastes its bullets as the last two.
_ROMAN = frozenset(("ii", "iii", "iv", "vi", "vii", "viii", "ix"))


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
    answers: Container[str]
    """After a colon, they end a finding: "yes"."""
    abbreviations: Container[str]
    """Their full stop ends nothing: "approx"."""
    binding: Container[str]
    """In lower case, they show that the full stop before them ended nothing: "of"."""
    announcing: set[tuple[str, str]]
    """Two words that point to a list: "the following"."""
    pointers: set[str]
    """They may do so, or point back to the sentence before: "these"."""
    stating: Container[str]
    """They show a sentence to be more than a list: "is", "mild"."""
    denying: set[str]
    """The negators and hedges of one word."""


def drop_abbreviation_stops(text: Words, joints: Joints) -> Words:
    """Drop the full stops that end no sentence, as in "no evid. of"."""
    stops = set()
    for index, (word, following) in enumerate(pairwise(text.words)):
        if following == ".":
            if word in joints.abbreviations and not _may_answer(text, index, joints):
                stops.add(index + 1)
        elif word == "." and following in joints.binding and text.written(index + 1).islower():
            stops.add(index)
    return _without(text, stops)


def _may_answer(text: Words, index: int, joints: Joints) -> bool:
    """Whether an abbreviation closes a finding: "atypia: neg.", but not "X, neg. atypia"."""
    if text.at(index) not in joints.final:
        return False
    following = index + 2 + (text.at(index + 2) == LINE)
    if not text.at(following).isalpha() or is_label(text, following):
        return True
    opens = text.at(index - 1) in (".", ";", ",", LINE) and text.written(following).islower()
    return index > 0 and not opens


def announce_lists(text: Words, joints: Joints, headings: Phrases) -> Words:
    """End "The following are absent." in a colon, as the next sentence lists what is.

    So too "These are absent." at the start of a report or section. Later it may point either way,
    so a bare list after it is put under a heading of doubt.
    """
    pairs = pairwise(word for word in text.words if word != LINE)
    if joints.pointers.isdisjoint(text.words) and joints.announcing.isdisjoint(pairs):
        return text
    draft, done = Draft(text), 0
    announced, is_sure = None, True  # where the latest announcement ends
    for index, (word, following) in enumerate(pairwise(text.words)):
        if (text.at(index - (word == LINE)), following) in joints.announcing:
            announced, is_sure = index + 1, True
        elif word in joints.pointers and text.at(index - 1) in (".", ":", LINE, PARAGRAPH):
            announced, is_sure = index + 1, _opens_section(text, index, headings)
        elif announced and following in (".", ":"):
            alone = index == announced and not text.at(index - 2).isalpha()
            if following == "." and (alone or word in joints.final):
                denies = not joints.denying.isdisjoint(text.words[announced : index + 1])
                draft.copy(done, index + 2)
                done = index + 2
                if is_sure:
                    draft.words[-1] = ":"
                elif denies and _is_bare_list(text, done, joints):
                    draft.put(QUERY)
                    draft.put(":")
            announced = None
    draft.copy(done, len(text.words))
    return draft.finished()


def _opens_section(text: Words, index: int, headings: Phrases) -> bool:
    """Whether the word is the report's first, or the first after a heading's colon."""
    colon = index - 1 - text.at(index - 1).isspace()
    label = text.words[max(colon - LONGEST_LABEL, 0) : colon] if text.at(colon) == ":" else []
    return not index or any(own[-1] == len(label) - 1 for own, _ in headings.find(label))


def _is_bare_list(text: Words, start: int, joints: Joints) -> bool:
    """Whether the sentence or the lines from here have several items, and say nothing of them."""
    start += text.at(start).isspace()
    ahead = text.words[start : start + _LONGEST_LIST]
    words = list(takewhile(lambda word: word not in (".", ";", ":", PARAGRAPH), ahead))
    several = any(word in (",", LINE) or word in joints.continuing for word in words[:-1])
    return several and not any(word in joints.stating or word in joints.denying for word in words)


def unwrap(text: Words, joints: Joints) -> Words:
    """Drop the line breaks that fall inside a sentence."""
    breaks = [index for index, word in enumerate(text.words) if word == LINE]
    if not breaks:
        return text
    narrowest = _NARROWEST_PROSE if text.text.rstrip().endswith(".") else _NARROWEST_LIST
    width = max(narrowest, *map(len, text.text.splitlines()))
    return _without(text, {index for index in breaks if _wraps(text, index, joints, width)})


def _without(text: Words, dropped: set[int]) -> Words:
    if not dropped:
        return text
    kept = [index for index in range(len(text.words)) if index not in dropped]
    return Words(text.text, [text.words[i] for i in kept], [text.spans[i] for i in kept])


def is_label(text: Words, start: int) -> bool:
    """Whether a few words and a colon begin here."""
    for index in range(start, start + LONGEST_LABEL):
        if not text.at(index).isalnum():
            return index > start and text.at(index) == ":"
    return text.at(start + LONGEST_LABEL) == ":"


def _wraps(text: Words, index: int, joints: Joints, width: int) -> bool:
    last, first = text.at(index - 1), text.at(index + 1)
    if last.isspace() or first.isspace() or after_bullet(text, index + 1) > index + 1:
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
    if word in joints.answers and previous in (":", "=", "?", "/", "+"):
        return word in joints.final or (word, text.at(index + 2)) not in joints.pairs
    if word not in joints.final:
        return False
    if previous in (":", "-", "=", "?") or (previous, word) in joints.closing:
        return (text.at(index - 2), previous) not in joints.opening  # "We have not seen"
    opens = previous in joints.unfinished or (previous, word) in joints.opening
    return (previous.isalnum() or previous == ")") and word != ")" and not opens


def may_wrap(text: Words, index: int) -> bool:
    """Whether the word is the break between a long line and one that starts in lower case."""
    if text.at(index) != LINE or text.at(index + 1).isspace():
        return False
    return text.written(index + 1).islower() and text.indent(index) > _SHORTEST_WRAPPED_LINE


def after_bullet(text: Words, start: int) -> int:
    """Where a line's own words begin, after any bullet or item number."""
    index = start + (text.at(start) == "(")
    word = text.at(index)
    if word in _BULLETS and text.at(index + 1) != ")":
        return index + 1
    if word == "o" and text.at(index + 1).isalpha() and not text.is_hyphenated(index):
        return index + 1
    lettered = len(word) == 1 and word.isascii() and word.isalpha()
    numbered = word.isdigit() or lettered or word in _ROMAN
    return index + 2 if numbered and text.at(index + 1) in (".", ")") else start


def _is_full(text: Words, index: int, width: int) -> bool:
    """Whether the next word would not have fitted on the line."""
    end = text.spans[index][0]
    length = end - text.text.rfind(LINE, max(end - width - 1, 0), end) - 1
    return length + 1 + len(text.written(index + 1)) > width
