"""Tick boxes: a ticked option is part of the report, and an unticked one is not."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from cutis.data.language.forms.answers import COLONS, read_answer, whole_answer
from cutis.data.language.forms.pairing import LONGEST_QUESTION
from cutis.data.language.markup import CROSSED_BOX, EMPTY_BOX, TICKED_BOX
from cutis.data.language.phrases import Phrases
from cutis.data.language.words import LINE, PARAGRAPH, Draft, Words

BOXES = frozenset((EMPTY_BOX, CROSSED_BOX))
_FULL_CIRCLES, _EMPTY_CIRCLES = frozenset("●⚫◉⦿🔘"), frozenset("○◯⚪")
_MARKS = BOXES | _FULL_CIRCLES | {TICKED_BOX}
_TICKS = frozenset("✓✔√✗✘■◼⬛")
_TYPED_TICKS = frozenset("vy+")
_SENTENCE_ENDS = frozenset((LINE, PARAGRAPH, ".", ";"))
_OPTION_ENDS = BOXES | _SENTENCE_ENDS | {"|"}
_LONGEST_CHOICE = 5
_LONGEST_LINE = 20


def with_uniform_boxes(text: Words, answers: Phrases, phrases: Phrases) -> Words:
    """Write each box as empty or crossed, where the report's other marks show it to be one."""
    if _MARKS.isdisjoint(text.words):
        return text
    marks = dict.fromkeys([TICKED_BOX], CROSSED_BOX)
    if _has_radio_buttons(text, answers, phrases):
        marks |= dict.fromkeys(_FULL_CIRCLES, CROSSED_BOX) | dict.fromkeys(
            _EMPTY_CIRCLES, EMPTY_BOX
        )
    unticked = EMPTY_BOX in text.words
    if unticked:
        marks |= dict.fromkeys(_TICKS, CROSSED_BOX)
    elif TICKED_BOX in text.words and {CROSSED_BOX, "❌", "✗", "✘"} & set(text.words):
        marks |= {TICKED_BOX: "✓", CROSSED_BOX: "✗"}  # Beside a tick, a cross says no.
    words = [
        CROSSED_BOX if unticked and word == "x" and text.starts_line(i) else marks.get(word, word)
        for i, word in enumerate(text.words)
    ]
    text = replace(text, words=words)
    return _with_typed_ticks(text) if unticked else text


def _with_typed_ticks(text: Words) -> Words:
    """Write "[v]" and "[+]" as ticked boxes, in a report that has empty ones."""
    draft, done = Draft(text), 0
    for index, word in enumerate(text.words):
        if word in _TYPED_TICKS and text.at(index + 1) == ")" and text.written(index - 1) == "[":
            draft.copy(done, index)
            draft.words[-1], done = CROSSED_BOX, index + 2
    draft.copy(done, len(text.words))
    return draft.finished()


def _has_radio_buttons(text: Words, answers: Phrases, phrases: Phrases) -> bool:
    """Whether the report's circles are options to tick.

    They are bullets, unless inside a line, before a bare answer or mixed in one list.
    """
    full = [i for i, word in enumerate(text.words) if word in _FULL_CIRCLES or word == CROSSED_BOX]
    empty = [i for i, word in enumerate(text.words) if word in _EMPTY_CIRCLES]
    if not full or not empty:
        return False
    if not all(map(text.starts_line, full + empty)):
        return True
    if min(map(text.indent, empty)) > min(map(text.indent, full)):
        return False  # A word processor's second level.
    if any(whole_answer(text, index + 1, answers) for index in empty):
        return True
    return empty[0] < full[0] or any(_is_finding(text, i + 1, phrases) for i in full)


def _is_finding(text: Words, start: int, phrases: Phrases) -> bool:
    """Whether a line names a term, and so is not the heading of the lines below it."""
    line = list(
        takewhile(lambda word: not word.isspace(), text.words[start : start + _LONGEST_LINE])
    )
    return line[-1:] != [":"] and any(node.terms for _, node in phrases.find(line))


def split_ticked(text: Words, answers: Phrases) -> tuple[Words, Words | None]:
    """The report with only its ticked options, and the unticked ones as a text of their own."""
    if BOXES.isdisjoint(text.words):
        return text, None
    text = _with_boxes_first(text, answers)
    kept, unticked = Draft(text), Draft(text)
    done = 0
    for options in _groups(text, answers):
        _copy_question(kept, done, options[0][0])
        asked, parting = bool(kept.words) and kept.words[-1] in COLONS, None
        for box, stop in options:
            if text.at(box) == CROSSED_BOX and stop > box + 1:
                if parting and kept.words[-1] not in COLONS:
                    kept.put(parting)
                kept.copy(box + 1, stop)
                parting = "|"
            else:
                unticked.copy(box + 1, stop)
                unticked.put(".")
                if parting and not _is_choice(text, box + 1, answers):
                    parting = "•"  # No answer after this belongs to the option before it.
        if asked and not parting:
            kept.put("?")
        done = options[-1][1]
        if text.at(done).isalnum() or text.at(done) == "|":
            kept.put("•")
    kept.copy(done, len(text.words))
    return kept.finished(), unticked.finished()


