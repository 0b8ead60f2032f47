"""Sentences that are not about the slide: teaching, and what the clinician or the bench saw."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from cutis.data.language.lines import after_bullet
from cutis.data.language.phrases import Phrases, longest_first
from cutis.data.language.words import LINE, PARAGRAPH, Status, Words

_STOPS = frozenset((".", ";", "!", "|", "•", LINE, PARAGRAPH))
_ANYWHERE = frozenset(("before", "after", "retractions"))


@dataclass(frozen=True)
class _Cue:
    start: int
    roles: frozenset[str]


def asides(text: Words, phrases: Phrases, comments: Container[int]) -> dict[int, Status]:
    """The words of asides as "history", and as "uncertain" where a comment may be either."""
    matches = phrases.find(text.words)
    statuses: dict[int, Status] = {}
    if not comments and not any(node.roles & _ANYWHERE for _, node in matches):
        return statuses
    cues = {own[0]: _Cue(own[0], node.roles) for own, node in longest_first(matches)}
    earlier = 0  # where the previous clause, or the list that it ends, starts
    for start, stop, inside in _clauses(text, cues):
        if _first(inside, "retractions") is not None:
            doubt: Status = "history" if start in comments else "uncertain"
            statuses.update({index: statuses.get(index, doubt) for index in range(earlier, start)})
            earlier = start
        elif start < stop and not (_is_item(text, start) and _is_item(text, earlier)):
            earlier = start
        if _first(inside, "confirmations") is not None:
            continue
        if stop - 1 in comments:
            statuses.update(_of_comment(text, start, stop, inside))
        if (cue := _first(inside, "before")) is not None:
            statuses.update(dict.fromkeys(range(cue, stop), "history"))
        # "There is acanthosis, which is usually seen in ..." has stated a finding first.
        if (cue := _first(inside, "after")) is not None and not _states_finding(inside, cue):
            statuses.update(dict.fromkeys(range(start, cue), "history"))
    return statuses


def _clauses(text: Words, cues: dict[int, _Cue]) -> Iterator[tuple[int, int, list[_Cue]]]:
    """Sentences, each with the bullets that it introduces, cut where they turn: "but here"."""
    start, listing = 0, False
    inside: list[_Cue] = []
    for index, word in enumerate([*text.words, PARAGRAPH]):
        cue = cues.get(index)
        if word == LINE:
            listing = _is_item(text, index + 1) and (listing or text.at(index - 1) == ":")
        listing = listing and word != PARAGRAPH
        if (word in _STOPS and not listing) or (cue and "turns" in cue.roles):
            yield start, index, inside
            start, inside = index + (word in _STOPS), []
        if cue:
            inside.append(cue)


def _is_item(text: Words, start: int) -> bool:
    return after_bullet(text, start) > start


def _first(cues: list[_Cue], role: str) -> int | None:
    return next((cue.start for cue in cues if role in cue.roles), None)


def _states_finding(cues: list[_Cue], stop: int) -> bool:
    return any(cue.start < stop and cue.roles & {"specimen", "verbs"} for cue in cues)


def _of_comment(text: Words, start: int, stop: int, cues: list[_Cue]) -> dict[int, Status]:
    """In a comment, what a verb introduces is a finding only if the specimen is its subject."""
    general = _first(cues, "generalities")
    leads = general is not None and (general == start or text.at(general - 1) == ":")
    if leads or (general is not None and _first(cues, "specimen") is None):
        return dict.fromkeys(range(start, stop), "history")
    subject = None
    for cue in cues:
        if cue.roles >= {"specimen", "verbs"}:
            return {}
        if "specimen" in cue.roles:
            subject = cue
        elif "diseases" in cue.roles and not (subject and subject.start == cue.start - 1):
            subject = cue  # but "this keratosis" is the specimen
        elif "verbs" in cue.roles and subject and "diseases" in subject.roles:
            return dict.fromkeys(range(cue.start, stop), "history")
        elif "verbs" in cue.roles and not subject:
            named = cue.start > start and text.at(cue.start - 1).isalpha()
            return dict.fromkeys(range(cue.start, stop), "uncertain") if named else {}
        elif "verbs" in cue.roles:
            return {}
    return {}
