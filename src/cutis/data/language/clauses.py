"""A report as runs of phrases between commas, conjunctions and stops."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from cutis.data.language.phrases import Match
from cutis.data.language.words import Status, Words

SEPARATORS = frozenset(
    ("comma", "colon", "open", "close", "line", "stop", "and", "or", "ends", "openers")
)
_BEFORE: dict[str, Status] = {
    "negators.before": "absent",
    "hedges.before": "uncertain",
    "history.before": "history",
}
_AFTER: dict[str, Status] = {"negators.after": "absent", "hedges.after": "uncertain"}
_TERM: tuple[str, Status] = ("term", "present")
_OTHERS = (
    "ignore", "negators.prefixes", "places", "echoes", "verbs", "affirmations", "degrees",
    "articles",
)  # fmt: skip


@dataclass(slots=True)
class Phrase:
    """Words `start` to `stop`. A cue's `status` is what it imposes, a term's what it received."""

    start: int
    stop: int
    role: str
    status: Status = "present"
    terms: Mapping[str, bool] = field(default_factory=dict)


@dataclass(slots=True)
class Run:
    """What lies between two separators: one item of a list, or a short clause."""

    separator: str
    start: int
    stop: int = 0
    phrases: list[Phrase] = field(default_factory=list)
    roles: set[str] = field(default_factory=set)
    """Its phrases' roles, and "graded" or "introduced" if a degree or an article begins it."""


@dataclass(frozen=True)
class Verdict:
    """What a form's answer, the words `start` to `stop`, says of the term that ends at `start`."""

    start: int
    stop: int
    status: Status
    asked: bool
    """Whether a colon or a bracket marks the term as a label, which may list several."""


def split_runs(
    text: Words,
    matches: list[Match],
    verdicts: Sequence[Verdict],
    degrees: Container[str],
    states: Container[str],
) -> list[Run]:
    """Cut the report at its separators, and after each answer."""
    answers = {index for verdict in verdicts for index in range(verdict.start, verdict.stop)}
    matches = [match for match in matches if match[0][0] not in answers or match[1].terms]
    waiting = list(reversed(verdicts))
    # A phrase with gaps stands at its last word, so that a cue inside a gap precedes it.
    matches = sorted(matches, key=lambda match: match[0][-1])
    starting = {own[0]: (own, node) for own, node in matches}
    spanned = {i for own, node in matches if node.terms for i in range(own[0], own[-1])}
    runs = [Run("stop", 0)]
    for own, node in matches:
        while waiting and waiting[-1].start <= own[-1]:
            _close_with(waiting.pop(), runs)
        run, start, stop = runs[-1], own[0], own[-1] + 1
        role, status = _TERM if node.terms else _role_of(start, stop, node.roles, text, starting)
        if role in SEPARATORS:
            run.stop = start
            runs.append(Run(role, stop))
        elif role != "places" or start not in spanned:
            run.phrases.append(Phrase(start, stop, role, status, node.terms))
            run.roles.add(role)
            if node.terms and text.words[stop - 1] in states:
                run.roles.add("affirmations")
            if start == run.start and text.words[start] in degrees:
                run.roles.add("graded")
            if start == run.start and role == "articles":
                run.roles.add("introduced")
            if role == "after" and text.words[start] == "?":
                run.stop = stop
                runs.append(Run("stop", stop))
    for verdict in reversed(waiting):
        _close_with(verdict, runs)
    runs[-1].stop = len(text.words)
    return runs


def _close_with(verdict: Verdict, runs: list[Run]) -> None:
    """End the last run with a cue that stands for the answer."""
    run = runs[-1]
    role = "affirmations" if verdict.status == "present" else "after"
    run.phrases.append(Phrase(verdict.start, verdict.start, role, verdict.status))
    run.roles |= {role, "answered", "asked"} if verdict.asked else {role, "answered"}
    run.stop = verdict.start
    runs.append(Run("stop", verdict.stop))


def _role_of(
    start: int, stop: int, roles: frozenset[str], text: Words, starting: dict[int, Match]
) -> tuple[str, Status]:
    """The role of a phrase that is no term, and the status that it imposes."""
    before, after, otherwise = _readings(roles)
    if after and (not before or _looks_back(Phrase(start, stop, "after"), text, starting)):
        return "after", after
    return ("before", before) if before else (otherwise, "present")


@cache
def _readings(roles: frozenset[str]) -> tuple[Status | None, Status | None, str]:
    """What a phrase imposes ahead and behind, and its role if it imposes nothing."""
    return (
        next((status for role, status in _BEFORE.items() if role in roles), None),
        next((status for role, status in _AFTER.items() if role in roles), None),
        next((role for role in (*sorted(SEPARATORS), *_OTHERS) if role in roles), "modifiers"),
    )


def _is_in_row(cue: Phrase, text: Words) -> bool:
    """Whether the cue has a cell of its own, after a label."""
    return text.at(cue.start - 1) == ":" or text.follows_gap(cue.start)


def _looks_back(cue: Phrase, text: Words, starting: dict[int, Match]) -> bool:
    """Whether a two-way cue denies what came before, as in "parakeratosis absent"."""
    previous, following = text.at(cue.start - 1), text.at(cue.stop)
    if text.at(cue.start) == "?":
        attached = previous.isalnum() and text.spans[cue.start - 1][1] == text.spans[cue.start][0]
        return attached or not following.isalpha()
    if following == ":":
        return False
    if not following.isalnum() or (text.follows_gap(cue.stop) and _is_in_row(cue, text)):
        return True
    if cue.stop not in starting:
        return False
    own, node = starting[cue.stop]
    if node.terms:  # A form on one line: "Acanthosis: no Parakeratosis: yes".
        return previous == ":" and text.at(own[-1] + 1) == ":"
    return bool(node.roles & {"and", "or", "ends", "places"}) and "modifiers" not in node.roles
