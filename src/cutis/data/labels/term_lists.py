"""The terms that a cell lists, however they are separated."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import chain

from cutis.data.tables.cells import is_blank
from cutis.errors import CutisError

SEMICOLON = re.compile(r"[;；؛]")
SEPARATORS = re.compile(r"""[;；؛|｜\t\n、•]|(?<=['"]), ?(?=['"])""")
"""These never occur within a term. The last is the comma of `['a', 'b']`."""
JOINERS = re.compile(r",? and |[,，،/／&]|\s\+\s|(?<=\w)\+(?=\w)")
"""These separate terms in some tables, and are part of a term in others."""
DECORATION = re.compile(r"""^(?:[\s\[{'"]|[-–*]\s|\d+[.)]\s)+|[\s\]}'".,，。]{1,9}$""")
"""Bullets, numbers, quotation marks and full stops."""
WITHIN_TERMS = re.compile(r"\([^()]*\)|\d[.,/]\d|(?<=\w)[-‐–'’.](?=\w)|[-+](?!\S)(?<=\w.)|[%<>_]")
"""Punctuation that is known to separate nothing, as in "CD4+ T-cells (1.5%)"."""
MOST_WORDS = 12


def _listed(cell: str) -> list[str]:
    """Split at the sure separators. Beside semicolons, a line break may only wrap a term."""
    if SEMICOLON.search(cell):
        cell = re.sub(r"(?<=[^;；؛\s]) *\n(?=\w)", " ", cell)
    return _tidied(SEPARATORS.split(cell))


def separated(cells: Iterable[str], usual: Collection[str]) -> dict[str, list[str]]:
    """Each cell's terms. Text that may be one term or several is split if it is surely several.

    That is so where each part is listed alone somewhere, or is one of the `usual` terms. A cell
    that ends in a semicolon is taken as it is written.
    """
    listed = {cell: _listed(cell) for cell in cells}
    known = {*usual, *chain(*listed.values())}
    # A known term that was wrapped over several lines is still one.
    listed |= {cell: [whole] for cell in listed if (whole := _tidy(cell)) in known}
    known = {*usual, *chain(*listed.values())}
    uses_semicolons = any(map(SEMICOLON.search, listed))
    settled = {*usual, *(t for cell in listed if SEMICOLON.match(cell[-1:]) for t in listed[cell])}
    parts = {
        term: [term] if term in settled else _parts(term, known, uses_semicolons)
        for term in sorted(known)
    }
    return {cell: [part for term in listed[cell] for part in parts[term]] for cell in listed}


def _parts(term: str, known: set[str], uses_semicolons: bool) -> list[str]:
    parts = _tidied(JOINERS.split(term))
    if len(parts) > 1 and known.issuperset(parts):
        return parts
    bare = WITHIN_TERMS.sub("x", term)
    marks = [letter for letter in bare if unicodedata.category(letter)[0] in "PS"]
    may_be_several = bool(marks or JOINERS.search(bare))
    if marks:
        parts += _tidied(re.split(f"[{re.escape(''.join(marks))}]", term))
    has_known_part = not known.isdisjoint(set(parts) - {term})
    if (may_be_several and (has_known_part or not uses_semicolons)) or _runs_together(term, known):
        raise CutisError(
            f'"{term}" looks like several terms, or like a term with a remark. Separate terms '
            'with ";". If it is one term, end one of its cells with ";".'
        )
    return [term]


def _runs_together(term: str, known: set[str]) -> bool:
    """Whether it is known terms with only spaces or "or" between them."""
    words = [word for word in term.split() if word != "or"]
    if len(words) > MOST_WORDS:
        return False
    starts = [0]
    for end in range(1, len(words) + 1):
        runs = (" ".join(words[start:end]) for start in starts)
        if any(run in known and run != term for run in runs):
            starts.append(end)
    return bool(words) and starts[-1] == len(words)


def _tidied(texts: Iterable[str]) -> list[str]:
    return [term for term in map(_tidy, texts) if not is_blank(term)]


def _tidy(text: str) -> str:
    return DECORATION.sub("", " ".join(text.lower().split()))
