"""The terms and the wording of a lab's reports, from a TOML file."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cutis.data.language.forms.fields import Wording
from cutis.data.language.lines import Joints
from cutis.data.language.phrases import ANY_WORDS, MODIFIERS, Phrases, wordings
from cutis.data.language.scripts import LATIN, scripts_of
from cutis.data.language.word_classes import (
    Wordings,
    answers_among,
    form_wording,
    line_joints,
    skippable,
    words_of,
)
from cutis.data.language.words import LINE, PARAGRAPH, folding, split_words
from cutis.data.tables.delimited import read_text
from cutis.errors import CutisError, check_choice

ENGLISH = Path(__file__).with_name("vocabulary.toml")

_CUES = {
    "negators": ("before", "after", "prefixes"),
    "hedges": ("before", "after"),
    "history": ("before",),
    "grammar": (
        *("and", "or", "ends", "openers", "places", "verbs", "affirmations"),
        *("degrees", "articles", "modifiers", "states", "eponyms", "ignore", "lookalikes"),
        *("abbreviations", "binding"),
    ),
    "headings": (
        *("history", "gross", "details", "naked_eye", "visible"),
        *("microscopy", "findings", "comments", "openings"),
    ),
    "answers": ("yes", "no", "normal", "unknown", "fillers"),
    "asides": (
        *("before", "after", "turns", "confirmations", "retractions"),
        *("specimen", "diseases", "verbs", "generalities"),
    ),
}
_WORD_CLASSES = ("abbreviations", "binding")
"""Entries that describe single words, and are not matched as phrases."""
_MARKS = {
    **dict.fromkeys((".", ";", "!", "|", "•", PARAGRAPH), "stop"),
    **{LINE: "line", ",": "comma", ":": "colon", "-": "colon", "=": "colon"},
    **{"(": "open", ")": "close", "/": "or"},
}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`terms` are the names, in lower case. The rest is the file compiled for `read_report`."""

    terms: tuple[str, ...]
    fold: Callable[[str], str]
    phrases: Phrases
    headings: Phrases
    asides: Phrases
    forms: Wording
    joints: Joints
    degrees: set[str]
    states: set[str]
    verbs: set[str]
    scripts: set[str]
    """Those in which it can read both a term and its denial."""
    borrows_english: bool
    """Whether the file has no negators, so that the English grammar was added to it."""
    term_words: frozenset[str]
    """The words of the terms and their synonyms."""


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
    terms = _terms(file.get("terms"))
    negators = _table(file.get("negators", {}), "[negators] entry")
    english = {} if any(negators.values()) else _english_grammar()
    fold = folding(
        _replacements(english, "spellings") | _replacements(file, "spellings"),
        _replacements(english, "plurals") | _replacements(file, "plurals"),
    )
    own = _Patterns(file, fold)
    phrases = _term_phrases(terms, own)
    term_words = frozenset(phrases.words)
    term_scripts = scripts_of(term_words)
    if english and term_scripts - {LATIN}:
        raise CutisError(
            "there are no negators, and the English ones do not suit terms in another script, so "
            'denied terms would count as present. Add [negators] with before = ["..."].'
        )
    cues = own.cues()
    for role, borrowed in _Patterns(english, fold).cues().items():
        cues.setdefault(role, []).extend(borrowed)
    trees = {"headings": Phrases(), "answers": answers_among(cues), "asides": Phrases()}
    for mark, role in _MARKS.items():
        phrases.add([mark]).roles |= {role}
    for role, found in cues.items():
        role = "ignore" if role == "lookalikes" else role
        section, _, key = role.partition(".")
        for words in found if role not in _WORD_CLASSES else ():
            trees.get(section, phrases).add(words).roles |= {key if section in trees else role}
    for tree in (phrases, *trees.values()):
        tree.modifiers, tree.barriers = skippable(cues, across_colons=tree is phrases)
    denials = [
        word for role in cues if role.startswith("negators") for p in cues[role] for word in p
    ]
    denial_scripts = scripts_of(denials)
    return Vocabulary(
        terms=tuple(terms),
        fold=fold,
        phrases=phrases,
        headings=trees["headings"],
        asides=trees["asides"],
        forms=form_wording(cues, trees["answers"]),
        joints=line_joints(cues, phrases),
        degrees=words_of(cues, "degrees"),
        states=words_of(cues, "states"),
        verbs=words_of(cues, "verbs"),
        scripts=term_scripts & denial_scripts or term_scripts | denial_scripts,
        borrows_english=bool(english),
        term_words=term_words,
    )


def _english_grammar() -> dict[str, Any]:
    """The default file, without what is there for the sake of its terms."""
    english = tomllib.loads(read_text(ENGLISH))
    del english["terms"], english["grammar"]["lookalikes"]
    return english


class _Patterns:
    """Spells out the patterns of one file, with that file's lists."""

    def __init__(self, file: dict[str, Any], fold: Callable[[str], str]) -> None:
        self.file, self.fold = file, fold
        lists = _table(file.get("lists", {}), "lists")
        self.lists = {name: _texts(texts, f"lists.{name}") for name, texts in lists.items()}

    def expand(self, patterns: Any, where: str) -> list[tuple[str, ...]]:
        texts = _texts(patterns, where)
        return [words for pattern in texts for words in wordings(pattern, self.lists, self.fold)]

    def cues(self) -> Wordings:
        """The wordings of each entry, named "section.key", or "key" for the grammar's."""
        cues: Wordings = {}
        for section, keys in _CUES.items():
            entries = _table(self.file.get(section, {}), f"[{section}] entry", keys)
            for key, patterns in entries.items():
                role = key if section == "grammar" else f"{section}.{key}"
                cues[role] = self.expand(patterns, f"{section}.{key}")
        return cues


def _term_phrases(terms: dict[str, dict[str, Any]], patterns: _Patterns) -> Phrases:
    phrases = Phrases()
    for name, entry in terms.items():
        phrases.add(split_words(name, patterns.fold).words).terms[name] = False
        for key, given in entry.items():
            for words in patterns.expand(given, f'the {key} of "{name}"'):
                node = phrases.add(words)
                node.terms[name] = key == "opposites"
                if MODIFIERS in words or ANY_WORDS in words:
                    node.roles |= {"anchored"}
    return phrases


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
