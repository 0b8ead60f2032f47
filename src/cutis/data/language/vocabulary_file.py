"""The TOML file of a vocabulary: its sections, their checks, and the file that it extends."""

import tomllib
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

from cutis.data.language.phrases import wordings
from cutis.data.language.word_classes import Wordings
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
        *("modifier_endings", "item_endings", "pointers", "echoes"),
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
    "counts": ("zeros", "fractions", "ranges", "rates", "units", "links", "ends", "scales"),
    "addenda": ("headings", "corrections", "additions", "before", "after", "doubts", "ignore"),
    "parts": ("names", "all", "titles", "references"),
    "typos": ("words", "neighbours"),
    "language": ("function_words", "words", "endings", "foreign", "foreign_negators", "particles"),
}


@cache
def shipped_terms(name: str = "dermpath") -> tuple[str, ...]:
    """Name a shipped vocabulary's terms without compiling their phrases. dermpath has them all."""
    return tuple(shipped_file(name)["terms"])


@cache
def shipped_file(name: str) -> dict[str, Any]:
    path = Path(__file__).parents[1] / "vocabularies" / f"{name}.toml"
    return parse_file(path.read_text("utf-8"))


def parse_file(text: str) -> dict[str, Any]:
    """Parse a vocabulary's TOML, and add it to the one that it extends."""
    file = tomllib.loads(text)
    _table(file, "section", ("extend", "terms", "lists", "spellings", "plurals", *_CUES))
    file["terms"] = _terms(file.get("terms", []))
    if "extend" not in file:
        return file
    base = file.pop("extend")
    check_choice("vocabulary to extend", base, (*SHIPPED, ENGLISH))
    return _merged(shipped_file(base), file)


def _merged(base: Any, added: Any) -> Any:
    """Add to a base: tables are merged, lists joined, and any other value replaced."""
    if isinstance(base, dict) and isinstance(added, dict):
        return base | {key: _merged(base.get(key), value) for key, value in added.items()}
    return base + added if isinstance(base, list) and isinstance(added, list) else added


class Patterns:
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


def has_negators(file: dict[str, Any]) -> bool:
    return any(_table(file.get("negators", {}), "[negators] entry").values())


def replacements(file: dict[str, Any], section: str) -> dict[str, str]:
    table = _table(file.get(section, {}), f"[{section}] entry")
    for old, new in table.items():
        if not old or not isinstance(new, str):
            raise CutisError(f'[{section}] entry "{old}" must be like "letters" = "replacement".')
    return table
