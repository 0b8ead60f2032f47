"""The terms and the wording of a lab's reports, from a TOML file."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from cutis.data.language.forms.fields import Wording
from cutis.data.language.lines import Joints
from cutis.data.language.phrases import GAPS, Phrases, wordings
from cutis.data.language.scripts import LATIN, Language, scripts_of
from cutis.data.language.typos import correcting
from cutis.data.language.word_classes import (
    Wordings,
    answers_among,
    characters_of,
    form_wording,
    grammar_words,
    line_joints,
    skippable,
    words_of,
)
from cutis.data.language.words import LINE, PARAGRAPH, folding, split_words
from cutis.data.tables.delimited import read_text
from cutis.errors import CutisError, check_choice

SHIPPED = ("default", "dermpath", "zh")
ENGLISH = "english"
"""The grammar that the shipped vocabularies extend. It has no terms."""

_CUES = {
    "negators": ("before", "after", "prefixes"),
    "hedges": ("before", "after"),
    "history": ("before",),
    "grammar": (
        *("and", "or", "ends", "openers", "places", "verbs", "affirmations"),
        *("degrees", "articles", "modifiers", "states", "eponyms", "ignore", "lookalikes"),
        *("abbreviations", "binding", "announcements", "shared", "items", "unskipped"),
        *("modifier_endings", "item_endings", "pointers"),
    ),
    "headings": (
        *("history", "gross", "details", "naked_eye", "visible"),
        *("microscopy", "findings", "comments", "openings"),
    ),
    "answers": ("yes", "no", "normal", "unknown", "fillers"),
    "asides": (
        *("before", "after", "turns", "confirmations", "retractions"),
        *("specimen", "diseases", "verbs", "generalities"),
        *("scenes", "bedside", "slide", "lessons", "maxims", "pictures"),
    ),
    "parts": ("names", "all", "titles"),
    "typos": ("words", "neighbours"),
    "language": ("function_words", "words", "endings", "foreign", "foreign_negators", "particles"),
}
_WORD_CLASSES = (
    *("abbreviations", "binding", "announcements", "shared", "items", "unskipped"),
    *("modifier_endings", "item_endings", "pointers", "typos", "language"),
)
"""Entries and sections that describe single words, and are not matched as phrases."""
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
    parts: Phrases
    forms: Wording
    joints: Joints
    degrees: set[str]
    states: set[str]
    verbs: set[str]
    shared: set[str]
    grammar: set[str]
    language: Language
    borrows_english: bool
    """Whether the file has no negators, so that the English grammar was added to it."""


def load_vocabulary(source: str | Path | None = None) -> Vocabulary:
    """A shipped vocabulary by name, or a lab's file. The default has the 15 terms of the paper."""
    name = str(source or "default")
    if name in SHIPPED:
        return _shipped(name)
    path = Path(name)
    if not path.suffix and not path.exists():
        raise CutisError(
            f'no vocabulary "{name}". Name a TOML file, or one of {", ".join(SHIPPED)}.'
        )
    text = read_text(path)
    try:
        return _compile(_extended(tomllib.loads(text)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Put names and phrases in double quotes."
        raise CutisError(f"{path} is not valid TOML: {error}. {hint}") from None
    except CutisError as error:
        raise CutisError(f"{path}: {error}") from None


@cache
def shipped_terms(name: str = "dermpath") -> tuple[str, ...]:
    """Name a shipped vocabulary's terms without compiling their phrases. dermpath has them all."""
    return tuple(_shipped_file(name)["terms"])


@cache
def _shipped(name: str) -> Vocabulary:
    return _compile(_shipped_file(name))


@cache
def _shipped_file(name: str) -> dict[str, Any]:
    path = Path(__file__).with_name("vocabularies") / f"{name}.toml"
    return _extended(tomllib.loads(path.read_text("utf-8")))


def _extended(file: dict[str, Any]) -> dict[str, Any]:
    """The file with its terms in one form, added to the vocabulary that it extends."""
    _table(file, "section", ("extend", "terms", "lists", "spellings", "plurals", *_CUES))
    file["terms"] = _terms(file.get("terms", []))
    if "extend" not in file:
        return file
    base = file.pop("extend")
    check_choice("vocabulary to extend", base, (*SHIPPED, ENGLISH))
    return _merged(_shipped_file(base), file)


def _merged(base: Any, added: Any) -> Any:
    """Tables are merged and lists joined. Any other value replaces the base's."""
    if isinstance(base, dict) and isinstance(added, dict):
        return base | {key: _merged(base.get(key), value) for key, value in added.items()}
    return base + added if isinstance(base, list) and isinstance(added, list) else added


def _compile(file: dict[str, Any]) -> Vocabulary:
    if not file["terms"]:
        raise CutisError('there are no terms. Add [terms] and lines like "name" = ["synonym"].')
    negators = _table(file.get("negators", {}), "[negators] entry")
    english = {} if any(negators.values()) else _shipped_file(ENGLISH)
    fold = folding(
        _replacements(english, "spellings") | _replacements(file, "spellings"),
        _replacements(english, "plurals") | _replacements(file, "plurals"),
    )
    own = _Patterns(file, fold)
    phrases = _term_phrases(file["terms"], own)
    term_words = set(phrases.words)
    if english and scripts_of(term_words) - {LATIN}:
        raise CutisError(
            "there are no negators, and the English ones do not suit terms in another script, so "
            'denied terms would count as present. Add [negators] with before = ["..."].'
        )
    cues = own.cues()
    for role, borrowed in _Patterns(english, fold).cues().items():
        cues.setdefault(role, []).extend(borrowed)
    trees = _cue_trees(cues, phrases)
    language = _language(cues, term_words, borrowed=bool(english))
    typos = words_of(cues, "typos.words"), words_of(cues, "typos.neighbours")
    return Vocabulary(
        terms=tuple(file["terms"]),
        fold=correcting(fold, *typos, known=language.familiar | term_words | language.foreign),
        phrases=phrases,
        headings=trees["headings"],
        asides=trees["asides"],
        parts=trees["parts"],
        forms=form_wording(cues, trees["answers"]),
        joints=line_joints(cues, phrases),
        degrees=words_of(cues, "degrees"),
        states=words_of(cues, "states"),
        verbs=words_of(cues, "verbs"),
        shared=words_of(cues, "shared") | characters_of(cues, "shared"),
        grammar=grammar_words(cues),
        language=language,
        borrows_english=bool(english),
    )


def _cue_trees(cues: Wordings, phrases: Phrases) -> dict[str, Phrases]:
    """A tree for each section that is matched on its own. The other cues join the `phrases`."""
    trees = {section: Phrases() for section in ("headings", "asides", "parts")}
    trees["answers"] = answers_among(cues)
    for mark, role in _MARKS.items():
        phrases.add([mark]).roles |= {role}
    for role, found in cues.items():
        role = "ignore" if role == "lookalikes" else role
        section, _, key = role.partition(".")
        for words in found if section not in _WORD_CLASSES else ():
            trees.get(section, phrases).add(words).roles |= {key if section in trees else role}
    for tree in (phrases, *trees.values()):
        tree.skips = skippable(cues, in_terms=tree is phrases)
    phrases.guesses = "modifier_endings" in cues
    return trees


def _language(cues: Wordings, term_words: set[str], borrowed: bool) -> Language:
    def all_words(*roles: str) -> set[str]:
        return {word for role in roles for phrase in cues.get(role, []) for word in phrase}

    other = (
        "language.foreign",
        "language.foreign_negators",
        "language.endings",
        "language.particles",
    )
    familiar = all_words(*(role for role in cues if role not in other))
    term_scripts = scripts_of(term_words)
    denial_scripts = scripts_of(all_words(*(role for role in cues if role.startswith("negators"))))
    return Language(
        scripts=term_scripts & denial_scripts or term_scripts | denial_scripts,
        familiar=familiar if borrowed else familiar | term_words,
        neutral=term_words,
        endings=tuple(all_words("language.endings")),
        foreign=all_words("language.foreign"),
        denials=all_words("language.foreign_negators"),
        particles=all_words("language.particles"),
    )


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
                if not GAPS.isdisjoint(words):
                    node.roles |= {"anchored"}
    return phrases


def _terms(given: Any) -> dict[str, dict[str, Any]]:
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
