"""The terms that a free-text pathology report affirms, denies or doubts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from cutis.data.language.asides import asides
from cutis.data.language.clauses import Phrase, split_runs
from cutis.data.language.forms.fields import field_verdicts
from cutis.data.language.forms.grids import flatten_grids
from cutis.data.language.forms.lists import cover_lists
from cutis.data.language.forms.pairing import pair_answers
from cutis.data.language.forms.ticks import split_ticked, with_uniform_boxes
from cutis.data.language.lines import drop_abbreviation_stops, unwrap
from cutis.data.language.markup import plain_text
from cutis.data.language.negation import reach_backward, reach_forward
from cutis.data.language.phrases import longest_first
from cutis.data.language.scripts import in_foreign_sentences, is_legible
from cutis.data.language.sections import find_sections
from cutis.data.language.words import Status, Words, split_words
from cutis.data.vocabulary import Vocabulary
from cutis.errors import CutisError

_FEWEST_WORDS_TO_JUDGE, _LEAST_ENGLISH = 3, 0.2
_REPORTS_JUDGED = 500
_OPPOSITE: dict[Status, Status] = {"present": "absent", "absent": "present"}


@dataclass(frozen=True)
class Mention:
    """`text[start:end]` names `term`. Spans overlap where words name two terms at once."""

    term: str
    start: int
    end: int
    status: Status


@dataclass(frozen=True)
class Findings:
    """Terms are in the vocabulary's order, mentions in the text's."""

    present: tuple[str, ...]
    uncertain: tuple[str, ...]
    mentions: tuple[Mention, ...]
    legible: bool = True
    """False for a report in another script, whose unmentioned terms are uncertain, not absent."""


def read_report(text: str, vocabulary: Vocabulary) -> Findings:
    """Read a report's terms. One affirmation outweighs doubts and denials, as of other regions."""
    plain = plain_text(text)
    words = split_words(plain.text, vocabulary.fold, vocabulary.phrases.words)
    mentions = [
        Mention(term, *plain.original_span(start, end), status)
        for term, start, end, status in _mentions(words, vocabulary)
    ]
    mentions.sort(key=lambda mention: (mention.start, mention.end))
    legible = is_legible(words, vocabulary.scripts, vocabulary.phrases.words)
    present = {mention.term for mention in mentions if mention.status == "present"}
    doubted = {mention.term for mention in mentions if mention.status == "uncertain"}
    uncertain = (doubted if legible else set(vocabulary.terms)) - present
    return Findings(
        tuple(term for term in vocabulary.terms if term in present),
        tuple(term for term in vocabulary.terms if term in uncertain),
        tuple(mentions),
        legible,
    )


def check_language(reports: Iterable[str], vocabulary: Vocabulary, where: str) -> None:
    """Stop if a vocabulary relies on the English negators, and the reports are not English."""
    if not vocabulary.borrows_english:
        return
    trees = (vocabulary.phrases, vocabulary.headings, vocabulary.asides, vocabulary.forms.answers)
    english = {word for tree in trees for word in tree.words}
    words = [
        word
        for text in islice(reports, _REPORTS_JUDGED)
        for word in split_words(plain_text(text).text, vocabulary.fold).words
        if word.isalpha() and word not in vocabulary.term_words
    ]
    known = sum(word in english for word in words)
    if len(words) >= _FEWEST_WORDS_TO_JUDGE and known < _LEAST_ENGLISH * len(words):
        raise CutisError(
            f"{where} does not seem to be English, and the vocabulary has no negators, so denied "
            'terms would count as present. Add [negators] to it, with before = ["..."].'
        )


def _mentions(words: Words, vocabulary: Vocabulary) -> Iterator[tuple[str, int, int, Status]]:
    """Each term named, with its place in the plain text and its status."""
    words, unticked = _as_sentences(words, vocabulary)
    for phrase in _judged_terms(words, vocabulary):
        start, end = words.spans[phrase.start][0], words.spans[phrase.stop - 1][1]
        for term, opposite in phrase.terms.items():
            status = _OPPOSITE.get(phrase.status, phrase.status) if opposite else phrase.status
            yield term, start, end, status
    if unticked:
        for own, node in longest_first(vocabulary.phrases.find(unticked.words)):
            for term in node.terms:
                yield term, unticked.spans[own[0]][0], unticked.spans[own[-1]][1], "absent"


def _as_sentences(words: Words, vocabulary: Vocabulary) -> tuple[Words, Words | None]:
    """Undo the layout, leaving sentences and "label: answer". Unticked options come apart."""
    forms, joints = vocabulary.forms, vocabulary.joints
    words = drop_abbreviation_stops(words, joints)
    words = flatten_grids(with_uniform_boxes(words, forms.answers), forms.answers)
    words, unticked = split_ticked(words, forms.answers)
    return unwrap(pair_answers(words, forms.answers, joints, forms.places), joints), unticked


def _judged_terms(words: Words, vocabulary: Vocabulary) -> list[Phrase]:
    """The phrases that name terms, with the status that cues, answers and sections give them."""
    matches = longest_first(vocabulary.phrases.find(words.words))
    if not any(node.terms for _, node in matches):
        return []
    verdicts = field_verdicts(words, matches, vocabulary.forms)
    runs = split_runs(words, matches, verdicts, vocabulary.degrees, vocabulary.states)
    reach_forward(runs)
    reach_backward(words, runs, vocabulary.verbs)
    cover_lists(words, runs, vocabulary.forms)
    terms = [phrase for run in runs for phrase in run.phrases if phrase.terms]
    _judge_by_context(terms, words, vocabulary)
    return terms


def _judge_by_context(terms: list[Phrase], words: Words, vocabulary: Vocabulary) -> None:
    """Overrule the terms that are not about the slide, or that stand among unreadable words."""
    sections = find_sections(words, vocabulary.headings, {phrase.start for phrase in terms})
    aside = asides(words, vocabulary.asides, sections.comments)
    foreign = in_foreign_sentences(words, vocabulary.scripts, vocabulary.phrases.words)
    for phrase in terms:
        last = phrase.stop - 1
        if phrase.start in sections.history or aside.get(last) == "history":
            phrase.status = "history"
        elif (last in aside and phrase.status == "present") or last in foreign:
            phrase.status = "uncertain"
