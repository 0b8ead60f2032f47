"""How far a negator or a hedge reaches."""

from collections.abc import Container, Iterator

from cutis.data.language.clauses import Phrase, Run
from cutis.data.language.phrases import LONGEST_GAP
from cutis.data.language.words import Status, Words

_PREDICATES = frozenset(("verbs", "affirmations", "after"))
_OWN_CLAUSE = {
    "comma": _PREDICATES | {"graded", "introduced"},
    # "No acanthosis and parakeratosis seen" is still one list.
    "and": frozenset(("verbs", "after", "graded", "introduced")),
}


def repeat_cues(runs: list[Run]) -> None:
    """Make a cue of "as are" in "atypia is absent, as are mitoses". Elsewhere it is a verb."""
    previous = Phrase(-1, -1, "")
    for run in runs:
        for phrase in run.phrases:
            if phrase.role == "echoes":
                phrase.role = "before" if previous.role == "after" else "verbs"
                phrase.status = previous.status
                run.roles.add(phrase.role)
            previous = phrase


def reach_forward(runs: list[Run]) -> None:
    """Give each cue's status to the terms after it, as far as its list or clause goes."""
    status: Status = "present"
    outer: list[Status] = []
    alternatives = _alternatives(runs)
    for index, run in enumerate(runs):
        if run.separator == "open":
            outer.append(status)
        elif run.separator == "close":
            status = outer.pop() if outer else "present"
        elif run.separator == "colon":
            status = status if _ends_in_cue(runs[index - 1]) else "present"
        elif run.separator in ("line", "stop"):
            status = "present"
            outer.clear()
        elif not alternatives[index] and not _continues_list(runs, index):
            status = "present"
        if run.phrases:
            status = _cover_forward(run, status)


def _alternatives(runs: list[Run]) -> list[bool]:
    """Whether each run is in a list that ends in "or", which a negator always covers whole."""
    listed = [False] * (len(runs) + 1)
    for index in reversed(range(len(runs))):
        run = runs[index]
        plain = run.separator == "comma" and not run.roles & {"before", "verbs"}
        listed[index] = run.separator == "or" or (plain and listed[index + 1])
    return listed


def _continues_list(runs: list[Run], index: int) -> bool:
    run, previous = runs[index], runs[index - 1]
    if run.separator not in _OWN_CLAUSE or run.roles & _OWN_CLAUSE[run.separator]:
        return False
    if previous.start == previous.stop:  # "No atypia, and acanthosis" is no list of three.
        return "before" not in runs[index - 2].roles
    return not previous.roles & {"affirmations", "after", "spent"}


def _ends_in_cue(run: Run) -> bool:
    return any(last.role == "before" and last.stop == run.stop for last in run.phrases[-1:])


def _cover_forward(run: Run, status: Status) -> Status:
    """Cover the run's terms, and return the status in force at its end."""
    elsewhere = False  # "No atypia in the acanthotic epidermis" denies only the atypia.
    previous = Phrase(-1, -1, "")
    cue = None
    for phrase in run.phrases:
        adjacent = previous.stop == phrase.start
        if phrase.role == "before":
            if adjacent and previous.role == "before" and previous.status == "uncertain":
                status = "uncertain"  # "possibly no"
            elif previous.role == "term" or not (cue and status == "absent"):
                status = phrase.status  # but "no features suggestive of" stays negative
            cue, elsewhere = phrase, False
        elif phrase.role == "places":
            elsewhere = True
        elif phrase.role == "term" and adjacent and previous.role == "negators.prefixes":
            phrase.status = "absent"
        elif phrase.role == "term" and not elsewhere:
            phrase.status = status
            if cue and status == "absent" and any(phrase.terms.values()):
                # "No granular layer" is itself the finding, and uses up its negator.
                phrase.start = min(phrase.start, cue.start)
                run.roles.add("spent")
        previous = phrase
    return status


def reach_backward(text: Words, runs: list[Run], verbs: Container[str]) -> None:
    """Give the status of each cue such as "is absent" to the terms that are its subject."""
    for index, run in enumerate(runs):
        if "after" not in run.roles:
            continue
        since, resumed = 0, run.separator == "comma" and text.at(run.start) in verbs
        for position, cue in enumerate(run.phrases):
            if cue.role != "after":
                continue
            subject = run.phrases[since:position]
            hedged = any(p.role == "before" and p.status == "uncertain" for p in subject)
            own = list(_subjects(run, subject))
            earlier = [] if since else _earlier_subjects(runs, index, subject, cue, resumed)
            # "Neutrophils are not seen in the stratum corneum": the cue is inside its term.
            around = [
                p for p in run.phrases[position : position + LONGEST_GAP] if p.start < cue.start
            ]
            for term in own + earlier + [p for p in around if p.terms]:
                term.status = "uncertain" if hedged else cue.status
            if own and any(own[-1].terms.values()):
                own[-1].stop = cue.stop
            since = position + 1


def _subjects(run: Run, phrases: list[Phrase]) -> Iterator[Phrase]:
    """The terms that are neither affirmed nor the place of something else."""
    affirmed = max((i for i, p in enumerate(phrases) if p.role == "affirmations"), default=-1)
    for phrase in phrases[affirmed + 1 :]:
        if phrase.role == "places" and phrase.start > run.start:
            return
        if phrase.role == "term":
            yield phrase


def _earlier_subjects(
    runs: list[Run], index: int, subject: list[Phrase], cue: Phrase, resumed: bool
) -> list[Phrase]:
    """The terms of earlier runs that a backward cue covers. `resumed` runs start with ", is"."""
    if any(any(phrase.terms.values()) for phrase in subject):
        return []
    terms: list[Phrase] = []
    links = [p for p in subject if p.role not in ("term", "ignore") and p.stop <= cue.start]
    if index and sum(p.stop - p.start for p in links) == cue.start - runs[index].start:
        # The cue stands alone, as in "parakeratosis: absent" or "parakeratosis (focal) is absent".
        if runs[index].separator == "close" and runs[index - 1].separator == "open":
            index -= 1
        if runs[index].separator not in ("comma", "colon", "open"):
            return []
        index = (_start_of_aside(runs, index) if resumed else index) - 1
        if "after" in runs[index].roles:
            return []
        terms += _subjects(runs[index], runs[index].phrases)
    return terms + _listed_before(runs, index)


def _start_of_aside(runs: list[Run], index: int) -> int:
    """Find where the aside begins in "horn cysts, typical of a keratosis, are absent"."""
    for start in range(index - 1, max(index - LONGEST_GAP, 0), -1):
        if runs[start].separator == "stop" or "term" in runs[start].roles:
            break
        if runs[start].separator == "comma":
            return start
    return index


def _listed_before(runs: list[Run], index: int) -> list[Phrase]:
    """The earlier items of "a, b and c", unless they belong to a clause of their own."""
    terms: list[Phrase] = []
    if runs[index].separator not in ("and", "or") and "asked" not in runs[index].roles:
        return terms
    while runs[index].separator in ("and", "or", "comma"):
        index -= 1
        run = runs[index]
        if run.separator == "openers":
            return []
        if run.roles & (_PREDICATES | {"graded", "before"}):
            break
        terms += _subjects(run, run.phrases)
    return terms
