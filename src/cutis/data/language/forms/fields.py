"""A term that labels a field is what its answer says, and uncertain if that is not known."""

from dataclasses import dataclass, replace
from functools import cached_property

from cutis.data.language.clauses import Verdict
from cutis.data.language.forms.answers import (
    COLONS,
    FILLER,
    NO,
    PROSE,
    SIGNS,
    UNKNOWN,
    YES,
    Answer,
    ends_cell,
    read_answer,
    whole_answer,
)
from cutis.data.language.lines import LONGEST_LABEL, is_label, may_wrap
from cutis.data.language.phrases import Match, Phrases
from cutis.data.language.words import LINE, PARAGRAPH, Words

_LONGEST_TAIL = 24
_LONGEST_PLACE = 6
_LONGEST_UNKNOWN_ANSWER = 3
_CELL_STARTS = frozenset((LINE, PARAGRAPH, *".;,|•:"))
_ASKING = COLONS | {"?"}
_ALL_SIGNS = [sign for signs in SIGNS.values() for sign in signs]


@dataclass(frozen=True)
class Wording:
    """The words of a vocabulary that forms are read with."""

    answers: Phrases
    places: frozenset[str]
    """They begin a place, which a label may end with: "in the dermis"."""
    describing: frozenset[str]
    """A term after one is being described, not asked about: "with", "shows"."""
    verbs: frozenset[str]
    open_ended: frozenset[str]
    """They may end a negator that looks ahead: "no", "for"."""


def label_end(text: Words, stop: int, wording: Wording) -> int:
    """Skip what may follow a label's term or cue: "(TILs)", "grade", "in the dermis"."""
    index = stop
    while index < stop + _LONGEST_TAIL:
        word = text.at(index)
        if word == "(" and ")" in (inside := text.words[index : index + _LONGEST_TAIL]):
            index += inside.index(")") + 1
        elif word in (")", "'", "*"):
            index += 1
        elif word in wording.places:
            limit = index + _LONGEST_PLACE
            while text.at(index).isalpha() and index < limit:
                index += 1
        elif (found := wording.answers.longest_at(text.words, index)) and found[1] == {FILLER}:
            index = found[0]
        else:
            break
    return index


def field_verdicts(text: Words, matches: list[Match], wording: Wording) -> list[Verdict]:
    """What its answer, or a sign before it, says of each term that has one."""
    named = sorted((match for match in matches if match[1].terms), key=lambda match: match[0][-1])
    form = _Form(text, wording, {own[0]: (own, node) for own, node in named})
    inner = {i for own, _ in named if len(own) > 1 for i in range(own[0], own[-1])}
    stops = {own[-1] + 1: (own, node) for own, node in named}
    verdicts: list[Verdict] = []
    signed = answered = -1  # where the latest term with a sign before it, and answer, ended
    for stop, (own, node) in stops.items():
        if stop - 1 in inner or form.is_prose(own[0], stop):
            continue
        answer = form.answer_after(own[0], stop, set(node.terms))
        sign = form.sign_before(own[0], signed) if answered != own[0] else None
        # Where signs come first, one after the term is the next term's.
        next_sign = text.at(stop) in ("(", *_ALL_SIGNS) and not form.is_asked(stop)
        if sign and (next_sign or not answer):
            answer, signed = Answer(sign, stop, whole=True), stop
        if answer:
            answered = answer.stop
            # Terms inside the label's brackets get a verdict of their own.
            end = next((i for i in range(stop, answer.stop) if i in form.terms), answer.stop)
            status = answer.status(of_structure=any(node.terms.values()))
            verdicts.append(Verdict(stop, end, status, form.is_asked(stop) or text.at(stop) == ")"))
    return verdicts


