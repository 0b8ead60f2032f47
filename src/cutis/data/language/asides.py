"""Sentences that are not about the slide: teaching, and what the clinician or the bench saw."""

from collections.abc import Iterator
from dataclasses import dataclass

from cutis.data.language.lines import after_bullet
from cutis.data.language.phrases import Match, Phrases, longest_first
from cutis.data.language.sections import Sections
from cutis.data.language.words import LINE, PARAGRAPH, Status, Words

_STOPS = frozenset((".", ";", "!", "|", "•", LINE, PARAGRAPH))
_ANYWHERE = frozenset(("before", "after", "retractions", "scenes", "bedside", "lessons", "maxims"))
_STAINED = frozenset(("slide", "pictures"))
"""The roles of a word such as "H&E", which shows its sentence to be a slide's caption."""
_OF_SETTING = frozenset(("scenes", "bedside", "slide", "lessons", "maxims", "pictures"))


@dataclass(frozen=True)
class _Cue:
    start: int
    roles: frozenset[str]


def asides(text: Words, phrases: Phrases, sections: Sections, terms: set[int]) -> dict[int, Status]:
    """The words of asides as "history", and as "uncertain" where a comment may be either.

    The report's terms start at `terms`.
    """
    matches, comments = phrases.find(text.words), sections.comments
    statuses: dict[int, Status] = {}
    if not comments and not any(node.roles & _ANYWHERE for _, node in matches):
        return statuses
    cues = _cues(matches)
    earlier = 0  # where the previous clause, or the list that it ends, starts
    at_bedside = False
    magnified = terms - sections.visible
    for start, stop, inside in _clauses(text, cues):
        clause, first = range(start, stop), _firsts(inside)
        at_bedside = at_bedside and "turns" not in first
        hinted = "bedside" in first and start not in sections.findings
        if at_bedside or hinted or "scenes" in first:
            seen, at_bedside = _without_slide(clause, inside, at_bedside, magnified)
            statuses.update(dict.fromkeys(seen, "history"))
        if "retractions" in first and not _heads_terms(text, first["retractions"], stop, terms):
            doubt: Status = "history" if start in comments else "uncertain"
            statuses.update({index: statuses.get(index, doubt) for index in range(earlier, start)})
            earlier = start
        elif start < stop and not (_is_item(text, start) and _is_item(text, earlier)):
            earlier = start
        if "confirmations" in first:
            continue
        if stop - 1 in comments:
            statuses.update(_of_comment(text, start, stop, inside))
        if ("lessons" in first or "maxims" in first) and _is_lesson(text, start, inside):
            statuses.update(dict.fromkeys(clause, "history"))
        if "before" in first and not any(cue.roles >= _STAINED for cue in inside):
            statuses.update(dict.fromkeys(range(first["before"], stop), "history"))
        # "There is acanthosis, which is usually seen in ..." has stated a finding first.
        if "after" in first and not _states_finding(inside, first["after"]):
            statuses.update(dict.fromkeys(range(start, first["after"]), "history"))
    return statuses


def _cues(matches: list[Match]) -> dict[int, _Cue]:
    """The longest cues, by their first word. Those of a setting compete only with each other."""
    roles: dict[int, frozenset[str]] = {}
    for keep in (frozenset.intersection, frozenset.difference):
        group = [match for match in matches if keep(match[1].roles, _OF_SETTING)]
        for own, node in longest_first(group):
            roles[own[0]] = keep(node.roles, _OF_SETTING).union(roles.get(own[0], ()))
    return {start: _Cue(start, found) for start, found in roles.items()}


def _without_slide(
    clause: range, cues: list[_Cue], at_bedside: bool, magnified: set[int]
) -> tuple[range, bool]:
    """The words of a clause that tell what was seen without a slide, and whether that goes on.

    A scene, such as dermoscopy, lasts until a word of the slide or a `magnified` term.
    """
    first = _firsts(cues)
    of_slide = "slide" in first or not magnified.isdisjoint(clause)
    if "scenes" not in first:
        return (range(0), False) if of_slide else (clause, at_bedside)
    scene = first["scenes"]
    resumed = next((cue.start for cue in cues if "slide" in cue.roles and cue.start > scene), None)
    return range(scene if of_slide else clause.start, resumed or clause.stop), resumed is None


def _is_lesson(text: Words, start: int, cues: list[_Cue]) -> bool:
    """Whether a sentence is general, as "psoriasis shows" is, and points at no slide."""
    first, opening = _firsts(cues), after_bullet(text, start)
    if "pictures" in first:
        return False
    if "maxims" in first:
        return not _states_finding(cues, first["maxims"])
    return first["lessons"] == opening + (first.get("turns") == opening)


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


def _heads_terms(text: Words, start: int, stop: int, terms: set[int]) -> bool:
    """Whether a cue points ahead, as in "these are absent: atypia", and so takes nothing back."""
    colon = next((index for index in range(start, stop) if text.at(index) == ":"), stop)
    return not terms.isdisjoint(range(colon, stop))


def _is_item(text: Words, start: int) -> bool:
    return after_bullet(text, start) > start


def _firsts(cues: list[_Cue]) -> dict[str, int]:
    """Where the first cue of each role starts."""
    return {role: cue.start for cue in reversed(cues) for role in cue.roles}


def _states_finding(cues: list[_Cue], stop: int) -> bool:
    return any(cue.start < stop and cue.roles & {"specimen", "verbs"} for cue in cues)


def _of_comment(text: Words, start: int, stop: int, cues: list[_Cue]) -> dict[int, Status]:
    """Mark the words of a comment that are no sure finding.

    What a verb introduces is a finding only if the specimen is its subject.
    """
    first = _firsts(cues)
    general = first.get("generalities")
    leads = general is not None and (general == start or text.at(general - 1) == ":")
    if leads or (general is not None and "specimen" not in first):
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
