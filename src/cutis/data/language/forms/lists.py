"""Lists under a heading that denies or doubts them, such as "Not seen:"."""

from collections.abc import Iterator

from cutis.data.language.clauses import Phrase, Run
from cutis.data.language.forms.answers import COLONS, read_answer
from cutis.data.language.forms.fields import Wording, label_end
from cutis.data.language.lines import after_bullet, is_label
from cutis.data.language.phrases import Phrases
from cutis.data.language.words import LINE, PARAGRAPH, Words

_OWN_STATEMENT = frozenset(("verbs", "after", "answered"))
_LONGEST_ITEM = 8


def cover_lists(text: Words, runs: list[Run], wording: Wording) -> None:
    """Give a heading's status to the terms below it that say nothing for themselves."""
    headings = dict(_headings(text, runs, wording))
    if not headings:
        return
    starts = {cue.start for cue in headings.values()}
    covered = {}
    for body, cue in sorted(headings.items()):
        end = _list_end(text, body, starts, wording.answers)
        covered.update(dict.fromkeys(range(body, end), cue))
    for run in runs:
        for phrase in run.phrases:
            if phrase.terms and phrase.start in covered and not run.roles & _OWN_STATEMENT:
                phrase.status = covered[phrase.start].status


def _headings(text: Words, runs: list[Run], wording: Wording) -> Iterator[tuple[int, Phrase]]:
    """Where each list begins, and the cue that heads it."""
    for run in runs:
        for cue in run.phrases:
            if cue.role not in ("before", "after") or cue.start == cue.stop:
                continue
            if text.at(cue.stop) == ".":
                continue
            end = cue.stop - 1 if text.at(cue.stop - 1) == ":" else cue.stop
            end = label_end(text, end, wording)
            numbering = text.at(cue.start - 1).isalpha() and text.at(end + 1)[:1].isdigit()
            if (text.at(end) in COLONS and not (numbering and not text.starts_line(end + 1))) or (
                text.at(end) in ("-", "|") and _opens_sentence(text, cue.start)
            ):
                yield end + 1, cue
            elif (text.follows_gap(end) and _opens_sentence(text, cue.start)) or (
                text.at(end).isspace() and _heads_bullets(text, run, cue, end, wording)
            ):
                yield end, cue


def _opens_sentence(text: Words, start: int) -> bool:
    return text.at(start - 1) in (LINE, PARAGRAPH, ".", ";")


def _heads_bullets(text: Words, run: Run, cue: Phrase, end: int, wording: Wording) -> bool:
    """Whether bullets follow a cue that looks ahead, or "The following are not seen"."""
    if after_bullet(text, end + 1) == end + 1:
        return False
    if cue.role == "before":
        return True
    answer = read_answer(text, run.start, wording.answers)
    return _opens_sentence(text, run.start) and bool(answer and answer.stop in (cue.stop, end))


def _list_end(text: Words, body: int, headings: set[int], answers: Phrases) -> int:
    """The end of the sentence, of the bullets, or of the short lines that follow the heading."""
    while body < len(text.words) and text.at(body).isspace():
        body += 1
    below = text.starts_line(body)
    bullet = _bullet(text, body) if below else None
    for index in range(body, len(text.words)):
        word = text.at(index)
        if index in headings or (word == ":" and not below):
            return index
        if not below and word == "." and not text.at(index - 1).isdigit():
            return index
        if index == body or word.isspace() or not text.starts_line(index):
            continue
        if bullet:
            wrapped = not text.at(index - 1).isspace() or text.indent(index) > bullet[1]
            if _bullet(text, index) != bullet and not wrapped:
                return index
            answer = read_answer(text, after_bullet(text, index), answers)
            if answer and text.at(answer.stop) == ":":  # "- Seen:"
                return index
        elif text.at(index - 1).isspace() and not (below and _is_item(text, index, body)):
            return index
    return len(text.words)


def _bullet(text: Words, start: int) -> tuple[str, int] | None:
    """A line's kind of bullet and its indent."""
    if after_bullet(text, start) == start:
        return None
    return "1" if text.at(start).isalnum() else text.at(start), text.indent(start)


def _is_item(text: Words, start: int, first: int) -> bool:
    """Whether a line without a bullet goes on with the list that began at `first`."""
    if text.at(start - 1) == PARAGRAPH or is_label(text, start):
        return False
    ends = (i for i in range(start, start + _LONGEST_ITEM + 1) if text.at(i).isspace())
    if (stop := next(ends, None)) is None:
        return False
    sentence = text.at(stop - 1) == "." and text.at(start - 2) != "." and stop - start > 3
    return not sentence and text.indent(start) >= text.indent(first)
