"""Which rows belong to one patient, lesion or slide, and so may never straddle a split."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutis.data import layouts
from cutis.data.cells import column_key, is_blank, value_key
from cutis.data.tables import Table
from cutis.errors import CutisError

ID_LIKE = re.compile(
    r"mrn|accession|medicalrecord|^(pid|nhs|ssn|case|lesion|slide|specimen|participant|pt)$"
    r"|^(surname|lastname|fullname|paciente|paziente)$"
    r"|^(nhs|hospital|record|chart|patient|patienten|pat|pt|subject|participant|person|case|study"
    r"|specimen|slide|biopsy|visit|encounter)(u?id|no|nr|num|nummer|number|code|key|ref|identifier)$"
    r"|^(patient|pat|pt|subject|participant)(name|initials|hash)$"
    r"|^(id|anon|anonymi[sz]ed|pseudo)(patient|paciente)(id)?$"
)
NO_ID = ("-1", "anon", "anonymous", "anonymized", "anonymised", "redacted", "x", "xx", "xxx")
"""Placeholders that only a column of ids has."""
PUBLIC_ID = re.compile(r"(isic|ip|il|ham|bcn|msk\d?)_\d+(_downsampled)?")
"""Ids of the public archives, which mean the same in every dataset."""
ROUNDED_ID = re.compile(r"\d([.,]\d{1,5})?E\+[1-9]\d")
"""What Excel saves of a number with twelve digits or more."""

SPECIMEN = "bag column"
"""The kind of link between the images of one specimen."""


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
    specimen: str | None = None

    @property
    def names(self) -> list[str]:
        named = (self.patient, self.lesion, *self.others, self.specimen)
        return [name for name in dict.fromkeys(named) if name]


def group_columns(
    table: Table, named: str | None, image: str = "", specimen: str | None = None
) -> GroupColumns:
    """The recognised columns that hold any id, and the `named` one."""

    def find(names: Iterable[str]) -> list[str]:
        found = (table.find([name]) for name in names)
        return [column for column in found if column and _holds_ids(table, column)]

    patients, lesions = find(layouts.PATIENT), find(layouts.LESION)
    others = find(layouts.OTHER_GROUPS)
    if named and named.lower() != "none" and table.require(named) not in patients + lesions:
        (others if patients else patients).append(table.require(named))
    columns = GroupColumns(
        next(iter(patients), None),
        next(iter(lesions), None),
        tuple(others),
        specimen and table.require(specimen),
    )
    for column in columns.names:
        _refuse_rounded_ids(table, column)
    if not named and not patients:
        _refuse_unrecognised_ids(table, columns.names, image)
    return columns


def _holds_ids(table: Table, column: str) -> bool:
    return any(map(_id, table.cells[column]))


def _id(cell: str) -> str:
    return "" if is_blank(cell) or cell.casefold() in NO_ID else value_key(cell)


def _refuse_rounded_ids(table: Table, column: str) -> None:
    if rounded := next(filter(ROUNDED_ID.fullmatch, table.cells[column].unique()), None):
        raise CutisError(
            f'{table.name}: a spreadsheet has rounded the id "{rounded}" in column "{column}", so '
            "different ids look alike. Export the table again with that column formatted as text."
        )


def _refuse_unrecognised_ids(table: Table, recognised: list[str], image: str) -> None:
    """Beside recognised ids, a column matters only if it would join rows that they keep apart."""
    for name in table.cells.columns:
        if name in (*recognised, image) or not ID_LIKE.search(column_key(name)):
            continue
        if _holds_ids(table, name) and (not recognised or _joins_more(table, name, recognised)):
            raise CutisError(
                f'{table.name}: column "{name}" looks like a patient or case id. Give '
                f'--group-column "{name}" to keep its rows together, or --group-column none.'
            )


def _joins_more(table: Table, name: str, recognised: list[str]) -> bool:
    def count(columns: list[str]) -> int:
        rows = zip(*(_ids(table, column) for column in columns), strict=True)
        return connect([[pair for pair in enumerate(row) if pair[1]] for row in rows]).max()

    return count([*recognised, name]) < count(recognised)


def _ids(table: Table, column: str | None) -> list[str]:
    cells = table.cells[column].tolist() if column else [""] * len(table.cells)
    ids = {cell: _id(cell) for cell in set(cells)}
    return [ids[cell] for cell in cells]


def read_links(table: Table, columns: GroupColumns, scope: str) -> list[dict[str, Link]]:
    """Each row's links, by kind."""
    lesions = _ids(table, columns.lesion)
    patients = _owners(lesions, _ids(table, columns.patient))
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


def _owners(lesions: list[str], patients: list[str]) -> list[str]:
    """A blank patient is the lesion's only one, and stays so if the row that says it is dropped."""
    owners: dict[str, set[str]] = {}
    for lesion, patient in zip(lesions, patients, strict=True):
        if lesion and patient:
            owners.setdefault(lesion, set()).add(patient)
    only = {lesion: min(named) for lesion, named in owners.items() if len(named) == 1}
    return [p or only.get(lesion, "") for lesion, p in zip(lesions, patients, strict=True)]


def _own_lesions(lesions: list[str], patients: list[str]) -> list[str]:
    """Lesion 1 of one patient is not lesion 1 of another."""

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
