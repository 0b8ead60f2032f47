"""The terms that a free-text pathology report affirms, denies or doubts."""

from dataclasses import dataclass

from cutis.data.language.clauses import Status, split_runs
from cutis.data.language.lines import unwrap
from cutis.data.language.phrases import longest_first
from cutis.data.language.scope import reach_backward, reach_forward
from cutis.data.language.sections import history
from cutis.data.language.words import split_words
from cutis.data.vocabulary import Vocabulary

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


def read_report(text: str, vocabulary: Vocabulary) -> Findings:
    """A term applies if any region shows it, so one affirmation outweighs doubts and denials."""
    mentions = sorted(_mentions(text, vocabulary), key=lambda m: (m.start, m.end))
    present = {mention.term for mention in mentions if mention.status == "present"}
    uncertain = {mention.term for mention in mentions if mention.status == "uncertain"} - present
    return Findings(
        tuple(term for term in vocabulary.terms if term in present),
        tuple(term for term in vocabulary.terms if term in uncertain),
        tuple(mentions),
    )


def _mentions(text: str, vocabulary: Vocabulary) -> list[Mention]:
    words = unwrap(split_words(text, vocabulary.fold, vocabulary.phrases.words), vocabulary.joints)
    matches = longest_first(vocabulary.phrases.find(words.words))
    runs = split_runs(words, matches, vocabulary.degrees, vocabulary.states)
    reach_forward(words, runs)
    reach_backward(words, runs, vocabulary.verbs)
    clinical = history(words, vocabulary.headings)
    mentions = []
    for phrase in (phrase for run in runs for phrase in run.phrases if phrase.terms):
        start, end = words.spans[phrase.start][0], words.spans[phrase.stop - 1][1]
        status: Status = "history" if phrase.start in clinical else phrase.status
        for term, opposite in phrase.terms.items():
            meant = _OPPOSITE.get(status, status) if opposite else status
            mentions.append(Mention(term, start, end, meant))
    return mentions
