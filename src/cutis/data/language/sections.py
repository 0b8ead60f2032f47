"""The parts of a report that describe the patient, not the slide."""

from cutis.data.language.lines import is_label
from cutis.data.language.phrases import Phrases, longest_first
from cutis.data.language.words import LINE, PARAGRAPH, Words

_STOPS = frozenset((".", ";", "?", "!", LINE, PARAGRAPH))


def history(text: Words, headings: Phrases) -> set[int]:
    """The indices of the words in clinical-history sections."""
    found = {
        own[0]: (own[-1] + 1, role)
        for own, node in longest_first(headings.find(text.words))
        for role in sorted(node.roles)
        if _is_heading(text, own[0], own[-1] + 1, role)
    }
    last_findings = max((i for i, (_, role) in found.items() if role == "findings"), default=-1)
    inside: set[int] = set()
    end = 0
    for start, (stop, role) in sorted(found.items()):
        if role == "history" and start >= end:
            end = _section_end(text, start, stop, found, closed=start < last_findings)
            inside.update(range(start, end))
    return inside


def _is_heading(text: Words, start: int, stop: int, role: str) -> bool:
    if text.at(stop) == ":":
        return True
    lower = text.written(start).islower()
    opens = text.at(start - 1) in _STOPS or (text.starts_line(start) and not lower)
    capitals = text.written(start).isupper() and stop < len(text.words)
    stands_out = capitals and text.written(stop).isalpha() and not text.written(stop).isupper()
    if role == "findings":
        return opens or stands_out
    return opens and (stands_out or text.at(stop) in (".", "-") or _ends_line(text, stop))


def _ends_line(text: Words, stop: int) -> bool:
    """Whether a line ends before `stop`, other than by wrapping, as "history / of" may."""
    return text.at(stop).isspace() or (text.starts_line(stop) and not text.written(stop).islower())


def _section_end(
    text: Words, start: int, stop: int, found: dict[int, tuple[int, str]], closed: bool
) -> int:
    """The next heading or paragraph. With no findings heading to come, the end of the line."""
    body = stop + 1
    while body < len(text.words) and text.at(body).isspace():
        body += 1
    own_line = text.starts_line(body)
    bracketed = text.at(start - 1) == "("
    first_sentence = None
    for index in range(stop, len(text.words)):
        word, opens = text.at(index), text.at(index - 1) in _STOPS
        if index in found:
            if found[index][1] != "details":
                return index
        elif index > body:
            line_ends = word == LINE and not closed and not own_line
            if word == PARAGRAPH or line_ends or (bracketed and word == ")"):
                return index
            if opens and is_label(text, index):
                return index
            if first_sentence is None and word == ".":
                first_sentence = index
    # A report has findings somewhere: if all of it follows the heading, the history is its start.
    return first_sentence if start == 0 and first_sentence else len(text.words)