def _copy_question(kept: Draft, start: int, box: int) -> None:
    """Copy the words before a group of options, and end them in a colon if they are its label."""
    text, end = kept.source, box
    while end > start and text.at(end - 1) in (LINE, PARAGRAPH, "|", "-", "•", "*"):
        end -= 1
    line = end
    while line > start and text.at(line - 1) not in _SENTENCE_ENDS:
        line -= 1
    label = text.words[line:end]
    if label and label[-1] in COLONS:
        kept.copy(start, end)
    elif label and len(label) <= LONGEST_QUESTION and COLONS.isdisjoint(label):
        kept.copy(start, end)
        kept.put(":")
    else:
        kept.copy(start, box)


def _groups(text: Words, answers: Phrases) -> Iterator[list[tuple[int, int]]]:
    """Options that follow one another, each as its box and the end of its words."""
    group: list[tuple[int, int]] = []
    for box in [index for index, word in enumerate(text.words) if word in BOXES]:
        if group and any(map(str.isalpha, text.words[group[-1][1] : box])):
            yield group
            group = []
        group.append((box, _option_end(text, box, answers)))
    yield group


def _option_end(text: Words, box: int, answers: Phrases) -> int:
    stop = box + 1 + (text.at(box + 1) == "|")
    while text.at(stop) not in _OPTION_ENDS or _goes_on(text, box, stop):
        if stop > box + 1 and text.follows_gap(stop):
            break
        stop += 1
    # In "☐ no Parakeratosis ☐ yes", the next question has begun.
    if text.at(stop) in BOXES and _is_choice(text, stop + 1, answers):
        answer = read_answer(text, box + 1, answers)
        if answer and answer.stop < stop and text.at(answer.stop).isalpha():
            return answer.stop
        if answer and text.at(answer.stop) == "," and text.at(stop - 1) in COLONS:
            return answer.stop
    return stop - (stop > box + 1 and text.at(stop - 1) in (",", "/"))


def _goes_on(text: Words, box: int, mark: int) -> bool:
    """Whether an option continues past a mark: its number's stop, or its own line's ";" or end."""
    word = text.at(mark)
    if word == ".":
        return mark == box + 2 and text.at(box + 1).isdigit()
    if not text.starts_line(box) or not text.at(mark + 1).isalpha():
        return False
    hanging = text.written(mark + 1).islower() and text.indent(mark + 1) > text.indent(box)
    return word == ";" or (word == LINE and hanging)


def _is_choice(text: Words, start: int, answers: Phrases) -> bool:
    """Whether an option is a bare answer, such as "not identified"."""
    answer = read_answer(text, start, answers)
    return bool(answer and (answer.whole or text.at(answer.stop) in (*BOXES, "/")))


def _with_boxes_first(text: Words, answers: Phrases) -> Words:
    """Move each box before its option, in sentences that end in a box: "yes ☐ no ☒"."""
    draft, start = Draft(text), 0
    for end in [i for i, word in enumerate([*text.words, "."]) if word in _SENTENCE_ENDS]:
        words = [word for word in text.words[start:end] if word.isalpha() or word in BOXES]
        if words and words[0] not in BOXES and words[-1] in BOXES:
            for box in [index for index in range(start, end) if text.at(index) in BOXES]:
                _move_box(draft, start, box, answers)
                start = box + 1
        draft.copy(start, end + 1)
        start = end + 1
    return draft.finished()


def _move_box(draft: Draft, start: int, box: int, answers: Phrases) -> None:
    text, end = draft.source, box
    while end > start and text.at(end - 1) in (*COLONS, "|", "-", "?"):
        end -= 1
    first = end
    while first > start and text.at(first - 1) not in (*COLONS, "|"):
        first -= 1
    first += first < end and text.at(first) in (",", "/")
    if text.at(box + 1 + (text.at(box + 1) == "|")) in BOXES or first == end:
        draft.copy(start, end)  # Boxes in a row, with nothing to say which is which.
        draft.put(EMPTY_BOX)
        return
    if _is_choice(text, box + 1, answers):  # "Parakeratosis yes ☐ no ☒"
        starts = range(max(first, end - _LONGEST_CHOICE), end)
        first = next((index for index in starts if _is_choice(text, index, answers)), first)
    draft.copy(start, first)
    draft.put(text.at(box))
    draft.copy(first, end)
