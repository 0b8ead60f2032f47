"""Which rows belong to one patient, lesion or slide, and so may never straddle a split."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutis.data import layouts
from cutis.data.locating import number_id
from cutis.data.tables import Table, column_key, is_blank
from cutis.errors import CutisError

ID_LIKE = re.compile(
    r"mrn|accession|medicalrecord|^(pid|nhs|ssn|case|lesion|slide|specimen|participant)$"
    r"|^(nhs|hospital|record|chart|patient|patienten|pat|pt|subject|participant|person|case"
    r"|specimen|slide|biopsy|visit)(id|no|nr|num|number|code|name|key|ref|identifier)$"
)
PUBLIC_ID = re.compile(r"(isic|ip|il|ham|bcn|msk\d?)_\d+(_downsampled)?")
"""Ids of the public archives, which mean the same in every dataset."""


class Link(NamedTuple):
    """Rows that share a link are one group."""

    scope: str
    """The dataset that the id belongs to; empty for an id that is global."""
    kind: str
    id: str


@dataclass(frozen=True)
class GroupColumns:
    patient: str | None
    lesion: str | None
    others: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [name for name in (self.patient, self.lesion, *self.others) if name]


def group_columns(table: Table, named: str | None) -> GroupColumns:
    patient = table.find(layouts.PATIENT)
    others = [column for name in layouts.OTHER_GROUPS if (column := table.find([name]))]
    if named and named.lower() != "none":
        others += [patient] if patient else []
        patient = table.require(named)
    columns = GroupColumns(patient, table.find(layouts.LESION), tuple(others))
    if not named and not patient:
        _refuse_unrecognised_ids(table, columns.names)
    return columns


def _refuse_unrecognised_ids(table: Table, recognised: list[str]) -> None:
    for name, cells in table.cells.items():
        if name in recognised or not ID_LIKE.search(column_key(str(name))):
            continue
        if not recognised or cells.nunique() < table.cells[recognised[0]].nunique():
            raise CutisError(
                f'{table.name}: column "{name}" looks like a patient or case id. Give '
                f'--group-column "{name}" to keep its rows together, or --group-column none.'
            )


def read_links(table: Table, columns: GroupColumns, scope: str) -> list[dict[str, Link]]:
    """Each row's links, by kind."""

    def ids(column: str | None) -> list[str]:
        cells = table.cells[column] if column else [""] * len(table.cells)
        return ["" if is_blank(cell) else number_id(cell.casefold()) for cell in cells]

    patients = ids(columns.patient)
    kinds = {"patient": patients, "lesion": _own_lesions(ids(columns.lesion), patients)}
    kinds |= {column_key(column): ids(column) for column in columns.others}
    return [
        {kind: link(scope, kind, text) for kind, text in zip(kinds, row, strict=True) if text}
        for row in zip(*kinds.values(), strict=True)
    ]


def link(scope: str, kind: str, text: str) -> Link:
    return Link("" if PUBLIC_ID.fullmatch(text) else scope, kind, text)


def _own_lesions(lesions: list[str], patients: list[str]) -> list[str]:
    """Lesion 1 of one patient is not lesion 1 of another."""
    owners: dict[str, set[str]] = {}
    for lesion, patient in zip(lesions, patients, strict=True):
        owners.setdefault(lesion, set()).update([patient] if patient else [])

    def qualified(lesion: str, patient: str) -> str:
        if not patient and len(owners[lesion]) == 1:
            (patient,) = owners[lesion]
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
            a, b = sorted((root(first.setdefault(key, row)), root(row)))
            parent[b] = a
    return np.unique([root(row) for row in range(len(links))], return_inverse=True)[1]
