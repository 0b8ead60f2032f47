"""The sections of a report: those that describe the patient or the uncut specimen, and comments."""

from dataclasses import dataclass
from typing import NamedTuple

from cutis.data.language.lines import after_bullet, is_label
from cutis.data.language.phrases import Phrases, longest_first
from cutis.data.language.words import LINE, PARAGRAPH, Words

_STOPS = frozenset((".", ";", "?", "!", LINE, PARAGRAPH))
_OF_THE_SLIDE = frozenset(("microscopy", "findings", "comments", "openings"))
SIGNS = frozenset(("naked_eye", "visible"))
"""The entries of [headings] that head nothing."""
_HEADING_MARKS = frozenset("(#*=-|>•")
_FIRST_PARTS = frozenset(("a", "1", "i"))
_LONGEST_SENTENCE = 40


@dataclass(frozen=True)
class Sections:
    """The indices of the words in histories and gross descriptions, and in comments."""

    history: set[int]
    comments: set[int]
    findings: set[int]
    """The words under a heading of the microscopy or the diagnosis."""
    visible: set[int]
    """The words that name what the naked eye can see too."""


class _Heading(NamedTuple):
    start: int
    stop: int
    role: str


class _Outline(NamedTuple):
    text: Words
    headings: dict[int, _Heading]
    """By their first word, in order."""
    naked_eye: set[int]
    """Words such as "formalin", which no description of a slide has."""
    magnified: set[int]
    """The first words of terms that only a microscope shows."""
    last_of_slide: int
    """Where the last heading of findings starts, or -1."""


def find_sections(text: Words, phrases: Phrases, terms: set[int]) -> Sections:
    """Tell each section by its heading, and find where it ends. Terms start at `terms`."""
    found = _wording(text, phrases)
    headings = {h.start: h for h in found if h.role not in SIGNS and _is_heading(text, h)}
    visible = {i for h in found if h.role in SIGNS for i in range(h.start, h.stop)}
    naked_eye = {h.start for h in found if h.role == "naked_eye"}
    last = max((h.start for h in headings.values() if h.role in _OF_THE_SLIDE), default=-1)
    outline = _Outline(text, headings, naked_eye, terms - visible, last)
    sections = Sections(set(), set(), set(), visible)
    main = [h for h in headings.values() if h.role not in ("details", "openings")]
    for heading, following in zip(main, [*main[1:], None], strict=False):
        stop = following.start if following else len(text.words)
        if heading.role == "comments":
            sections.comments.update(range(heading.stop, stop))
        elif heading.role in ("microscopy", "findings"):
            sections.findings.update(range(heading.stop, stop))
        else:
            sure = bool(following and following.role == "microscopy")
            sections.history.update(
                range(heading.start, _section_end(outline, heading, stop, sure))
            )
    return sections


def main_headings(text: Words, phrases: Phrases) -> dict[int, str]:
    """The kind of each section, by the first word of its heading."""
    found = (h for h in _wording(text, phrases) if h.role not in (*SIGNS, "details", "openings"))
    return {h.start: h.role for h in found if _is_heading(text, h) and _is_titled(text, h)}


def _is_titled(text: Words, heading: _Heading) -> bool:
    """Whether it stands apart, and is not just a sentence's first word: "Histology shows"."""
    return not text.at(heading.stop).isalpha() or text.written(heading.start).isupper()


def _wording(text: Words, phrases: Phrases) -> list[_Heading]:
    matches = longest_first(phrases.find(text.words))
    return sorted(_Heading(own[0], own[-1] + 1, r) for own, node in matches for r in node.roles)


def _is_heading(text: Words, heading: _Heading) -> bool:
    start, stop = heading.start, heading.stop
    if text.at(stop) == "(" and ")" in (brackets := text.words[stop : stop + 8]):
        stop += brackets.index(")") + 1  # "Gross description (part B):"
    if text.at(stop) == ":":
        return True
    if text.at(start - 1).isalpha() and text.written(start).islower():
        return False
    lower = text.written(start).islower()
    marked = text.at(start - 1) in _HEADING_MARKS
    marked = marked and (text.starts_line(start - 1) or text.at(start - 2) in _HEADING_MARKS)
    opens = text.at(start - 1) in _STOPS or marked or (text.starts_line(start) and not lower)
    capitals = text.written(start).isupper() and stop < len(text.words)
    stands_out = capitals and text.written(stop).isalpha() and not text.written(stop).isupper()
    if heading.role == "openings":
        return opens or stands_out
    set_apart = text.at(stop) in (".", "-", "|", ")") or _ends_line(text, stop)
    if heading.role in _OF_THE_SLIDE:
        return stands_out or (opens and (set_apart or heading.role != "comments"))
    return opens and (stands_out or set_apart or text.follows_gap(stop))


def _ends_line(text: Words, stop: int) -> bool:
    """Whether a line ends before `stop`, other than by wrapping, as "history / of" may."""
    return text.at(stop).isspace() or (text.starts_line(stop) and not text.written(stop).islower())


def _section_end(outline: _Outline, heading: _Heading, limit: int, sure: bool) -> int:
    """Where a history or a gross description ends: at the `limit`, if the microscopy is `sure`."""
    text, gross = outline.text, heading.role == "gross"
    if gross and sure:
        return limit
    body = heading.stop + 1
    while body < limit and text.at(body).isspace():
        body += 1
    one_line = outline.last_of_slide < heading.start and not text.starts_line(body)
    bracketed = text.at(heading.start - 1) == "(" and not text.starts_line(heading.start - 1)
    # Among other headings, only words of the microscope end a gross description early.
    lasting = gross and outline.last_of_slide >= 0
    first_sentence = None
    for index in range(heading.stop, limit):
        word, previous = text.at(index), text.at(index - 1)
        if bracketed and word == ")":
            return index
        if first_sentence is None and word == "." and index > body:
            first_sentence = index
        inner = outline.headings.get(index)
        if word.isspace() or (inner and inner.role == "details"):
            continue
        if inner and not _goes_on(outline, index, by_default=False):
            return index
        new_block = (previous == PARAGRAPH and not sure) or (previous == LINE and one_line)
        starts = index > body and (new_block or (previous in _STOPS and is_label(text, index)))
        if starts and not _goes_on(outline, index, by_default=lasting):
            return index
    if not heading.start and first_sentence and limit == len(text.words):
        # A report has findings somewhere: if all of it follows the heading, they start early.
        return _last_naked_eye_sentence(outline, first_sentence)
    return limit


def _goes_on(outline: _Outline, start: int, by_default: bool) -> bool:
    """Whether a line is about a further specimen ("B."), or in the words of the naked eye."""
    text = outline.text
    first = after_bullet(text, start)
    part = text.at(first - 2) if first > start + 1 else text.at(start)
    lettered = first > start + 1 or (len(part) == 1 and text.at(start + 1) == ":")
    if lettered and part not in _FIRST_PARTS:
        return True
    naked = False
    for index in range(first, first + _LONGEST_SENTENCE):
        if index in outline.magnified:
            return False
        naked = naked or index in outline.naked_eye
        if text.at(index).isspace() or (text.at(index) in _STOPS and (naked or not by_default)):
            break
    return naked or by_default


def _last_naked_eye_sentence(outline: _Outline, stop: int) -> int:
    """The end of the sentence that stops at `stop`, or of the last that says more by naked eye."""
    text = outline.text
    last = max(outline.naked_eye, default=0)
    while stop < last or (stop < len(text.words) and text.at(stop) not in _STOPS):
        stop += 1
    return stop
