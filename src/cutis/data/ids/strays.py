"""Stopping at a column of ids that is not in use, where using it would change the result."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePath

import pandas as pd

from cutis.data.ids.evidence import Column
from cutis.data.ids.names import Naming, word_kinds
from cutis.data.tables.table import Table
from cutis.errors import CutisError

FIRST_LESIONS = 0.2
"""The least share of rows that lesion 1 has, where each patient's lesions are numbered anew."""


@dataclass(frozen=True, eq=False)
class KnownGroups:
    """What the recognised columns say. Rows go by position."""

    groups: pd.Series
    ownerless: pd.Series
    """Whether the row names no patient."""
    wholes: dict[str, pd.Series]
    """For the columns of lesions and of specimens, the id of each row that has one."""


def find_strays(
    table: Table, taken: Collection[str], known: Collection[str | None], pooling: bool
) -> list[Column]:
    """Find the columns of ids, surest first, but for those `known` or `taken` for another role."""
    others = (Column(name, table.cells) for name in table.cells if name not in (*taken, *known))
    strays = (
        column
        for column in others
        if _may_matter(column, pooling)
        and column.holds_ids()
        and not any(_echoes(table, column.name, other) for other in taken)
    )
    return sorted(strays, key=lambda stray: stray.naming.value)


def refuse_strays(file: str, strays: list[Column], known: KnownGroups, pooling: bool) -> None:
    """Stop if ignoring a column of ids could change the result.

    The message names all that matter, as `--group-column none` passes them all.
    """
    risks = {stray.name: risk for stray in strays if (risk := _risk(stray, known, pooling))}
    if not risks:
        return
    first, *more = risks
    listed = ", ".join(f'"{name}"' for name in more)
    raise CutisError(
        f'{file}: column "{first}" looks like a patient or case id, so {risks[first]}. '
        + (f"These look like ids too: {listed}. " if more else "")
        + f'If it tells patients or cases apart, give --group-column "{first}", or rename it '
        f"patient_id. If {'none does' if more else 'it does not'}, give --group-column none."
    )


def _may_matter(column: Column, pooling: bool) -> bool:
    """Whether a column needs a closer look, which a large table's measurements are spared."""
    if column.naming is Naming.ATTRIBUTE:
        return False
    named = column.naming in (Naming.PERSON, Naming.CASE)
    return named or pooling or not column.cells[column.name].is_unique


def _echoes(table: Table, column: str, other: str) -> bool:
    """Whether it only repeats another column, as a `Name` may repeat the image's."""
    pairs = zip(table.cells[column], table.cells[other], strict=True)
    return all(cell in (whole, PurePath(whole).stem) for cell, whole in pairs)


def _risk(stray: Column, known: KnownGroups, pooling: bool) -> str:
    """What ignoring the column could do, in words; empty if nothing."""
    joins = _joins_groups(stray, known)
    for column, ids in known.wholes.items():
        if not ids.empty and (stray.ids.groupby(ids).nunique() > 1).any():
            # Differing is not enough: a lesion's photos, visits and slides have their own ids.
            coarser = joins or ((pooling or stray.repeats) and _restart_per_patient(ids))
            if stray.naming is Naming.PERSON or (coarser and "slide" not in word_kinds(stray.name)):
                return f'rows with the same "{column}" may be of different patients'
    return "one patient could fall on both sides of a split" if joins and not pooling else ""


def _joins_groups(stray: Column, known: KnownGroups) -> bool:
    """Whether an id spans groups. Rows that name their patients are trusted: namesakes exist."""
    if not stray.repeats:
        return False
    rows = stray.ids.index
    spans = known.groups[rows].groupby(stray.ids).nunique() > 1
    return bool((spans & known.ownerless[rows].groupby(stray.ids).any()).any())


def _restart_per_patient(ids: pd.Series) -> bool:
    """Whether the commonest id is as short and as common as every patient's lesion 1 would be."""
    shares = ids.value_counts(normalize=True)
    return shares.iloc[0] >= FIRST_LESIONS and sum(map(str.isdecimal, shares.index[0])) <= 2
