"""Joining a label to an answer that stands apart: on the next line, or in the next column."""

from collections.abc import Container

from cutis.data.language.forms.answers import (
    COLONS,
    YES,
    Answer,
    may_be_answer,
    read_answer,
    whole_answer,
)
from cutis.data.language.lines import Joints, after_bullet, may_wrap
from cutis.data.language.phrases import Phrases
from cutis.data.language.words import LINE, PARAGRAPH, Draft, Words

LONGEST_QUESTION = 14
_LONGEST_FRAGMENT = 4
_LONGEST_BULLET = 1
_BREAKS = (LINE, PARAGRAPH)
_PARTINGS = frozenset((*_BREAKS, "|", ".", "...", ";"))


def pair_answers(text: Words, answers: Phrases, joints: Joints, places: Container[str]) -> Words:
    """Put a colon in place of whatever parts a label from a known answer."""
    draft, done = Draft(text), 0
    headed = False  # whether answers head lists here, rather than follow labels
    paragraph_end, trailing = 0, False
    for start in [i for i, word in enumerate(text.words) if word in _PARTINGS or not i]:
        first = start + (text.at(start) in _PARTINGS)
        if first < done or text.at(first) in _PARTINGS:
            continue
        if len(text.at(first)) > _LONGEST_BULLET and not may_be_answer(
            text, first, answers, places
        ):
            continue
        if text.at(first - 1) in _BREAKS and not whole_answer(text, first, answers):
            first = after_bullet(text, first)
        answer = read_answer(text, first, answers)
        if not answer or not (answer.whole or text.at(answer.stop) in places):
            continue
        if text.starts_line(first) and after_bullet(text, first) > answer.stop:
            continue  # an item's number
        end = _label_end(text, start)
        if _stands_apart(text, end, first, answer, joints):
            continue
        alone = text.at(answer.stop) in _BREAKS and (not start or text.at(start) in _BREAKS)
        more = text.at(answer.stop + 1) != PARAGRAPH
        if alone and first >= paragraph_end:
            paragraph_end, trailing = _paragraph(text, first, answers)
        if (
            alone
            and more
            and not trailing
            and (headed or _heads_list(text, end, start, answer.stop))
        ):
            draft.copy(done, answer.stop)
            draft.put(":")
            done, headed = answer.stop, True
        elif end > done and _is_label(text, done, end, answers, joints):
            draft.copy(done, end)
            if text.at(end - 1) not in COLONS:
                draft.put(":")
            draft.copy(first, answer.stop)
            done = answer.stop
    if not done:
        return text
    draft.copy(done, len(text.words))
    return draft.finished()


def _paragraph(text: Words, start: int, answers: Phrases) -> tuple[int, bool]:
    """Where the paragraph ends, and whether its last line is an answer, so that answers trail."""
    end = last_line = start
    while text.at(end) != PARAGRAPH:
        if text.at(end - 1) == LINE:
            last_line = end
        end += 1
    answer = whole_answer(text, last_line, answers)
    return end, bool(answer and text.at(answer.stop).isspace())


def _label_end(text: Words, parting: int) -> int:
    while parting and text.at(parting - 1) in _PARTINGS:
        parting -= 1
    return parting


def _stands_apart(text: Words, end: int, first: int, answer: Answer, joints: Joints) -> bool:
    """Whether the words belong to a sentence, or begin a row as in "Absent | atypia"."""
    stop = answer.stop
    if text.at(end) in (".", ";") and first == end + 1:
        spaced = text.spans[end][1] < text.spans[first][0]
        wrapped = text.at(stop) == LINE and stop + 1 < len(text.words)
        unfinished = wrapped and text.at(stop - 1) in joints.unfinished
        return spaced and (answer.meaning == YES or not answer.whole or unfinished)
    if text.at(stop) == "." and may_wrap(text, end):
        return text.at(stop - 1) in joints.final
    in_row = text.follows_gap(stop) or (text.at(stop) == "|" and text.at(stop + 1).isalpha())
    return in_row and text.starts_line(first) and text.at(end - 1) not in COLONS


def _heads_list(text: Words, end: int, parting: int, stop: int) -> bool:
    """Whether an answer on a line of its own, as "Not seen" may be, is about the lines below."""
    if not end or text.at(end) == ".":
        return True
    if text.at(end - 1) in (*COLONS, "?"):
        return False
    if text.at(parting) == PARAGRAPH and text.at(stop) == LINE:
        return True
    above = end
    while not text.at(above - 1).isspace():
        above -= 1
    return after_bullet(text, stop + 1) > stop + 1 and after_bullet(text, above) == above


def _is_label(text: Words, earliest: int, end: int, answers: Phrases, joints: Joints) -> bool:
    """Whether the words before `end` can be a label: no sentence, and not yet answered."""
    last = text.at(end - 1)
    if last in (*COLONS, "?"):
        return True
    if last in joints.unfinished:
        return False
    ended = text.at(end) in (".", ";") and text.at(end + 1) != "."
    longest = _LONGEST_FRAGMENT if ended else LONGEST_QUESTION
    for index in range(end - 1, end - longest - 2, -1):
        if index < earliest or text.at(index) in _PARTINGS:
            return True
        if text.at(index) in COLONS and (ended or read_answer(text, index + 1, answers)):
            return False
    return False
