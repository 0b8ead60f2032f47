"""Tables inside a report, written out as labels with their answers."""

import re
from dataclasses import dataclass

from cutis.data.language.forms.answers import COLONS, NO, YES, read_answer
from cutis.data.language.markup import CROSSED_BOX, EMPTY_BOX
from cutis.data.language.phrases import Phrases
from cutis.data.language.words import LINE, Draft, Words

_COLUMNS = re.compile(r"\||\t|  |,\S|;\S")
_CHOSEN = frozenset((CROSSED_BOX, *"x✓✔√✗✘+*•●1"))
_NOT_CHOSEN = frozenset((EMPTY_BOX, *"-○0"))
_LONGEST_HEADER = 10
_FEWEST_GRADES = 3
_MOST_COLUMNS = 64


@dataclass(frozen=True)
class _Cell:
    """Words `start` to `stop`, after `rules` tabs and bars, and centred on a character column."""

    start: int
    stop: int
    rules: int
    centre: float


def flatten_grids(text: Words, answers: Phrases) -> Words:
    """Rewrite the rows under a header of answers, and a row of answers under a header of labels."""
    if LINE not in text.words or not _COLUMNS.search(text.text):
        return text
    draft, start = Draft(text), 0
    header: list[_Cell] = []
    choices: list[_Cell] = []
    header_at = 0
    for end in [i for i, word in enumerate([*text.words, LINE]) if word.isspace()]:
        row = _cells(text, start, end)
        row = row if len(row) <= _MOST_COLUMNS else []
        said = [cell for cell in row if _meaning(text, cell, answers)]
        if choices and row and _fits_choices(text, row, choices, said):
            _write_chosen(draft, row, choices)
        elif len(header) > 1 and _answers_header(text, row, said, header):
            draft.cut(header_at)
            _write_pairs(draft, header[-len(said) :], said)
            header_at = len(draft.words)
        else:
            choices = _choices(text, row, said, answers)
            short = all(cell.stop - cell.start <= _LONGEST_HEADER for cell in row)
            header, header_at = row if short and not said else [], len(draft.words)
            draft.copy(start, end)
        draft.copy(end, end + 1)
        if text.at(end) != LINE:
            header, choices = [], []
        start = end + 1
    return draft.finished()


def _cells(text: Words, start: int, end: int) -> list[_Cell]:
    if start >= end:
        return []
    margin = text.spans[start - 1][1] if start else 0
    cells: list[_Cell] = []
    first, rules, previous = None, 0, margin
    for index in range(start, end + 1):
        gap = text.text[previous : text.spans[index][0]] if index < end else ""
        rule = index == end or text.at(index) == "|" or _is_bare_comma(text, index)
        if first is not None and (rule or "\t" in gap or "  " in gap):
            centre = (text.spans[first][0] + previous) / 2 - margin
            cells.append(_Cell(first, index, rules, centre))
            first = None
        rules += gap.count("\t") + rule
        if index < end:
            previous = text.spans[index][1]
            first = index if first is None and not rule else first
    return cells


def _is_bare_comma(text: Words, index: int) -> bool:
    end = text.spans[index][1]
    return text.at(index) in (",", ";") and text.text[end : end + 1] != " "


def _meaning(text: Words, cell: _Cell, answers: Phrases) -> str | None:
    """What the cell says, if it is an answer and nothing else."""
    alone = Words(text.text, text.words[cell.start : cell.stop], text.spans[cell.start : cell.stop])
    answer = read_answer(alone, 0, answers)
    return answer.meaning if answer and answer.stop == len(alone.words) else None


def _choices(text: Words, row: list[_Cell], said: list[_Cell], answers: Phrases) -> list[_Cell]:
    """The answers that head the columns, if the row is such a header: "Feature | Yes | No"."""
    meanings = [_meaning(text, cell, answers) for cell in said]
    if not {YES, NO} <= set(meanings) or len(row) - len(said) > 2:
        return []
    first_words = {text.at(cell.start) for cell in said}
    if len(first_words) < _FEWEST_GRADES and not any(map(str.isalpha, first_words)):
        return []  # a row of marks
    others = [cell for cell in row if cell not in said and cell.start > said[0].start]
    if any(cell.start < said[-1].start for cell in others):
        return []  # labels and answers take turns
    return said if all(cell.stop - cell.start <= _LONGEST_HEADER for cell in said) else []


def _mark(text: Words, cell: _Cell) -> str | None:
    word = text.at(cell.start)
    return word if cell.stop == cell.start + 1 and word in _CHOSEN | _NOT_CHOSEN else None


def _fits_choices(text: Words, row: list[_Cell], choices: list[_Cell], said: list[_Cell]) -> bool:
    if any(not _mark(text, cell) for cell in said):
        return False
    return any(_mark(text, cell) for cell in row) or (
        COLONS.isdisjoint(text.words[row[0].start : row[-1].stop])
        and text.at(row[-1].stop - 1) != "."
    )


def _write_chosen(draft: Draft, row: list[_Cell], choices: list[_Cell]) -> None:
    """Write a row's label with the answer above its mark, or else each cell with its own."""
    text = draft.source
    marks = [cell for cell in row[1:] if _mark(text, cell)]
    above = choices if len(marks) == len(choices) else [_above(cell, choices) for cell in marks]
    chosen = [c for c, mark in zip(above, marks, strict=True) if text.at(mark.start) in _CHOSEN]
    labels_first = choices[0].rules > (text.at(choices[0].start - 1) == "|") or (
        not choices[0].rules and choices[0].centre > row[0].centre + _LONGEST_HEADER
    )
    if marks or labels_first:
        draft.copy(row[0].start, row[0].stop - (text.at(row[0].stop - 1) in COLONS))
        draft.put(":")
        for word in text.words[chosen[0].start : chosen[0].stop] if len(chosen) == 1 else "?":
            draft.put(word)
    else:
        for cell in row:
            draft.copy(cell.start, cell.stop)
            draft.put(":")
            _put_cell(draft, _above(cell, choices))
            draft.put("•")


def _above(cell: _Cell, header: list[_Cell]) -> _Cell:
    if header[-1].rules:
        return min(header, key=lambda head: abs(head.rules - cell.rules))
    return min(header, key=lambda head: abs(head.centre - cell.centre))


def _answers_header(text: Words, row: list[_Cell], said: list[_Cell], header: list[_Cell]) -> bool:
    """Whether the row answers the labels above it, after at most a name such as "Part A"."""
    if len(said) < 2 or len(row) != len(header):
        return False
    name = text.at(row[0].stop - 1)
    return said == row or (said == row[1:] and (len(name) == 1 or not name.isalpha()))


def _write_pairs(draft: Draft, labels: list[_Cell], said: list[_Cell]) -> None:
    for label, answer in zip(labels, said, strict=True):
        draft.copy(label.start, label.stop)
        draft.put(":")
        _put_cell(draft, answer)
        draft.put("•")


def _put_cell(draft: Draft, cell: _Cell) -> None:
    for word in draft.source.words[cell.start : cell.stop]:
        draft.put(word)
