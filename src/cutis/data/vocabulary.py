"""The terms and the wording of a lab's reports, from a TOML file."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cutis.data.delimited import read_text
from cutis.data.language.lines import Joints
from cutis.data.language.phrases import ANY_WORDS, MODIFIERS, Phrases, wordings
from cutis.data.language.words import LINE, PARAGRAPH, folding, split_words
from cutis.errors import CutisError, check_choice

ENGLISH = Path(__file__).with_name("vocabulary.toml")

_CUES = {
    "negators": ("before", "after", "prefixes"),
    "hedges": ("before", "after"),
    "history": ("before",),
    "grammar": (
        *("and", "or", "ends", "openers", "places", "verbs", "affirmations"),
        *("degrees", "articles", "modifiers", "states", "eponyms", "ignore"),
    ),
    "headings": ("history", "details", "findings"),
}
_MARKS = {
    **dict.fromkeys((".", ";", "!", "|", "•", PARAGRAPH), "stop"),
    **{LINE: "line", ",": "comma", ":": "colon", "-": "colon", "=": "colon"},
    **{"(": "open", ")": "close", "/": "or"},
}
Wordings = dict[str, list[tuple[str, ...]]]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`terms` are the names, in lower case. The rest is the file compiled for `read_report`."""

    terms: tuple[str, ...]
    fold: Callable[[str], str]
    phrases: Phrases
    headings: Phrases
    joints: Joints
    degrees: set[str]
    states: set[str]
    verbs: set[str]
    written: tuple[str, ...] = ()
    """The terms and phrases as the file spells them."""


def load_vocabulary(path: str | Path | None = None) -> Vocabulary:
    """Read a lab's vocabulary, or the English one with the 15 terms of Zhang et al. (2014)."""
    path = Path(path or ENGLISH)
    text = read_text(path)
    try:
        return _compile(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Put names and phrases in double quotes."
        raise CutisError(f"{path} is not valid TOML: {error}. {hint}") from None
    except CutisError as error:
        raise CutisError(f"{path}: {error}") from None


def _compile(file: dict[str, Any]) -> Vocabulary:
    _table(file, "section", ("terms", "lists", "spellings", "plurals", *_CUES))
    fold = folding(_replacements(file, "spellings"), _replacements(file, "plurals"))
    lists = {k: _texts(v, f"lists.{k}") for k, v in _table(file.get("lists", {}), "lists").items()}
    written = [text for texts in lists.values() for text in texts]

    def expand(patterns: Any, where: str) -> list[tuple[str, ...]]:
        written.extend(_texts(patterns, where))
        return [words for pattern in patterns for words in wordings(pattern, lists, fold)]

    phrases, headings = Phrases(), Phrases()
    terms = _terms(file.get("terms"))
    for name, entry in terms.items():
        phrases.add(split_words(name, fold).words).terms[name] = False
        for key, patterns in entry.items():
            for words in expand(patterns, f'the {key} of "{name}"'):
                node = phrases.add(words)
                node.terms[name] = key == "opposites"
                if MODIFIERS in words or ANY_WORDS in words:
                    node.roles.add("anchored")
    cues: Wordings = {}
    for mark, role in _MARKS.items():
        phrases.add([mark]).roles.add(role)
    for section, keys in _CUES.items():
        for key, patterns in _table(file.get(section, {}), f"[{section}] entry", keys).items():
            role = key if section in ("grammar", "headings") else f"{section}.{key}"
            cues[role] = expand(patterns, f"{section}.{key}")
            for words in cues[role]:
                (headings if section == "headings" else phrases).add(words).roles.add(role)
    vocabulary = _with_word_classes(tuple(terms), fold, phrases, headings, cues)
    return replace(vocabulary, written=(*terms, *written))


def _with_word_classes(
    terms: tuple[str, ...],
    fold: Callable[[str], str],
    phrases: Phrases,
    headings: Phrases,
    cues: Wordings,
) -> Vocabulary:
    def words(*roles: str, at: int | None = None) -> set[str]:
        """The word at one end of each phrase, or else the phrases of one word."""
        found = (phrase for role in roles for phrase in cues.get(role, []))
        return {phrase[at or 0] for phrase in found if at is not None or len(phrase) == 1}

    def endings(*roles: str) -> set[tuple[str, str]]:
        return {(p[-2], p[-1]) for role in roles for p in cues.get(role, []) if len(p) > 1}

    after = ("negators.after", "hedges.after")
    before = ("negators.before", "hedges.before")
    leading = ("degrees", "modifiers", "articles", "verbs")
    joining = ("and", "or", "verbs", "places")
    phrases.modifiers = words(*before, *leading, "affirmations") | {":", "-", "="}
    phrases.barriers = words("ends", "openers") | set(".;!?|•") | {LINE, PARAGRAPH}
    joints = Joints(
        unfinished=words(*before, *joining, "articles", "openers", "ends", at=-1) | {",", ":"},
        leading=words(*leading, at=-1),
        eponyms=words("eponyms"),
        continuing=words(*joining) | {"("},
        final=words(*after, "affirmations", at=-1),
        closing=endings(*after),
        opening=endings(*before),
        pairs=phrases.pairs,
    )
    degrees, states, verbs = map(words, ("degrees", "states", "verbs"))
    return Vocabulary(terms, fold, phrases, headings, joints, degrees, states, verbs)


def _terms(given: Any) -> dict[str, dict[str, Any]]:
    if not given:
        raise CutisError('there are no terms. Add [terms] and lines like "name" = ["synonym"].')
    if isinstance(given, dict):
        entries = list(given.items())
    else:
        entries = [(name, []) for name in _texts(given, "terms")]
    terms: dict[str, dict[str, Any]] = {}
    for written, entry in entries:
        name = " ".join(written.lower().split())
        if name in terms:
            raise CutisError(f'the term "{name}" is listed twice. Merge the entries.')
        if ";" in name or not any(character.isalnum() for character in name):
            raise CutisError(f'"{written}" cannot name a term. Use words, without ";".')
        entry = entry if isinstance(entry, dict) else {"synonyms": entry}
        terms[name] = _table(entry, f'entry of "{name}"', ("synonyms", "opposites"))
    return terms


def _table(given: Any, what: str, keys: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise CutisError(f"each {what} must be a line name = value under its [section] heading.")
    for key in given if keys else ():
        check_choice(what, key, keys)
    return given


def _texts(given: Any, where: str) -> list[str]:
    if not isinstance(given, list) or not all(isinstance(item, str) for item in given):
        raise CutisError(f'{where} must be a list of quoted phrases, like ["one", "another"].')
    return given


def _replacements(file: dict[str, Any], section: str) -> dict[str, str]:
    table = _table(file.get(section, {}), f"[{section}] entry")
    for old, new in table.items():
        if not old or not isinstance(new, str):
            raise CutisError(f'[{section}] entry "{old}" must be like "letters" = "replacement".')
    return table
