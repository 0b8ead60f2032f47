"""Finding a vocabulary's phrases among words."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from math import prod

from cutis.data.language.words import split_words
from cutis.errors import CutisError

MODIFIERS, ITEMS, ANY_WORDS = "~", "~~", "..."
GAPS = frozenset((MODIFIERS, ITEMS, ANY_WORDS))
LONGEST_GAP = 8
_MOST_WORDINGS = 20_000
_DEEPEST_LIST = 2
_PATTERN_MARK = re.compile(r"[{}<>|~]|\.\.\.")
_PART = re.compile(r"(\{[^{}]*\}|<[^<>]*>|~~?|\.\.\.)")


@dataclass(eq=False, slots=True)
class Node:
    """A place in the tree of phrases, and what the phrase that ends here means."""

    following: dict[str, "Node"] = field(default_factory=dict)
    gaps: dict[str, "Node"] = field(default_factory=dict)
    roles: frozenset[str] = frozenset()
    terms: dict[str, bool] = field(default_factory=dict)
    """Each term named, and whether the phrase is its opposite."""


Match = tuple[tuple[int, ...], Node]
"""The indices of a phrase's own words, gaps left out, and its meaning."""


def wordings(
    pattern: str, lists: Mapping[str, Sequence[str]], fold: Callable[[str], str]
) -> Iterator[tuple[str, ...]]:
    """Every sequence of words and gaps that `{a|b}`, `<list>`, `~`, `~~` and `...` allow."""
    parts = [_choices(part, pattern, lists, fold) for part in _PART.split(pattern)]
    _check_size(prod(map(len, parts)), pattern)
    for choice in product(*parts):
        words = sum(choice, ())
        if not words or {words[0], words[-1]} & GAPS:
            raise CutisError(f'"{pattern}" must begin and end with a word.')
        yield words


def _choices(
    part: str, pattern: str, lists: Mapping[str, Sequence[str]], fold: Callable[[str], str]
) -> list[tuple[str, ...]]:
    if part in GAPS:
        return [(part,)]
    choices = part[1:-1].split("|") if part.startswith("{") and part.endswith("}") else [part]
    for _ in range(_DEEPEST_LIST):
        choices = [entry for choice in choices for entry in _entries(choice, pattern, lists)]
        _check_size(len(choices), pattern)
    if any(map(_PATTERN_MARK.search, choices)):
        raise CutisError(f'"{pattern}" has an unclosed or nested choice. Write {{one|other}}.')
    return [_words_of(choice.strip(), fold) for choice in choices]


def _entries(choice: str, pattern: str, lists: Mapping[str, Sequence[str]]) -> Sequence[str]:
    if not (choice.startswith("<") and choice.endswith(">")):
        return [choice]
    if choice[1:-1] not in lists:
        raise CutisError(f'"{pattern}" uses {choice}, which is not under [lists].')
    return lists[choice[1:-1]]


def _check_size(count: int, pattern: str) -> None:
    if count > _MOST_WORDINGS:
        raise CutisError(f'"{pattern}" has over {_MOST_WORDINGS:,} wordings. Split it.')


@lru_cache(maxsize=1 << 12)
def _words_of(choice: str, fold: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(split_words(choice, fold).words)


@dataclass(eq=False)
class Phrases:
    root: Node = field(default_factory=Node)
    words: set[str] = field(default_factory=set)
    pairs: set[tuple[str, str]] = field(default_factory=set)
    """Words that are neighbours in some phrase."""
    skips: Mapping[str, Callable[[str], bool]] = field(default_factory=dict)
    """For each kind of gap, whether it may skip a word."""
    guesses: bool = False
    """Whether a single word that is in no phrase may fill a gap too."""

    def add(self, words: Sequence[str]) -> Node:
        node, previous = self.root, ""
        for word in words:
            branches = node.gaps if word in GAPS else node.following
            if word not in branches:
                branches[word] = Node()
                if branches is node.following:
                    self.words.add(word)
                    self.pairs.add((previous, word))
            previous = word if branches is node.following else previous
            node = branches[word]
        return node

    def find(self, words: Sequence[str]) -> list[Match]:
        """Every match, overlapping or not. Gaps are bounded, so time is linear in the text."""
        matches: list[Match] = []
        following = [*words[1:], ""]
        for index, node in enumerate(map(self.root.following.get, words)):
            if not node:
                continue
            if node.gaps or following[index] in node.following:
                self._extend(words, (index,), node, matches)
            elif node.roles or node.terms:
                matches.append(((index,), node))
        return matches

    def longest_at(self, words: Sequence[str], start: int) -> tuple[int, frozenset[str]] | None:
        """The end and the roles of the longest phrase that begins at `start`."""
        node = self.root.following.get(words[start]) if start < len(words) else None
        if not node:
            return None
        if not node.gaps and (start + 1 == len(words) or words[start + 1] not in node.following):
            return (start + 1, node.roles) if node.roles else None
        matches: list[Match] = []
        self._extend(words, (start,), node, matches)
        if not matches:
            return None
        own, node = max(matches, key=lambda match: match[0][-1])
        return own[-1] + 1, node.roles

    def _extend(
        self, words: Sequence[str], own: tuple[int, ...], node: Node, matches: list[Match]
    ) -> None:
        if node.roles or node.terms:
            matches.append((own, node))
        start = own[-1] + 1
        if start < len(words) and (child := node.following.get(words[start])):
            self._extend(words, (*own, start), child, matches)
        for gap, beyond in node.gaps.items():
            guessed = False
            for index, word in enumerate(words[start : start + LONGEST_GAP + 1], start):
                if child := beyond.following.get(word):
                    self._extend(words, (*own, index), child, matches)
                if guessed or not self.skips[gap](word):
                    unknown = self.guesses and word not in self.words and word.isalpha()
                    guessed = index == start and unknown
                    if not guessed:
                        break


def longest_first(matches: list[Match], shared: Container[int] = ()) -> list[Match]:
    """Give each word to the phrase with most words, then to the most compact.

    Different terms may share the words at `shared`, as in "thickened and ulcerated epidermis".
    """
    contested = {index for own, _ in matches if len(own) > 1 for index in own}
    kept = []
    meanings: dict[tuple[int, ...], Node] = {}
    for own, node in matches:
        if own[0] not in contested:
            kept.append((own, node))
            continue
        if other := meanings.get(own):
            node = Node(roles=node.roles | other.roles, terms=node.terms | other.terms)
        meanings[own] = node
    owners: dict[int, list[Match]] = {}
    for match in sorted(meanings.items(), key=_precedence):
        own = match[0]
        if owners.keys().isdisjoint(own) or all(
            _stands_within(match, owner) or (index in shared and _differ(match[1], owner[1]))
            for index in own
            for owner in owners.get(index, ())
        ):
            kept.append(match)
            for index in own:
                owners.setdefault(index, []).append(match)
    return kept


def _precedence(match: Match) -> tuple[int, int, bool]:
    own, node = match
    return -len(own), own[-1] - own[0], not node.terms


def _stands_within(inner: Match, outer: Match) -> bool:
    """Whether a finding anchors another, as in "parakeratosis with neutrophils"."""
    anchors = "anchored" in outer[1].roles and set(inner[0]) < set(outer[0])
    return anchors and _differ(inner[1], outer[1])


def _differ(later: Node, earlier: Node) -> bool:
    """Whether both name terms, and the later is a finding that the earlier does not name."""
    named = bool(later.terms and earlier.terms) and not any(later.terms.values())
    return named and later.terms.keys().isdisjoint(earlier.terms)
