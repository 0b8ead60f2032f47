"""A lab's table of how often each diagnosis shows each term."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cutis.data.tables.cells import column_key, is_blank
from cutis.data.tables.table import Table, read_table
from cutis.errors import CutisError

DIAGNOSIS = ("diagnosis", "disease")
PRIOR = ("prior", "prevalence")
RATE = ("rate", "probability", "frequency")
NOTES = ("notes", "note", "comments", "comment", "remarks", "source", "reference")
LARGEST_GROUP = 8
_NUMBER = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*(%?)", re.IGNORECASE)
_ROUNDING = 1e-9

Terms = frozenset[int]
"""One term, or several that occur together."""


class RateTable(NamedTuple):
    """The fields of `DiagnosisRates`, in order."""

    diagnoses: tuple[str, ...]
    priors: np.ndarray
    rates: np.ndarray
    groups: tuple[tuple[int, ...], ...]
    joints: tuple[np.ndarray, ...]


class _Cell(NamedTuple):
    text: str
    column: str
    where: str

    @property
    def blank(self) -> bool:
        return is_blank(self.text)


def read_rates(path: Path, terms: Sequence[str]) -> RateTable:
    """Read the wide or the long form, with columns of rates in the order of the model's `terms`."""
    table = read_table(path, [*DIAGNOSIS, *PRIOR, *RATE, "term", *terms])
    names, owners = _diagnoses(table)
    given: dict[Terms, np.ndarray] = {}
    for row, heading, cell in _rate_cells(table):
        column = given.setdefault(_terms(heading, terms, cell), np.full(len(names), np.nan))
        if cell.blank:
            continue
        if not np.isnan(column[owners[row]]):
            raise CutisError(f'{cell.where}: a second rate for "{names[owners[row]]}". Keep one.')
        column[owners[row]] = _probability(cell)
    if all(np.isnan(column).all() for column in given.values()):
        raise CutisError(f"{path.name} has no rates. Add a column for any of: {', '.join(terms)}.")
    blank = np.full(len(names), np.nan)
    rates = np.column_stack([given.get(frozenset([t]), blank) for t in range(len(terms))])
    groups = _groups(given, path)
    joints = tuple(_joint(group, given, names, terms, path) for group in groups)
    return RateTable(names, _priors(table, names, owners), rates, groups, joints)


def _cells(table: Table, column: str) -> Iterator[tuple[int, _Cell]]:
    for row, text in zip(table.cells.index, table.cells[column], strict=True):
        yield row, _Cell(text, column, f'{table.path.name} row {row}, column "{column}"')


def _diagnoses(table: Table) -> tuple[tuple[str, ...], dict[int, int]]:
    """The diagnoses as first written, and the one that each row is about."""
    found: dict[str, tuple[int, str]] = {}
    owners = {}
    for row, cell in _cells(table, table.find(DIAGNOSIS) or table.require(DIAGNOSIS[0])):
        if not cell.text:
            raise CutisError(f"{cell.where} is blank. Name the diagnosis on every row.")
        key = " ".join(cell.text.casefold().split())
        owners[row] = found.setdefault(key, (len(found), cell.text))[0]
    if len(found) < 2:
        raise CutisError(f"{table.path.name} needs at least two diagnoses to rank.")
    return tuple(name for _, name in found.values()), owners


def _rate_cells(table: Table) -> Iterator[tuple[int, str, _Cell]]:
    """Each rate's row, the term or terms that it is about, and its cell."""
    if term := table.find(["term"]):
        for row, cell in _cells(table, table.find(RATE) or table.require(RATE[0])):
            yield row, str(table.cells.at[row, term]), cell
        return
    others = {table.find(DIAGNOSIS), table.find(PRIOR), *(table.find([name]) for name in NOTES)}
    for column in table.cells.columns:
        if column not in others:
            yield from ((row, column, cell) for row, cell in _cells(table, column))


