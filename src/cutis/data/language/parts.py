"""Which words of a report on specimens A, B and C are about which."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from string import ascii_lowercase

from cutis.data.language.phrases import Phrases, longest_first
from cutis.data.language.sections import main_headings
from cutis.data.language.words import LINE, PARAGRAPH, Words

_NAMES = [*ascii_lowercase[:20], *map(str, range(1, 21))]
_STOPS = frozenset((".", ";", "!", "|", "•", LINE, PARAGRAPH))
_JOINS = frozenset((",", "&", "/", "+", "and"))
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}
_SECOND_PARTS = frozenset(("b", "c", "d", "b1", "2", "3", "ii"))
_LONGEST_TITLE = 8


@dataclass(frozen=True)
class Parts:
    """The specimens of a report, by their letter in lower case or their number."""

    names: frozenset[str]
    owners: dict[int, frozenset[str]]
    """The parts that each word is about. Words that may be about any are left out."""
    sure: bool
    """Whether they are called specimens or titled as such, so are no list or figure's panels."""
    referring: frozenset[str]
    """Those that are described by way of another, as in "same as A"."""


@dataclass(frozen=True)
class _Marker:
    """Words `start` to `stop` name some parts, or all of them if there are no `names`."""

    start: int
    stop: int
    names: frozenset[str]
    titled: bool
    leads: bool
    """Whether it begins a sentence, and so a passage. Otherwise it marks only its own sentence."""


def find_parts(text: Words, wording: Phrases, headings: Phrases) -> Parts | None:
    """Find the specimens of a report, or None if it names fewer than two.

    Bare numbers only list findings.
    """
    if _SECOND_PARTS.isdisjoint(text.words):
        return None
    if "ii" in text.words:
        text = replace(text, words=[_ROMAN.get(word, word) for word in text.words])
    matches = longest_first(wording.find(text.words))
    cues = {own[0]: (own[-1] + 1, node.roles) for own, node in matches}
    markers = _of_one_kind(list(_markers(text, cues)))
    names = frozenset(name for marker in markers for name in marker.names)
    titled = {name for marker in markers if marker.titled for name in marker.names}
    if len(names) < 2 or (len(titled) < 2 and min(names).isdigit()):
        return None
    owners: dict[int, frozenset[str]] = {}
    leading = [marker for marker in markers if marker.leads]
    for marker, stop in _passages(leading, main_headings(text, headings), len(text.words)):
        owners |= dict.fromkeys(range(marker.start, stop), marker.names or names)
    references = (start for start, (_, roles) in cues.items() if "references" in roles)
    referring = frozenset(name for start in references for name in owners.get(start, ()))
    for marker, words in _clauses(text, markers):
        owners |= dict.fromkeys(words, marker.names or names)
    return Parts(names, owners, sure=len(titled) > 1, referring=referring)


def _markers(text: Words, cues: dict[int, tuple[int, frozenset[str]]]) -> Iterator[_Marker]:
    titles = {start for start, (_, roles) in cues.items() if "titles" in roles}
    done = 0
    for start in range(len(text.words)):
        if start < done:
            continue
        opens = text.at(start - 1) in (*_STOPS, ":") or text.starts_line(start)
        after, roles = cues.get(start, (start, frozenset()))
        if "all" in roles:
            yield _Marker(start, after, frozenset(), titled=False, leads=opens)
            continue
        called = "names" in roles
        bracketed = text.at(start + 1) == ")" and text.written(start).isupper()
        if not (called or opens or bracketed or text.follows_gap(start)):
            continue
        first = after if called else start
        first += text.at(first) in ("(", "#")
        names, stop = _listed_names(text, first)
        has_title = _has_title(text, stop, titles)
        if not names or not (called or _is_set_off(text, first, stop, has_title)):
            continue
        if called and text.at(stop).isalpha() and not text.written(first).isupper() and not opens:
            continue  # "In part a reaction", "specimen 2 cm long"
        done = stop
        heads = ":" in (text.at(stop), text.at(stop + 1))
        panel = text.at(first - 1) == "("
        trails = called or (panel and not text.at(stop + 1).isalpha())
        titled = called or (heads if panel else has_title)
        yield _Marker(start, stop, names, titled, leads=opens or heads or not trails)


