"""Counts that deny a term, as in "0 mitoses", or that leave it open, as in "mitoses <1/mm2"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cutis.data.language.clauses import Phrase
from cutis.data.language.phrases import LONGEST_GAP, MODIFIERS, Phrases
from cutis.data.language.words import Status, Words

_ZERO = re.compile(r"0+([.,]0+)?")


class _Count(NamedTuple):
    """Words `start` to `stop` are a number and its unit."""

    start: int
    stop: int
    status: Status


def apply_counts(text: Words, terms: Sequence[Phrase], wording: Phrases) -> None:
    """Overrule each term that a count of zero, or of perhaps zero, stands before or after."""
    starting = {term.start: term for term in terms}
    ending = {term.stop: term for term in terms}
    for start in range(len(text.words)):
        count = _count_at(text, start, wording)
        if not count or _is_scale(text, count):
            continue
        ahead = _term_ahead(text, count, starting, wording)
        behind = _term_behind(text, count, ending, wording)
        for term, status in _counted(text, count, behind, ahead, wording):
            # "No mitoses (<1/mm2)" stays denied.
            if term.status != "absent" or _is_zero(text, start, wording):
                term.status = status


def _counted(
    text: Words, count: _Count, behind: Phrase | None, ahead: Phrase | None, wording: Phrases
) -> list[tuple[Phrase, Status]]:
    """Choose which of the terms on either side a count is about, and what it makes of them."""
    if not ahead or _is_label(text, ahead):
        is_whole = ahead or _ends_phrase(text, count.stop, wording)
        return [(behind, count.status)] if behind and is_whole else []
    if behind and behind.terms == ahead.terms:  # "Mitotic rate: 0 mitoses/mm2"
        return [(behind, count.status), (ahead, count.status)]
    if behind and _is_label(text, behind) and not text.starts_line(count.start):
        # "Mitoses: 0/mm2 ulcerated" is plain, but "ulceration 0 mitoses" can be read both ways.
        return [(behind, count.status)] if count.stop > count.start + 1 else [(ahead, "uncertain")]
    # In "Nodes: 0 Ulceration present", the capital may begin another field.
    is_open = text.at(count.start - 1) == ":" and text.written(ahead.start).istitle()
    return [(ahead, "uncertain" if is_open else count.status)]


def _count_at(text: Words, start: int, wording: Phrases) -> _Count | None:
    """Read the count that starts here, if it is zero or may be."""
    word = text.at(start)
    if word not in wording.root.following and not word.startswith(("0", "<")):
        return None
    if _after(text, start - 1, wording, "scales"):
        return None
    is_below_one = (word, text.at(start + 1)) == ("<", "1")
    if stop := start + 2 if is_below_one else _after(text, start, wording, "fractions"):
        is_share = text.at(stop) == "%"  # Under 1% of an area is still some.
        return None if is_share else _Count(start, _unit_end(text, stop, wording), "uncertain")
    if not _is_zero(text, start, wording):
        return None
    upper = _after(text, start + 1, wording, "ranges") or start + 1
    if upper > start + 1 or text.is_hyphenated(start):
        is_range = text.at(upper)[:1].isdigit()
        return _Count(start, _unit_end(text, upper + 1, wording), "uncertain") if is_range else None
    return _Count(start, _unit_end(text, start + 1, wording), "absent")


def _is_scale(text: Words, count: _Count) -> bool:
    """Whether the numbers only say how a form is filled in, as in "acanthosis (0-3): 2"."""
    bracketed = text.at(count.stop) == ")"
    following = text.at(count.stop + bracketed)
    is_bare_range = text.is_hyphenated(count.start) and count.stop == count.start + 2
    return following in (":", "=") or (bracketed and (is_bare_range or following.isdigit()))


def _is_zero(text: Words, index: int, wording: Phrases) -> bool:
    return bool(_ZERO.fullmatch(text.at(index)) or _after(text, index, wording, "zeros"))


def _unit_end(text: Words, start: int, wording: Phrases) -> int:
    """Skip a unit such as "per 10 HPF", if one starts here."""
    stop = _after(text, start, wording, "rates")
    if not stop:
        return start
    stop += text.at(stop)[:1].isdigit()
    while following := _after(text, stop, wording, "units"):
        stop = following
    return stop


def _term_ahead(
    text: Words, count: _Count, starting: dict[int, Phrase], wording: Phrases
) -> Phrase | None:
    """Find the term that the count leads to on its line, as in "0 dermal mitoses"."""
    if count.stop == _after(text, count.start, wording, "zeros"):
        return None  # A word such as "none" is a negator already.
    for index in range(count.stop, count.stop + LONGEST_GAP):
        if text.starts_line(index) or text.follows_gap(index):
            break
        if index in starting:
            return starting[index]
        if not (text.at(index).isalpha() and wording.skips[MODIFIERS](text.at(index))):
            break
    return None


def _term_behind(
    text: Words, count: _Count, ending: dict[int, Phrase], wording: Phrases
) -> Phrase | None:
    """Find the term that only links and a unit part from the count: "mitoses per mm2 is 0"."""
    for stop in range(count.start, count.start - 2 * LONGEST_GAP, -1):
        if stop in ending:
            index = stop
            while index < count.start:
                following = _after(text, index, wording, "links") or _unit_end(text, index, wording)
                if following == index:
                    return None
                index = following
            return ending[stop]
    return None


def _is_label(text: Words, term: Phrase) -> bool:
    """Whether the term has an answer of its own."""
    return text.at(term.stop) in (":", "=") or text.at(term.stop)[:1].isdigit()


def _ends_phrase(text: Words, index: int, wording: Phrases) -> bool:
    """Whether no noun follows, as "mm" does in "ulceration 0 mm from the margin"."""
    is_apart = not text.at(index).isalpha() or text.starts_line(index) or text.follows_gap(index)
    return is_apart or bool(_after(text, index, wording, "ends"))


def _after(text: Words, start: int, wording: Phrases, role: str) -> int:
    """Give the end of the phrase of this role that starts here, or 0 if none does."""
    found = wording.longest_at(text.words, start) if start >= 0 else None
    return found[0] if found and role in found[1] else 0
