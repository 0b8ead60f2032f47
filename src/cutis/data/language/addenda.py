"""Addenda, which can take back what the rest of a report found."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cutis.data.language.phrases import Match, Node, Phrases, longest_first
from cutis.data.language.sections import main_headings
from cutis.data.language.words import Mention, Status, Words

_CORRECTING = frozenset(("corrections", "before", "after", "doubts"))
_AS_CUES = {
    "before": "negators.before",
    "after": "negators.after",
    "doubts": "hedges.after",
    "ignore": "ignore",
}
_OF_FINDINGS = ("microscopy", "findings")

Specimens = frozenset[str] | None
"""The parts that a mention is about, or None if that is not known."""


@dataclass(frozen=True)
class Addendum:
    """One addition to a report, `text[start:end]`."""

    start: int
    end: int
    corrects: bool
    """Whether it says that the report was wrong, and speaks of no further tissue."""


def find_addenda(
    text: Words, wording: Phrases, headings: Phrases, terms: Phrases
) -> list[Addendum]:
    """Find a report's addenda, in the text's order. Each runs to the next, or to the end.

    One that is printed above the findings ends at the first heading after its own first term.
    """
    roles = {own[0]: node.roles for own, node in longest_first(wording.find(text.words))}
    starts = sorted(i for i in roles if "headings" in roles[i] and _opens(text, i))
    if not starts:
        return []
    named = [own[0] for own, node in terms.find(text.words) if node.terms]
    starts = _without_subheadings(starts, named)
    sections = main_headings(text, headings)
    findings = min((i for i, kind in sections.items() if kind in _OF_FINDINGS), default=0)
    addenda = []
    for start, stop in zip(starts, [*starts[1:], len(text.words)], strict=True):
        if start <= findings and (first := bisect_left(named, start)) < len(named):
            stop = next((i for i in range(named[first], stop) if i in sections), stop)
        said = {role for index in range(start, stop) for role in roles.get(index, ())}
        corrects = "additions" not in said and not said.isdisjoint(_CORRECTING)
        addenda.append(Addendum(text.spans[start][0], text.spans[stop - 1][1], corrects))
    return addenda


def withdrawals(text: Words, wording: Phrases, addenda: Sequence[Addendum]) -> list[Match]:
    """Match the cues that deny or doubt a term only in an addendum, as "was an artefact" does."""
    return [
        (own, Node(roles=frozenset((role,))))
        for own, node in (wording.find(text.words) if addenda else [])
        for name, role in _AS_CUES.items()
        if name in node.roles and _number_at(text.spans[own[0]][0], addenda)
    ]


def as_amended(
    mentions: Sequence[Mention],
    addenda: Sequence[Addendum],
    owners: Mapping[int, frozenset[str]] | None,
) -> list[Mention]:
    """Take back each finding that a later addendum denies or doubts.

    If the report has several parts, `owners` gives those that a mention is about, by its end.
    """
    objections: dict[str, dict[Specimens, tuple[int, Status]]] = {}
    for mention in sorted(mentions, key=lambda mention: mention.start):
        number = _number_at(mention.start, addenda)
        if number and (status := _objection(mention, addenda[number - 1])):
            about = (owners or {}).get(mention.end)
            objections.setdefault(mention.term, {})[about] = number, status

    def amended(mention: Mention) -> Mention:
        own = (owners or {}).get(mention.end)
        for about, (number, status) in objections.get(mention.term, {}).items():
            is_of_other_parts = own and about and own.isdisjoint(about)
            if number > _number_at(mention.start, addenda) and not is_of_other_parts:
                is_of_same_tissue = owners is None or (own and about and own <= about)
                return replace(mention, status=status if is_of_same_tissue else "uncertain")
        return mention

    return [amended(m) if m.status in ("present", "uncertain") else m for m in mentions]


def _objection(mention: Mention, addendum: Addendum) -> Status | None:
    """Tell what a mention in an addendum makes of an earlier finding; None leaves it standing."""
    if not addendum.corrects:
        return "uncertain" if mention.status in ("absent", "uncertain") else None
    if mention.status == "history":  # "The first report stated ulceration. This was an error."
        return "uncertain"
    return None if mention.status == "present" else mention.status


def _number_at(character: int, addenda: Sequence[Addendum]) -> int:
    """Number the addendum that a place in the text lies in, from 1. The report itself is 0."""
    number = bisect_right(addenda, character, key=lambda addendum: addendum.start)
    return number if number and character < addenda[number - 1].end else 0


def _opens(text: Words, start: int) -> bool:
    """Whether a word begins a line or a sentence, unlike that in "see addendum"."""
    if text.at(start - 1).isalpha():
        return text.starts_line(start) and not text.written(start).islower()
    return text.at(start - 1) != ","


def _without_subheadings(starts: list[int], named: list[int]) -> list[int]:
    """Drop each heading that follows another with no term between: "Addendum: On review"."""
    terms_before = [bisect_left(named, start) for start in starts]
    return [s for k, s in enumerate(starts) if not k or terms_before[k] > terms_before[k - 1]]