def _listed_names(text: Words, start: int) -> tuple[frozenset[str], int]:
    """The parts in "A", "B1", "A and B" or "A-C", and where those words end."""
    names: list[str] = []
    index = stop = start
    while name := _name(text.at(index)):
        if names and (name.isdigit() != names[0].isdigit() or name == "a"):
            break
        if names and index == stop:
            names += _NAMES[_NAMES.index(names[-1]) : _NAMES.index(name)]
        names.append(name)
        index = stop = index + 1
        while text.at(index) in _JOINS:
            index += 1
        if index == stop and not text.is_hyphenated(stop - 1):
            break
    return frozenset(names), stop


def _name(word: str) -> str | None:
    """The part that a word names. Block B1 is of part B."""
    name = word[0] if word[0].isalpha() and word[1:].isdigit() and len(word) == 2 else word
    return name if name in _NAMES else None


def _is_set_off(text: Words, first: int, stop: int, has_title: bool) -> bool:
    """Whether a bare letter or number is followed by a mark, and is no initial or answer."""
    if text.at(stop) == ")":
        return True
    if text.at(first - 1) == ":" and text.at(first).isdigit() and not has_title:
        return False  # "Acanthosis: 2."
    if text.at(stop) == ".":
        return stop + 1 < len(text.words) and not text.written(stop + 1).islower()
    spaced = text.follows_gap(stop) or text.is_hyphenated(stop - 1)
    return text.at(stop) in (":", "-", "|") or (has_title and spaced)


def _has_title(text: Words, start: int, titles: Container[int]) -> bool:
    """Whether the next few words say what a specimen is or where it is from."""
    for index in range(start + 1, start + _LONGEST_TITLE):
        if index in titles or start in titles:
            return True
        if text.at(index) in _STOPS and index > start + 1:
            break
    return False


def _of_one_kind(markers: list[_Marker]) -> list[_Marker]:
    """Keep letters or numbers, whichever name the specimens. The others list their findings."""
    letters = [marker for marker in markers if not any(map(str.isdigit, marker.names))]
    numbers = [marker for marker in markers if all(map(str.isdigit, marker.names))]
    return max(
        (letters, numbers),
        key=lambda kind: (
            len({marker.names for marker in kind if marker.titled}) > 1,
            len({marker.names for marker in kind if marker.names}) > 1,
        ),
    )


def _passages(
    markers: list[_Marker], headings: dict[int, str], end: int
) -> Iterator[tuple[_Marker, int]]:
    """Each marker, and where its passage stops: at the next, or at a heading for all the parts.

    A heading is for all if it follows the last of a round of parts, and no other had one like it.
    """
    nested: set[str] = set()
    waiting = sorted(headings, reverse=True)
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        stop = following.start if following else end
        inside = []
        while waiting and waiting[-1] < stop:
            inside.append(waiting.pop())
        inside = [start for start in inside if start >= marker.stop]
        if following and _rank(following) > _rank(marker) >= 0:
            nested |= {headings[start] for start in inside}
        else:
            stop = next((start for start in inside if headings[start] not in nested), stop)
        yield marker, stop


def _rank(marker: _Marker) -> int:
    return max(map(_NAMES.index, marker.names), default=-1)


def _clauses(text: Words, markers: list[_Marker]) -> Iterator[tuple[_Marker, range]]:
    """The words that each marker inside a sentence is about, as in "acanthosis in part A"."""
    earliest = 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        start = stop = marker.stop
        limit = following.start if following else len(text.words)
        if not marker.leads:
            while start > earliest and text.at(start - 1) not in _STOPS:
                start -= 1
            if text.at(start - 1) not in _STOPS and not _ends_phrase(text, marker):
                start = marker.start  # "Part A shows acanthosis, and part B atypia."
            while stop < limit and text.at(stop) not in _STOPS:
                stop += 1
            # Words between two markers of one sentence belong to the second, if it ends a phrase.
            if following and stop == limit and not following.leads:
                stop = marker.stop if _ends_phrase(text, following) else limit
            yield marker, range(start, stop)
        earliest = stop


def _ends_phrase(text: Words, marker: _Marker) -> bool:
    return text.at(marker.stop) in _STOPS | _JOINS | {")"}
