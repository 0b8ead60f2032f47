"""A report as runs of phrases between commas, conjunctions and stops."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from cutis.data.language.phrases import Match
from cutis.data.language.words import Words

Status = Literal["present", "absent", "uncertain", "history"]

SEPARATORS = frozenset(
    ("comma", "colon", "open", "close", "line", "stop", "and", "or", "ends", "openers")
)
_BEFORE: dict[str, Status] = {
    "negators.before": "absent",
    "hedges.before": "uncertain",
    "history.before": "history",
}
_AFTER: dict[str, Status] = {"negators.after": "absent", "hedges.after": "uncertain"}
_OTHERS = ("ignore", "negators.prefixes", "places", "verbs", "affirmations", "degrees", "articles")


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


def split_runs(
    text: Words, matches: list[Match], degrees: Container[str], states: Container[str]
) -> list[Run]:
    # A phrase with gaps stands at its last word, so that a cue inside a gap precedes it.
    matches = sorted(matches, key=lambda match: match[0][-1])
    starting = {own[0]: (own, node) for own, node in matches}
    spanned = {i for own, node in matches if node.terms for i in range(own[0], own[-1])}
    runs = [Run("stop", 0)]
    for own, node in matches:
        run, phrase = runs[-1], Phrase(own[0], own[-1] + 1, "modifiers")
        if node.terms:
            phrase.role, phrase.terms = "term", node.terms
            if text.at(own[-1]) in states:
                run.roles.add("affirmations")
        else:
            _assign_role(phrase, node.roles, text, starting)
        if phrase.role in SEPARATORS:
            run.stop = phrase.start
            runs.append(Run(phrase.role, phrase.stop))
        elif phrase.role != "places" or phrase.start not in spanned:
            run.phrases.append(phrase)
            run.roles.add(phrase.role)
            if phrase.start == run.start and text.at(run.start) in degrees:
                run.roles.add("graded")
            if phrase.start == run.start and phrase.role == "articles":
                run.roles.add("introduced")
            if phrase.role == "after" and text.at(phrase.start) == "?":
                run.stop = phrase.stop
                runs.append(Run("stop", phrase.stop))
    runs[-1].stop = len(text.words)
    return runs


def _assign_role(phrase: Phrase, roles: set[str], text: Words, starting: dict[int, Match]) -> None:
    before, after, otherwise = _readings(frozenset(roles))
    if after and (not before or _looks_back(phrase, text, starting)):
        phrase.role, phrase.status = "after", after
    elif before:
        phrase.role, phrase.status = "before", before
    else:
        phrase.role = otherwise


@cache
def _readings(roles: frozenset[str]) -> tuple[Status | None, Status | None, str]:
    """What a phrase imposes ahead and behind, and its role if it imposes nothing."""
    return (
        next((status for role, status in _BEFORE.items() if role in roles), None),
        next((status for role, status in _AFTER.items() if role in roles), None),
        next((role for role in (*sorted(SEPARATORS), *_OTHERS) if role in roles), "modifiers"),
    )


def _looks_back(cue: Phrase, text: Words, starting: dict[int, Match]) -> bool:
    """For a cue that can do either: "parakeratosis absent", but "absent parakeratosis"."""
    previous, following = text.at(cue.start - 1), text.at(cue.stop)
    if text.at(cue.start) == "?":
        attached = previous.isalnum() and text.spans[cue.start - 1][1] == text.spans[cue.start][0]
        return attached or not following.isalpha()
    if following == ":":
        return False
    if not following.isalnum():
        return True
    if cue.stop not in starting:
        return False
    own, node = starting[cue.stop]
    if node.terms:  # A form on one line: "Acanthosis: no Parakeratosis: yes".
        return previous == ":" and text.at(own[-1] + 1) == ":"
    return bool(node.roles & {"and", "or", "ends", "places"}) and "modifiers" not in node.roles