def _terms(heading: str, terms: Sequence[str], cell: _Cell) -> Terms:
    # Exact names come first, since "CD4+" and "CD4-" differ only in punctuation.
    index = {column_key(term): k for k, term in enumerate(terms)}
    exact = {term.casefold(): k for k, term in enumerate(terms)}
    parts = [heading] if heading.casefold() in exact else re.split(r"\+(?=[^+]*\w)", heading)
    found = [exact.get(part.strip().casefold(), index.get(column_key(part), -1)) for part in parts]
    if -1 in found:
        raise CutisError(
            f'{cell.where}: the model has no term "{parts[found.index(-1)].strip()}". '
            f"Remove it, or use one of: {', '.join(terms)}."
        )
    return frozenset(found)


def _probability(cell: _Cell) -> float:
    number = _NUMBER.fullmatch(cell.text)
    if number:
        value = float(number[1].replace(",", ".")) / (100 if "%" in cell.text + cell.column else 1)
        if value <= 1:
            return value
    raise CutisError(
        f'{cell.where}: "{cell.text}" is not a rate. '
        "Write a fraction from 0 to 1 (0.8), or a percentage with its sign (80%)."
    )


def _priors(table: Table, names: Sequence[str], owners: dict[int, int]) -> np.ndarray:
    column = table.find(PRIOR)
    cells = [(row, c) for row, c in _cells(table, column) if not c.blank] if column else []
    if not cells:
        return np.full(len(names), 1 / len(names))
    counts = all(re.fullmatch(r"\d{1,15}", cell.text) for _, cell in cells)
    priors = np.full(len(names), np.nan)
    for row, cell in cells:
        value = float(cell.text) if counts else _probability(cell)
        if priors[owners[row]] != value and not np.isnan(priors[owners[row]]):
            raise CutisError(f'{cell.where}: a second prior for "{names[owners[row]]}". Keep one.')
        priors[owners[row]] = value
    for name, prior in zip(names, priors, strict=True):
        if not prior > 0:
            raise CutisError(
                f'{table.path.name}, column "{column}": "{name}" has no prior above 0. '
                "Give every diagnosis one, or remove the column."
            )
    return priors / priors.sum()


def _groups(given: dict[Terms, np.ndarray], path: Path) -> tuple[tuple[int, ...], ...]:
    """Terms linked by joint rates, directly or through others."""
    groups: list[Terms] = []
    for terms in (terms for terms in given if len(terms) > 1):
        linked = terms.union(*(group for group in groups if group & terms))
        groups = [group for group in groups if not group & terms] + [linked]
    if any(len(group) > LARGEST_GROUP for group in groups):
        raise CutisError(f"{path.name} links over {LARGEST_GROUP} terms. Use smaller groups.")
    return tuple(tuple(sorted(group)) for group in groups)


def _joint(
    group: tuple[int, ...],
    given: dict[Terms, np.ndarray],
    names: Sequence[str],
    terms: Sequence[str],
    path: Path,
) -> np.ndarray:
    """(diagnoses, 2^k) rates of exact states, from each subset's rate by inclusion-exclusion."""
    subsets = [[t for bit, t in enumerate(group) if s >> bit & 1] for s in range(1 << len(group))]
    blank = np.full(len(names), np.nan)
    joint = np.column_stack([given.get(frozenset(subset), blank) for subset in subsets])
    joint[:, 0] = 1
    headings = [" + ".join(terms[t] for t in subset) for subset in subsets]
    dependent = ~np.isnan(joint[:, [len(subset) > 1 for subset in subsets]]).all(axis=1)
    for row, state in np.argwhere(np.isnan(joint) & dependent[:, None]):
        raise CutisError(
            f'{path.name}: "{names[row]}" has a joint rate, so needs one for "{headings[state]}".'
        )
    for bit in range(len(group)):
        without = np.flatnonzero(~np.arange(len(subsets)) >> bit & 1)
        joint[:, without] -= joint[:, without + (1 << bit)]
    joint[~dependent] = np.nan
    for row, _ in np.argwhere(joint < -_ROUNDING):
        raise CutisError(
            f'{path.name}: the rates of "{headings[-1]}" for "{names[row]}" are impossible. '
            "A joint rate lies between the sum of its two rates minus 1 and the smaller of them."
        )
    return joint.clip(0)
