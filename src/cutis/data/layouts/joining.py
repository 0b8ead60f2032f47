"""From a table or a dataset folder to one sheet with a row per image."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd

from cutis.data.labels.taxonomy import classify
from cutis.data.layouts import known
from cutis.data.layouts.class_folders import read_class_folders
from cutis.data.layouts.known import PLAIN, Layout, layout_of
from cutis.data.layouts.official_split import with_official_split
from cutis.data.layouts.truth_table import FolderTables
from cutis.data.options import DataOptions
from cutis.data.tables.table import Table
from cutis.errors import CutisError

CLASS_FOLDERS = Layout("one folder per class", ())


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    layout: Layout
    root: Path
    """The dataset's folder."""
    twins: tuple[tuple[str, str], ...] = ()
    joined: tuple[Path, ...] = ()
    """The tables beside it that added columns."""


def open_sheet(data: Path | pd.DataFrame, options: DataOptions, labelled: bool = False) -> Sheet:
    """Open a data frame, a table or a dataset folder as one table.

    If `labelled`, a challenge's metadata table also gets the truth that lies beside it.
    """
    if isinstance(data, pd.DataFrame):
        root = Path(options.images or ".")
        table = Table.from_frame(data, root / "data frame")
        return Sheet(_one_row_per_view(table, layout_of(table)), layout_of(table), root)
    if data.is_dir():
        tables = FolderTables(data, options, depth=2)
        path = tables.truth_table()
        return _completed(tables.read(path), tables) if path else _class_folders(tables)
    tables = FolderTables(data.parent, options, depth=1)
    table = tables.read(data)
    if labelled and not tables.has_truth(table) and (truth := _truth_beside(table, tables)):
        return _completed(truth, tables, [table])
    return _completed(table, tables)


def _completed(table: Table, tables: FolderTables, given: Iterable[Table] = ()) -> Sheet:
    layout, root = layout_of(table), tables.folder
    # derm7pt keeps its table in meta/, beside images/.
    if layout.views and (folder := table.path.resolve().parent).name.lower() == "meta":
        root = folder.parent
    joined: tuple[Path, ...] = ()
    for other in chain(given, _metadata(table, layout, tables)) if layout.join else ():
        if wider := _joined(table, other, layout.join):
            table, joined = wider, (*joined, other.path)
    table = _one_row_per_view(with_official_split(table, layout), layout)
    return Sheet(table, layout, root, _twins(layout, tables), joined)


def _truth_beside(metadata: Table, tables: FolderTables) -> Table | None:
    for header in tables.headers:
        layout = layout_of(header)
        if layout.one_hot and (key := metadata.find([layout.join])):
            truth = tables.read(header.path)
            listed = truth.cells[truth.require(layout.join)].isin(set(metadata.cells[key]))
            if listed.any():
                return replace(truth, cells=truth.cells[listed])
    return None


def _metadata(table: Table, layout: Layout, tables: FolderTables) -> Iterable[Table]:
    # Going on without it would lose the lesion ids, and let lesions straddle folds.
    for path, error in tables.errors.items():
        if "metadata" in path.name.lower():
            raise error
    for header in tables.headers:
        if header.path != table.path and header.find([layout.join]) and layout_of(header) is PLAIN:
            yield tables.read(header.path)


def _joined(table: Table, other: Table, key: str) -> Table | None:
    """The table with the other's further columns, if the other describes the same rows."""
    ours, theirs = table.require(key), other.require(key)
    truth = {other.find([name]) for name in known.TRUTH}
    new = [name for name in other.cells.columns if not table.find([name]) and name not in truth]
    rows = other.cells[other.cells[theirs].isin(set(table.cells[ours]))]
    if not rows[theirs].is_unique:
        rows = rows.drop_duplicates()
    # Several rows to a key are right only where they supply the images.
    fits = rows[theirs].is_unique if table.find(known.IMAGE) else other.find(known.IMAGE)
    if not fits or not new or rows.empty:
        return None
    return replace(table, cells=table.cells.join(rows.set_index(theirs)[new], on=ours).fillna(""))


def _twins(layout: Layout, tables: FolderTables) -> tuple[tuple[str, str], ...]:
    for header in tables.headers if layout.twins else ():
        if all(header.find([name]) for name in layout.twins):
            table = tables.read(header.path)
            first, second = (table.cells[table.require(name)] for name in layout.twins)
            return tuple(zip(first, second, strict=True))
    return ()


def _one_row_per_view(table: Table, layout: Layout) -> Table:
    cells = table.cells
    for name, alias in layout.aliases.items():
        if (column := table.find([name])) and not table.find([alias]):
            cells = cells.assign(**{alias: cells[column]})
    if layout.views:
        views = [
            cells.assign(image=cells[table.require(column)], modality=modality)
            for column, modality in layout.views.items()
        ]
        cells = pd.concat(views).sort_index(kind="stable")
    return replace(table, cells=cells)


def _class_folders(tables: FolderTables) -> Sheet:
    table = read_class_folders(tables.folder, tables.options)
    classes = set(table.cells["diagnosis"]) - {""}
    if len(classes) < 2 or (tables.errors and not any(map(classify, classes))):
        raise next(iter(tables.errors.values()), None) or CutisError(
            f"{tables.folder} holds neither a table with an image column nor one folder per class. "
            "Name the table, and its column with --image-column."
        )
    return Sheet(table, CLASS_FOLDERS, tables.folder)
