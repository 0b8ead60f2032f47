"""The terms and the wording of a lab's reports, compiled for reading them."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from cutis.data.language.forms.fields import Wording
from cutis.data.language.lines import Joints
from cutis.data.language.phrases import GAPS, Phrases
from cutis.data.language.scripts import LATIN, Language, scripts_of
from cutis.data.language.typos import correcting
from cutis.data.language.vocabulary_file import (
    ENGLISH,
    SHIPPED,
    Patterns,
    has_negators,
    parse_file,
    replacements,
    shipped_file,
)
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
from cutis.errors import CutisError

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
    """A vocabulary's file, compiled for `read_report`. `terms` are its names, in lower case."""

    terms: tuple[str, ...]
    fold: Callable[[str], str]
    phrases: Phrases
    headings: Phrases
    asides: Phrases
    parts: Phrases
    counts: Phrases
    addenda: Phrases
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
        return _compile(parse_file(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Put names and phrases in double quotes."
        raise CutisError(f"{path} is not valid TOML: {error}. {hint}") from None
    except CutisError as error:
        raise CutisError(f"{path}: {error}") from None


@cache
def _shipped(name: str) -> Vocabulary:
    return _compile(shipped_file(name))


def _compile(file: dict[str, Any]) -> Vocabulary:
    if not file["terms"]:
        raise CutisError('there are no terms. Add [terms] and lines like "name" = ["synonym"].')
    english = {} if has_negators(file) else shipped_file(ENGLISH)
    fold = folding(
        replacements(english, "spellings") | replacements(file, "spellings"),
        replacements(english, "plurals") | replacements(file, "plurals"),
    )
    own = Patterns(file, fold)
    phrases = _term_phrases(file["terms"], own)
    term_words = set(phrases.words)
    if english and scripts_of(term_words) - {LATIN}:
        raise CutisError(
            "there are no negators, and the English ones do not suit terms in another script, so "
            'denied terms would count as present. Add [negators] with before = ["..."].'
        )
    cues = own.cues()
    for role, borrowed in Patterns(english, fold).cues().items():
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
        counts=trees["counts"],
        addenda=trees["addenda"],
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
    trees = {section: Phrases() for section in ("headings", "asides", "parts", "counts", "addenda")}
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


def _term_phrases(terms: dict[str, dict[str, Any]], patterns: Patterns) -> Phrases:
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
