"""The terms that a free-text pathology report affirms, denies or doubts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from cutis.data.language.addenda import Addendum, as_amended, find_addenda, withdrawals
from cutis.data.language.asides import asides
from cutis.data.language.clauses import Phrase, split_runs
from cutis.data.language.counts import apply_counts
from cutis.data.language.forms.fields import field_verdicts
from cutis.data.language.forms.grids import flatten_grids
from cutis.data.language.forms.lists import cover_lists
from cutis.data.language.forms.pairing import pair_answers
from cutis.data.language.forms.ticks import split_ticked, with_uniform_boxes
from cutis.data.language.lines import announce_lists, drop_abbreviation_stops, unwrap
from cutis.data.language.markup import plain_text
from cutis.data.language.negation import reach_backward, reach_forward, repeat_cues
from cutis.data.language.parts import Parts, find_parts
from cutis.data.language.phrases import Match, longest_first
from cutis.data.language.sections import SIGNS, find_sections
from cutis.data.language.unmatched import free_phrases
from cutis.data.language.words import Mention, Status, Words, split_words
from cutis.data.vocabulary import Vocabulary

_OPPOSITE: dict[Status, Status] = {"present": "absent", "absent": "present"}


@dataclass(frozen=True)
class Findings:
    """What one report says. Terms are in the vocabulary's order, mentions in the text's."""

    present: tuple[str, ...]
    uncertain: tuple[str, ...]
    mentions: tuple[Mention, ...]
    legible: bool = True
    """False for another script or language, where unmentioned terms are uncertain, not absent."""
    part_is_known: bool = True
    """False if the report is on several specimens, and the one asked for is not among them."""


def read_report(
    text: str, vocabulary: Vocabulary, part: str | None = None, shared: bool = False
) -> Findings:
    """Read a report's terms. One affirmation outweighs doubts and denials, but for an addendum's.

    With a `part`, such as "B", only that specimen counts. If the report has several and `part` is
    none of them, as "" never is, the terms on which they differ are uncertain. Bare letters may
    only list findings, so then they are specimens only if several images have `shared` the report.
    """
    plain = plain_text(text)
    words = split_words(plain.text, vocabulary.fold, vocabulary.phrases.words)
    addenda = find_addenda(words, vocabulary.addenda, vocabulary.headings, vocabulary.phrases)
    mentions = [Mention(*mention) for mention in _mentions(words, vocabulary, addenda)]
    if addenda:
        parts = find_parts(words, vocabulary.parts, vocabulary.headings)
        mentions = as_amended(mentions, addenda, _owners_by_end(words, parts) if parts else None)
    another_language = vocabulary.language.is_another(words)
    if another_language:
        mentions = [replace(mention, status="uncertain") for mention in mentions]
    part_is_known = True
    if part is not None and (parts := find_parts(words, vocabulary.parts, vocabulary.headings)):
        own = parts.names & {part.lower()}
        if own or parts.sure or shared:
            mentions, part_is_known = (
                _of_parts(mentions, words, parts, own or parts.names),
                bool(own),
            )
    if plain.rounds:
        spans = (plain.original_span(mention.start, mention.end) for mention in mentions)
        mentions = [Mention(m.term, *s, m.status) for m, s in zip(mentions, spans, strict=True)]
    mentions.sort(key=lambda mention: (mention.start, mention.end))
    legible = not another_language and vocabulary.language.reads_script(words)
    present = {mention.term for mention in mentions if mention.status == "present"}
    doubted = {mention.term for mention in mentions if mention.status == "uncertain"}
    uncertain = (doubted if legible else set(vocabulary.terms)) - present
    return Findings(
        tuple(term for term in vocabulary.terms if term in present),
        tuple(term for term in vocabulary.terms if term in uncertain),
        tuple(mentions),
        legible,
        part_is_known,
    )


def unmatched_phrases(
    reports: Iterable[tuple[str, Findings]], vocabulary: Vocabulary
) -> list[tuple[str, int]]:
    """The phrases that no term matched, commonest first, with how many reports have each."""
    counts: Counter[str] = Counter()
    for text, findings in reports:
        plain = plain_text(text)
        words = split_words(plain.text, vocabulary.fold)
        covered = {at for mention in findings.mentions for at in range(mention.start, mention.end)}
        matched = {i for i, span in enumerate(words.spans) if plain.original(span[0]) in covered}
        headings = (
            own for own, node in vocabulary.headings.find(words.words) if node.roles - SIGNS
        )
        counts.update(set(free_phrases(words, matched.union(*headings), vocabulary.grammar)))
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _owners_by_end(words: Words, parts: Parts) -> dict[int, frozenset[str]]:
    """The parts that each word is about, by where it ends in the text."""
    return {words.spans[index][1]: owners for index, owners in parts.owners.items()}


def _of_parts(
    mentions: Sequence[Mention], words: Words, parts: Parts, asked: frozenset[str]
) -> list[Mention]:
    """The mentions as they bear on a specimen that is one of those `asked` for."""
    ending = _owners_by_end(words, parts)
    affirmed: dict[str, set[str]] = {}
    for mention in mentions:
        if mention.status == "present":
            affirmed.setdefault(mention.term, set()).update(ending.get(mention.end, ()))
    judged = []
    for mention in mentions:
        if ending.get(mention.end, asked).isdisjoint(asked):
            shares = asked & parts.referring and mention.status in ("present", "uncertain")
            mention = replace(mention, status="uncertain" if shares else "history")
        elif mention.status == "present" and not affirmed[mention.term] >= asked:
            mention = replace(mention, status="uncertain")
        judged.append(mention)
    return judged


def _mentions(
    words: Words, vocabulary: Vocabulary, addenda: Sequence[Addendum]
) -> Iterator[tuple[str, int, int, Status]]:
    """Each term named, with its place in the plain text and its status."""
    words, unticked = _as_sentences(words, vocabulary)
    for phrase in _judged_terms(words, vocabulary, addenda):
        start, end = words.spans[phrase.start][0], words.spans[phrase.stop - 1][1]
        for term, opposite in phrase.terms.items():
            status = _OPPOSITE.get(phrase.status, phrase.status) if opposite else phrase.status
            yield term, start, end, status
    if unticked:
        for own, node in _matches(unticked, vocabulary):
            for term in node.terms:
                yield term, unticked.spans[own[0]][0], unticked.spans[own[-1]][1], "absent"


def _matches(words: Words, vocabulary: Vocabulary, addenda: Sequence[Addendum] = ()) -> list[Match]:
    shared = {index for index, word in enumerate(words.words) if word in vocabulary.shared}
    found = vocabulary.phrases.find(words.words) + withdrawals(words, vocabulary.addenda, addenda)
    return longest_first(found, shared)


def _as_sentences(words: Words, vocabulary: Vocabulary) -> tuple[Words, Words | None]:
    """Undo the layout, leaving sentences and "label: answer". Unticked options come apart."""
    forms, joints = vocabulary.forms, vocabulary.joints
    words = announce_lists(drop_abbreviation_stops(words, joints), joints, vocabulary.headings)
    words = flatten_grids(
        with_uniform_boxes(words, forms.answers, vocabulary.phrases), forms.answers
    )
    words, unticked = split_ticked(words, forms.answers)
    return unwrap(pair_answers(words, forms.answers, joints, forms.places), joints), unticked


def _judged_terms(
    words: Words, vocabulary: Vocabulary, addenda: Sequence[Addendum]
) -> list[Phrase]:
    """The phrases that name terms, with the status that cues, answers and sections give them."""
    matches = _matches(words, vocabulary, addenda)
    if not any(node.terms for _, node in matches):
        return []
    verdicts = field_verdicts(words, matches, vocabulary.forms)
    runs = split_runs(words, matches, verdicts, vocabulary.degrees, vocabulary.states)
    repeat_cues(runs)
    reach_forward(runs)
    reach_backward(words, runs, vocabulary.verbs)
    cover_lists(words, runs, vocabulary.forms)
    terms = [phrase for run in runs for phrase in run.phrases if phrase.terms]
    apply_counts(words, terms, vocabulary.counts)
    _judge_by_context(terms, words, vocabulary)
    return terms


def _judge_by_context(terms: list[Phrase], words: Words, vocabulary: Vocabulary) -> None:
    """Overrule the terms that are not about the slide, or that stand among unreadable words."""
    starts = {phrase.start for phrase in terms}
    sections = find_sections(words, vocabulary.headings, starts)
    aside = asides(words, vocabulary.asides, sections, starts)
    foreign = vocabulary.language.in_foreign_sentences(words)
    for phrase in terms:
        last = phrase.stop - 1
        if phrase.start in sections.history or aside.get(last) == "history":
            phrase.status = "history"
        elif (last in aside and phrase.status == "present") or last in foreign:
            phrase.status = "uncertain"