@dataclass(frozen=True)
class _Form:
    text: Words
    wording: Wording
    terms: dict[int, Match]
    """By their first word."""

    @cached_property
    def has_answers_below(self) -> bool:
        """Whether the report puts answers on the line below a label, with no colon of its own."""
        text = self.text
        colons = (index for index, word in enumerate(text.words) if word == ":")
        return any(not text.written(i) and text.starts_line(i + 1) for i in colons)

    def is_asked(self, stop: int) -> bool:
        """Whether a colon, a dash or a column's edge marks the term as a label."""
        end = label_end(self.text, stop, self.wording)
        dash = self.text.at(end) == "-" and self.text.at(end + 1).isalpha()
        return self.text.at(end) in COLONS or dash or self.text.follows_gap(end)

    def answer_after(self, start: int, stop: int, names: set[str]) -> Answer | None:
        """The answer to the term at `start:stop`. None leaves the term to the rules of prose."""
        text = self.text
        end = label_end(text, stop, self.wording)
        if text.at(end) in COLONS or (text.at(end) == "?" and text.at(end + 1) in COLONS):
            body = end + 1 + (text.at(end) == "?")
            return self._after_colon(body) or self._unknown(start, body, names)
        if self._colon_is_near(end) and (answer := self._after_longer_label(end)):
            return answer
        if text.at(stop) == "(":
            answer = whole_answer(text, stop + 1, self.wording.answers)
            if answer and text.at(answer.stop) == ")" and not self._is_left_to_prose(answer):
                return replace(answer, stop=answer.stop + 1)
        if text.at(end) == "?":
            return self._complete(end + 1)
        if text.is_hyphenated(stop - 1) and (answer := self._after_hyphen(stop)):
            return answer
        wrapped = text.at(end) == "-" and may_wrap(text, end + 1) and not text.follows_gap(end)
        if wrapped or not self.wording.verbs.isdisjoint(text.words[stop:end]):
            return None
        if answer := self._without_colon(end):
            return answer
        if text.at(end) == LINE and self.has_answers_below:
            return self._unknown_in_row(start, end)
        parted = text.at(end) in ("-", "|") or text.follows_gap(end)
        return self._unknown_in_row(start, end) if parted else None

    def is_prose(self, start: int, stop: int) -> bool:
        """A quick test that most terms pass: no sign is before them, and no answer can follow."""
        before, after = self.text.at(start - 1), self.text.at(stop)
        if (len(before) == 1 and before not in _CELL_STARTS) or self.text.is_hyphenated(stop - 1):
            return False
        return after == "." or (after in self.wording.verbs and not self._colon_is_near(stop))

    def sign_before(self, start: int, signed: int) -> str | None:
        """The meaning of "(-)" or "✗" before a term. A dash is a bullet, unless beside a plus."""
        text = self.text
        bracketed = text.at(start - 1) == ")" and text.at(start - 3) == "("
        sign, first = text.at(start - 1 - bracketed), start - 1 - 2 * bracketed
        if len(sign) > 1 or not (text.at(first - 1) in _CELL_STARTS or first == signed):
            return None
        if sign == "-" and not bracketed and not self._has_plus_beside(start):
            return None
        found = self.wording.answers.longest_at([sign], 0)
        return next((meaning for meaning in SIGNS if found and meaning in found[1]), None)

    def _has_plus_beside(self, start: int) -> bool:
        text = self.text
        near = range(start - 2 * _LONGEST_TAIL, start + 2 * _LONGEST_TAIL)
        return any(
            i in self.terms and text.at(i - 1) == "+" and text.at(i - 2) in _CELL_STARTS - {":"}
            for i in near
        )

    def _after_hyphen(self, stop: int) -> Answer | None:
        """The denial in "parakeratosis-" and "parakeratosis-free"."""
        if ends_cell(self.text, stop):
            return Answer(NO, stop, whole=True)
        answer = read_answer(self.text, stop, self.wording.answers)
        return answer if answer and answer.meaning == NO else None

    def _after_colon(self, start: int) -> Answer | None:
        text, answers = self.text, self.wording.answers
        while text.at(start) in ("(", "'", "|", "*", "<", ":"):
            start += 1
        if text.at(start) == "-" and text.at(start + 1).isalnum():  # a dash, and then the answer
            start += read_answer(text, start + 1, answers) is not None
        answer = read_answer(text, start, answers)
        if not answer:
            return None
        answer = self._by_legend(start, answer)
        if text.at(answer.stop) in COLONS and answer.meaning != NO:  # "Present: no"
            return whole_answer(text, answer.stop + 1, answers) or answer
        next_field = is_label(text, answer.stop + (text.at(answer.stop) == "/"))
        if answer.whole or next_field or text.at(answer.stop) in ("-", "'", ":"):
            return self._qualified(answer)
        return self._as_opening_words(start, answer)

    def _as_opening_words(self, start: int, answer: Answer) -> Answer | None:
        """The verdict when more words follow the answer in its cell. They are left to prose."""
        text = self.text
        if text.at(answer.stop) not in self.wording.places:
            # "No" may deny something else, as in "acanthosis: no atypia".
            open_ended = (
                answer.meaning == NO and text.at(answer.stop - 1) in self.wording.open_ended
            )
            if open_ended or text.starts_line(start):
                return None
        for index in range(answer.stop, answer.stop + _LONGEST_PLACE):
            if answer.meaning != YES or ends_cell(text, index) or index in self.terms:
                break
            ending = whole_answer(text, index, self.wording.answers)
            if ending and ending.meaning != YES and text.at(index).isalpha():
                return None  # "focal areas cannot be excluded"
        return replace(answer, stop=start)

    def _qualified(self, answer: Answer) -> Answer:
        """Make a yes unknown where a doubt follows it, as in "focal, equivocal"."""
        if answer.meaning == YES and self.text.at(answer.stop) in (",", "(", "-"):
            more = whole_answer(self.text, answer.stop + 1, self.wording.answers)
            if more and more.meaning != YES:
                return replace(more, meaning=UNKNOWN)
        return answer

    def _by_legend(self, start: int, answer: Answer) -> Answer:
        """Give a number the meaning that the report defines for it, as in "1 = yes, 2 = no"."""
        defined = self.text.definitions.get(self.text.at(start))
        if defined is None:
            return answer
        legend = read_answer(self.text, defined, self.wording.answers)
        return replace(answer, meaning=legend.meaning if legend else UNKNOWN)

    def _colon_is_near(self, start: int) -> bool:
        return not _ASKING.isdisjoint(self.text.words[start : start + _LONGEST_TAIL])

    def _after_longer_label(self, end: int) -> Answer | None:
        """The answer to "parakeratosis present: no", or to "parakeratosis, focal: no"."""
        text = self.text
        start = end + (text.at(end) == ",")
        first = read_answer(text, start, self.wording.answers)
        colon = label_end(text, first.stop, self.wording) if first else end
        if first and text.at(colon) in (*COLONS, "?"):
            return self._after_colon(colon + 1 + (text.at(colon + 1) in COLONS))
        if first and text.at(first.stop - 1) == "?":  # "Is parakeratosis present? No"
            return self._complete(first.stop + (text.at(first.stop) in COLONS))
        labelled = is_label(text, end + (text.at(end) == "-"))
        if (
            (not first or text.at(end) == "-")
            and labelled
            and self.terms.keys().isdisjoint(range(end, end + LONGEST_LABEL + 1))
        ):
            # The label goes on in unknown words, so a denial may or may not be the term's.
            answer = self._after_colon(text.words.index(":", end) + 1)
            if answer and answer.meaning != YES:
                return replace(answer, meaning=UNKNOWN)
        return None

    def _complete(self, start: int) -> Answer | None:
        """An answer that fills its cell, or that the next field follows at once."""
        text = self.text
        answer = read_answer(text, start, self.wording.answers)
        if not answer or answer.whole:
            return answer
        if text.at(answer.stop) == "/" and answer.stop + 1 in self.terms:
            return replace(answer, stop=answer.stop + 1)
        if answer.stop in self.terms:
            after = self.terms[answer.stop][0][-1] + 1
            following = read_answer(text, after, self.wording.answers)
            if text.at(start) == text.at(after) == "-" and following and not following.whole:
                # Dashes between terms are minus signs only beside a plus.
                return answer if "+" in text.words[after : after + _LONGEST_TAIL] else None
            # In "acanthosis no parakeratosis seen", the "no" looks ahead.
            if text.at(after) in (*COLONS, "?") or (following and not self._is_verb(after)):
                return answer
        return None

    def _is_verb(self, index: int) -> bool:
        found = self.wording.answers.longest_at(self.text.words, index)
        return bool(found and (FILLER in found[1] or PROSE in found[1]))

    def _without_colon(self, end: int) -> Answer | None:
        """An answer after a dash, a comma or a space."""
        text = self.text
        answer = None
        if text.at(end) in ("-", ",", "/", ">", "~"):
            answer = self._complete(end + 1 + (text.at(end) == text.at(end + 1) == "-"))
        answer = answer or self._complete(end)
        first = None if answer else read_answer(text, end, self.wording.answers)
        # "Parakeratosis not seen: ...", unless a capital makes that a heading.
        if first and text.at(first.stop) == ":" and text.written(end).islower():
            answer = first
        if not answer or text.at(answer.stop).isalpha():
            return answer
        tabulated = text.follows_gap(end) and answer.meaning == YES
        return answer if tabulated or not self._is_left_to_prose(answer) else None

    def _is_left_to_prose(self, answer: Answer) -> bool:
        """Whether it is a yes in words, or a number, as of a figure. Prose may still deny those."""
        last = self.text.at(answer.stop - 1)
        return (answer.meaning == YES and last.isalpha()) or (
            answer.meaning != NO and last.isdigit()
        )

    def _unknown(self, start: int, body: int, names: set[str]) -> Answer | None:
        """The verdict on a label whose answer, at `body`, is not a known one."""
        text = self.text
        if any(text.at(i) in self.wording.describing for i in self._label_before(start)):
            return None
        restated = self._terms_in_cell(body)
        if restated and any(self.terms[start][1].terms.values()):
            return None  # "Granular layer: hypergranulosis"
        if names & restated:
            return Answer(NO, body, whole=True)  # The answer's own mention decides.
        return Answer(UNKNOWN, body, whole=True)

    def _unknown_in_row(self, start: int, end: int) -> Answer | None:
        """Give the verdict on a term that opens its row, before a blank or a few unknown words."""
        text = self.text
        body = end + (text.at(end) in ("-", "|", LINE))
        opens = all(not text.at(i).isalpha() for i in self._label_before(start, (LINE, PARAGRAPH)))
        stop = body
        while stop <= body + _LONGEST_UNKNOWN_ANSWER and text.at(stop) not in _CELL_STARTS:
            stop += 1
        if not opens or stop > body + _LONGEST_UNKNOWN_ANSWER or self._terms_in_cell(body):
            return None
        answer = read_answer(text, body, self.wording.answers)
        if text.at(end) == LINE and stop == body:
            return None
        if text.at(stop) == ":" or (answer and answer.meaning == YES):
            return None
        if text.at(end) == "|" and text.at(stop) == "|" and not text.at(stop + 1).isspace():
            return None  # a list between bars
        return Answer(UNKNOWN, body, whole=True)

    def _label_before(self, start: int, bounds: tuple[str, ...] = (*_CELL_STARTS,)) -> range:
        first = start
        while first > start - _LONGEST_TAIL and self.text.at(first - 1) not in bounds:
            first -= 1
        return range(first, start)

    def _terms_in_cell(self, start: int) -> set[str]:
        names: set[str] = set()
        for index in range(start, start + _LONGEST_TAIL):
            if self.text.at(index) in _CELL_STARTS:
                break
            if index in self.terms:
                names.update(self.terms[index][1].terms)
        return names
