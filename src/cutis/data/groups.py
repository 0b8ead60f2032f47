"""Which rows belong to one patient, lesion or slide, and so may never straddle a split."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutis.data.ids.evidence import Column, as_id, as_ids
from cutis.data.ids.names import Naming
from cutis.data.ids.strays import KnownGroups, find_strays, refuse_strays
from cutis.data.layouts import known as layouts
from cutis.data.tables.cells import column_key
from cutis.data.tables.table import Table
from cutis.errors import CutisError

PUBLIC_ID = re.compile(r"(isic|ip|il|ham|bcn|msk\d?)_\d+(_downsampled)?")
"""Ids of the public archives, which mean the same in every dataset."""
ROUNDED_ID = re.compile(r"\d([.,]\d{1,5})?E\+[1-9]\d")
"""What Excel saves of a number with twelve digits or more."""

SPECIMEN = "bag column"
"""The kind of link between the images of one specimen."""


class Link(NamedTuple):
    """One id of a case. Cases that share a link are one group."""

    scope: str
    """The dataset that the id belongs to; empty for an id that is global."""
    kind: str
    id: str


@dataclass(frozen=True)
class GroupColumns:
    """The columns of a table that hold ids."""

    patient: str | None
    lesion: str | None
    others: tuple[str, ...]
    specimen: str | None = None
    second_patient: str | None = None
    """A column that the user named beside `patient`. It speaks for the rows where that is blank."""

    @property
    def names(self) -> list[str]:
        named = (self.patient, self.lesion, *self.others, self.specimen)
        return [name for name in dict.fromkeys(named) if name]


def group_columns(
    table: Table,
    named: str | None,
    image: str = "",
    specimen: str | None = None,
    *,
    used: Iterable[str] = (),
    pooling: bool = False,
) -> GroupColumns:
    """Find the recognised columns that hold any id, and the `named` one.

    Unless one is named, or "none", this stops at any other column of ids that would change the
    groups. `used` columns have another role. With `pooling`, the rows of a lesion or specimen are
    only to be scored as one, so it stops only at ids that tell those rows apart.
    """

    def find(names: Iterable[str]) -> list[str]:
        found = (table.find([name]) for name in names)
        return [column for column in found if column and _is_filled(table, column)]

    patients, lesions = find(layouts.PATIENT), find(layouts.LESION)
    others = find(layouts.OTHER_GROUPS)
    second_patient = None
    if named and named.lower() != "none" and table.require(named) not in patients + lesions:
        second_patient = table.require(named) if patients else None
        (others if patients else patients).append(table.require(named))
    columns = GroupColumns(
        next(iter(patients), None),
        next(iter(lesions), None),
        tuple(others),
        specimen and table.require(specimen),
        second_patient,
    )
    for column in columns.names:
        _refuse_rounded_ids(table, column)
    if named or (columns.patient and all(_ids(table, columns.patient))):
        return columns
    taken = [found for name in (image, *used) if name and (found := table.find([name]))]
    known = (columns.patient, columns.lesion, columns.specimen)
    strays = find_strays(table, taken, known, pooling)
    if strays:
        refuse_strays(table.name, strays, _known_groups(table, columns), pooling)
    # Any that are left link no rows here, but may name the same people as a test set does.
    sure = tuple(stray.name for stray in strays if stray.naming in (Naming.PERSON, Naming.CASE))
    return columns if columns.names else replace(columns, others=sure)


def holds_ids(cells: pd.DataFrame, name: str) -> bool:
    """Whether the column's name and values mark it as one of ids, recognised or not."""
    return Column(name, cells).holds_ids()


def _is_filled(table: Table, column: str) -> bool:
    return any(map(as_id, table.cells[column]))


