"""What the answer on a form says: yes, no, or neither."""

import re
from collections.abc import Container
from dataclasses import dataclass

from cutis.data.language.phrases import Phrases
from cutis.data.language.words import LINE, PARAGRAPH, Status, Words

YES, NO, NORMAL, UNKNOWN, FILLER = "yes", "no", "normal", "unknown", "fillers"
PROSE = "prose"
"""The further role of a yes that sentences use more than forms do: "seen", "marked"."""
SIGNS = {
    YES: ("+", "✓", "✔", "√", "⊕"),
    NO: ("-", "0", "✗", "✘", "❌", "∅", "ø", "⊖"),
    UNKNOWN: ("?", "±", "+ / -", "- / +", "+ -", "x"),
}
"""Answers in any language. A bare x may be a tick or a cross."""

COLONS = frozenset((":", "="))
_CELL_ENDS = frozenset((LINE, PARAGRAPH, *".;,|•!()*>"))
_ALTERNATIVES = frozenset("/|")
_LONGEST_ANSWER = 12
_HIGHEST_GRADE = 4
_NUMBER = re.compile(r"\d{1,6}(?:[.,]\d+)?")


@dataclass(frozen=True)
class Answer:
    """An answer that ends before the word `stop`. It is `whole` if its cell ends there too."""

    meaning: str
    stop: int
    whole: bool

    def status(self, of_structure: bool = False) -> Status:
        """What it says of a finding or, like "granular layer", of a normal structure."""
        if self.meaning == UNKNOWN:
            return "uncertain"
        affirmed = self.meaning == YES or (self.meaning == NORMAL and of_structure)
        return "present" if affirmed else "absent"


def read_answer(text: Words, start: int, answers: Phrases) -> Answer | None:
    """The answer that begins here. Choices left open, as in "yes / no", mean neither."""
    if text.at(start) not in answers.root.following and not text.at(start)[:1].isdigit():
        return None
    said: list[tuple[str, int]] = []
    index, choice = start, False
    while index < start + _LONGEST_ANSWER and (part := _part(text, index, answers)):
        meaning, index = part
        if meaning == FILLER:
            index += not said and text.at(index) in COLONS  # "Result: absent"
            continue
        if said and not choice and said[-1][0] == NO and meaning == YES:
            return Answer(NO, said[-1][1], whole=False)  # "not psoriasiform"
        if said and not choice and meaning != YES and not ends_cell(text, index):
            break  # "present no atypia"
        said.append((meaning, index))
        if text.at(index) in _ALTERNATIVES and _part(text, index + 1, answers):
            index, choice = index + 1, True
        elif text.follows_gap(index) and _is_lone_part(text, index, answers):
            choice = True
        elif ends_cell(text, index):
            break
    if not said:
        return None
    meanings, stop = {meaning for meaning, _ in said}, said[-1][1]
    meaning = said[0][0] if len(meanings) == 1 else UNKNOWN
    if ends_cell(text, index):
        stop = max(stop, index)
    return Answer(meaning, stop, ends_cell(text, stop))


def whole_answer(text: Words, start: int, answers: Phrases) -> Answer | None:
    """The answer that begins here, if nothing else shares its cell."""
    answer = read_answer(text, start, answers)
    return answer if answer and answer.whole else None


def may_be_answer(text: Words, start: int, answers: Phrases, places: Container[str] = ()) -> bool:
    """A quick test that most of prose fails: only an answer's words come before the cell ends."""
    index, known = start, answers.words
    for word in text.words[start : start + _LONGEST_ANSWER]:
        if not word.isalpha() or word in places:
            return True
        if word not in known:
            return index > start and text.follows_gap(index)
        index += 1
    return True


def ends_cell(text: Words, stop: int) -> bool:
    """Whether a mark or a column's gap comes before the word `stop`."""
    return text.at(stop) in _CELL_ENDS or text.follows_gap(stop)


def _is_lone_part(text: Words, index: int, answers: Phrases) -> bool:
    part = _part(text, index, answers)
    return bool(part and part[0] != FILLER and ends_cell(text, part[1]))


def _part(text: Words, index: int, answers: Phrases) -> tuple[str, int] | None:
    """The meaning and the end of one known phrase, sign or number."""
    if found := answers.longest_at(text.words, index):
        stop, roles = found
        meaning = next(role for role in (NORMAL, UNKNOWN, NO, YES, FILLER) if role in roles)
        if text.at(index) != "0":
            return meaning, stop
    return _number(text, index) if _NUMBER.fullmatch(text.at(index)) else None


def _number(text: Words, index: int) -> tuple[str, int]:
    """Read a number: zero is no, and a grade, share or "2 / 3" is yes. Others may be codes."""
    value, stop = float(text.at(index).replace(",", ".")), index + 1
    graded = value in range(_HIGHEST_GRADE + 1)
    if text.at(stop) in ("%", "+"):
        graded, stop = True, stop + 1
    elif text.at(stop) in ("/", "per") and text.at(stop + 1).isalnum():
        graded, stop = True, stop + 2
    return NO if value == 0 else YES if graded else UNKNOWN, stop
