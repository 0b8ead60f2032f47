"""From a table or a dataset folder to one sheet with a row per image."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from cutis.data import layouts
from cutis.data.images import files_under, looks_like_image
from cutis.data.layouts import PLAIN, Layout, layout_of
from cutis.data.options import DataOptions
from cutis.data.tables import Table, column_key, is_table, read_table
from cutis.data.taxonomy import classify
from cutis.errors import CutisError

USUAL_NAMES = ("labels", "metadata", "meta")
CLASS_FOLDERS = Layout("one folder per class", ())


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    layout: Layout
    root: Path
    """The dataset's folder."""
    twins: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Shelf:
    """The tables that lie in a folder, or one level down."""

    folder: Path
    expected: tuple[str, ...]

    @cached_property
    def _read(self) -> list[Table | CutisError]:
        paths = sorted([*self.folder.glob("*"), *self.folder.glob("*/*")])
        hidden = (".", "~$", "__MACOSX")
        return [
            self._attempt(path)
            for path in paths
            if is_table(path)
            and not any(part.startswith(hidden) for part in path.relative_to(self.folder).parts)
        ]

    def _attempt(self, path: Path) -> Table | CutisError:
        try:
            return read_table(path, self.expected)
        except CutisError as error:
            return error

    @property
    def tables(self) -> list[Table]:
        """All but cutis's own results, which repeat their input's columns."""
        tables = [item for item in self._read if isinstance(item, Table)]
        return [t for t in tables if not any(name.startswith("p_") for name in t.cells.columns)]

    @property
    def errors(self) -> list[CutisError]:
        return [item for item in self._read if isinstance(item, CutisError)]


def open_sheet(path: Path, options: DataOptions) -> Sheet:
    expected = (*layouts.KNOWN_COLUMNS, *options.named_columns)
    shelf = Shelf(path if path.is_dir() else path.parent, expected)
    table = _truth_table(shelf, options) if path.is_dir() else read_table(path, expected)
    if table is None:
        return _class_folders(shelf, options)
    layout = layout_of(table)
    # derm7pt keeps its table in meta/, beside images/.
    root = shelf.folder.resolve().parent if layout.views and not path.is_dir() else shelf.folder
    if layout.join:
        table = _joined(table, layout.join, shelf)
    return Sheet(_one_row_per_view(table, layout), layout, root, _twins(layout, shelf))


def _truth_table(shelf: Shelf, options: DataOptions) -> Table | None:
    for layout in layouts.LAYOUTS:
        if found := [table for table in shelf.tables if layout_of(table) is layout]:
            return _only(found, shelf.folder)
    names = [*options.named_columns, *layouts.TERMS, *layouts.REPORT]
    names += [name for synonyms in PLAIN.truth for name in synonyms]
    with_images = [table for table in shelf.tables if table.find([*layouts.IMAGE, *names[:1]])]
    found = [table for table in with_images if table.find(names)] or with_images
    return _only(found, shelf.folder) if found else None


def _only(tables: list[Table], folder: Path) -> Table:
    usual = [t for t in tables if t.path.stem.lower() in USUAL_NAMES and t.path.parent == folder]
    if len(usual or tables) > 1:
        names = ", ".join(str(table.path.relative_to(folder)) for table in tables)
        raise CutisError(f"{folder} holds several tables of labels ({names}). Name the one to use.")
    return (usual or tables)[0]


def _joined(table: Table, key: str, shelf: Shelf) -> Table:
    cells, key = table.cells, table.require(key)
    for other in shelf.tables:
        theirs = other.find([key])
        if other.path == table.path or not theirs or layout_of(other) is not PLAIN:
            continue
        # Several rows to a key are right only where they supply the images.
        lacks_images = not Table(table.path, cells).find(layouts.IMAGE)
        fits = other.find(layouts.IMAGE) if lacks_images else other.cells[theirs].is_unique
        if fits and other.cells[theirs].isin(set(cells[key])).any():
            known = set(map(column_key, cells.columns))
            new = [name for name in other.cells.columns if column_key(name) not in known]
            cells = cells.join(other.cells.set_index(theirs)[new], on=key).fillna("")
    return Table(table.path, cells)


def _twins(layout: Layout, shelf: Shelf) -> tuple[tuple[str, str], ...]:
    for table in shelf.tables if layout.twins else ():
        if all(table.find([name]) for name in layout.twins):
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
    return Table(table.path, cells)


def _class_folders(shelf: Shelf, options: DataOptions) -> Sheet:
    folder = shelf.folder
    images = [file.relative_to(folder) for file in files_under(folder) if looks_like_image(file)]
    classes = [_class_of(image, options) for image in images]
    if len(set(classes) - {""}) < 2 or (shelf.errors and not any(map(classify, classes))):
        raise next(iter(shelf.errors), None) or CutisError(
            f"{folder} holds neither a table with an image column nor one folder per class. "
            "Name the table, and its column with --image-column."
        )
    cells = pd.DataFrame(
        {
            "image": [image.as_posix() for image in images],
            "diagnosis": classes,
            "folder": [image.parts[0] for image in images],
        }
    )
    # Folders below the class, as in melanoma/case 12/, hold one case's photos.
    cases = [
        "/".join(image.parts[image.parts.index(name) :][:2]) if name in image.parts[:-2] else ""
        for image, name in zip(images, classes, strict=True)
    ]
    if len(set(cases)) > 4 * len(set(classes)):
        cells["case_id"] = cases
    return Sheet(Table(folder, cells.set_axis(cells.index + 1)), CLASS_FOLDERS, folder)


def _class_of(image: Path, options: DataOptions) -> str:
    """The deepest folder that names a diagnosis, as in train/malignant/melanoma/; else the last."""
    folders = image.parts[-2::-1]
    named = (name for name in folders if classify(name) or name in options.mapping)
    return next(named, folders[0] if folders else "")