def _refuse_rounded_ids(table: Table, column: str) -> None:
    if rounded := next(filter(ROUNDED_ID.fullmatch, table.cells[column].unique()), None):
        raise CutisError(
            f'{table.name}: a spreadsheet has rounded the id "{rounded}" in column "{column}", so '
            "different ids look alike. Export the table again with that column formatted as text."
        )


def _known_groups(table: Table, columns: GroupColumns) -> KnownGroups:
    links = read_links(table, columns, scope="")
    return KnownGroups(
        groups=pd.Series(connect([own.values() for own in links])),
        ownerless=pd.Series(_ids(table, columns.patient)) == "",
        wholes={
            column: pd.Series({row: own[kind].id for row, own in enumerate(links) if kind in own})
            for kind, column in (("lesion", columns.lesion), (SPECIMEN, columns.specimen))
            if column
        },
    )


def _ids(table: Table, column: str | None) -> list[str]:
    return as_ids(table.cells[column].tolist()) if column else [""] * len(table.cells)


def read_links(table: Table, columns: GroupColumns, scope: str) -> list[dict[str, Link]]:
    """Read each row's links, by kind."""
    lesions = _ids(table, columns.lesion)
    patients = _owners(lesions, _patients(table, columns))
    kinds = {"patient": patients, "lesion": _own_lesions(lesions, patients)}
    kinds |= {column_key(column): _ids(table, column) for column in columns.others}
    specimens = _ids(table, columns.specimen)
    kinds[SPECIMEN] = _own_lesions(specimens, _owners(specimens, patients))
    rows: list[dict[str, Link]] = [{} for _ in patients]
    for kind, ids in kinds.items():
        links = {text: link(scope, kind, text) for text in set(ids)}
        for row, text in zip(rows, ids, strict=True):
            if text:
                row[kind] = links[text]
    return rows


def link(scope: str, kind: str, text: str) -> Link:
    return Link("" if PUBLIC_ID.fullmatch(text) else scope, kind, text)


def _patients(table: Table, columns: GroupColumns) -> list[str]:
    patients = _ids(table, columns.patient)
    if not columns.second_patient:
        return patients
    seconds = _ids(table, columns.second_patient)
    rows = zip(_owners(seconds, patients), seconds, strict=True)
    return [
        patient or (second and f"{columns.second_patient}:{second}") for patient, second in rows
    ]


def _owners(lesions: list[str], patients: list[str]) -> list[str]:
    """Fill in a blank patient with the lesion's only one, before any row is dropped."""
    owners: dict[str, set[str]] = {}
    for lesion, patient in zip(lesions, patients, strict=True):
        if lesion and patient:
            owners.setdefault(lesion, set()).add(patient)
    only = {lesion: min(named) for lesion, named in owners.items() if len(named) == 1}
    return [p or only.get(lesion, "") for lesion, p in zip(lesions, patients, strict=True)]


def _own_lesions(lesions: list[str], patients: list[str]) -> list[str]:
    """Prefix lesion ids with their patient, as lesion 1 of one is not lesion 1 of another."""

    def qualified(lesion: str, patient: str) -> str:
        return f"{patient}/{lesion}" if patient and not PUBLIC_ID.fullmatch(lesion) else lesion

    return [lesion and qualified(lesion, p) for lesion, p in zip(lesions, patients, strict=True)]


def connect(links: Sequence[Iterable[Hashable]]) -> np.ndarray:
    """Number the groups of rows that any chain of shared links joins, in order of first row."""
    parent = list(range(len(links)))

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    first: dict[Hashable, int] = {}
    for row, keys in enumerate(links):
        for key in keys:
            if (other := first.setdefault(key, row)) != row:
                a, b = sorted((root(other), root(row)))
                parent[b] = a
    return np.unique([root(row) for row in range(len(links))], return_inverse=True)[1]


def rows_by_key(keys: Iterable[Hashable]) -> list[list[int]]:
    """List the rows that share each key, in order of first row."""
    members: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        members.setdefault(key, []).append(row)
    return list(members.values())
