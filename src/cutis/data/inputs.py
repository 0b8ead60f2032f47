"""What `screen` and `annotate` are given: images, folders and tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from io import BufferedIOBase
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.images.reading import Source, images_among
from cutis.data.layouts.image_paths import files_under
from cutis.data.layouts.known import IMAGE
from cutis.data.options import DataOptions
from cutis.data.tables.table import Table, is_table, read_table
from cutis.errors import CutisError, UnreadableImage
from cutis.progress import counted, log

One: TypeAlias = (
    str | PathLike[str] | bytes | BufferedIOBase | Image.Image | np.ndarray | pd.DataFrame
)
Inputs: TypeAlias = One | Iterable[One]
UNNAMED = "no image named"


@dataclass(frozen=True, eq=False)
class Input:
    """One image to score."""

    name: str
    """As the user wrote it."""
    source: Source | UnreadableImage
    columns: dict[str, str] = field(default_factory=dict)
    """The other cells of its row in a table."""
    origin: str = ""
    """That table, within which its ids are unique."""


def gather(inputs: Inputs, options: DataOptions) -> list[Input]:
    """List the images that files, folders, tables, pictures or arrays hold."""
    # An array is one picture unless it is a stack of them, or a list of paths.
    kinds = (str, PathLike, bytes, BufferedIOBase, Image.Image, np.ndarray, pd.DataFrame)
    single = isinstance(inputs, kinds) and not (
        isinstance(inputs, np.ndarray) and inputs.ndim in (1, 4)
    )
    items: list[One] = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    gathered = []
    for number, item in enumerate(items, start=1):
        if isinstance(item, bytes | Image.Image | np.ndarray):
            gathered.append(Input(f"image {number}", item))
        elif isinstance(item, BufferedIOBase):
            gathered.append(Input(f"image {number}", item.read()))
        elif isinstance(item, pd.DataFrame):
            gathered += _in_table(item, options)
        elif not item or item != item:  # A column's gap. As a path, "" is the working folder.
            gathered.append(Input("", UnreadableImage(UNNAMED)))
        elif Path(item).is_dir():
            gathered += _in_folder(Path(item))
        elif Path(item).suffix.lower() == ".arff":
            from cutis.data.tables.arff import read_arff

            ready = read_arff(Path(item))
            gathered += map(Input, ready.ids, ready.bags)
        elif _lists_images(Path(item), options):
            gathered += _in_table(Path(item), options)
        else:
            gathered.append(Input(str(item), Path(item)))
    if not gathered:
        raise CutisError("there is no image to score.")
    return gathered


def table_of(inputs: Sequence[Input]) -> Table:
    """Tabulate the inputs' other cells, blank where an input's table lacks the column."""
    files = dict.fromkeys(Path(item.origin).name for item in inputs if item.origin)
    name = ", ".join(files) or "the input"
    return Table(Path(name), pd.DataFrame([item.columns for item in inputs]).fillna(""))


def joined(rows: Sequence[Input]) -> Input:
    """Make one input of several rows of a table, listing their names and the cells that differ."""
    columns = {
        name: ";".join(dict.fromkeys(filter(None, (row.columns[name] for row in rows))))
        for name in rows[0].columns
    }
    return Input(";".join(row.name for row in rows if row.name), rows[0].source, columns)


def _in_folder(folder: Path) -> list[Input]:
    files = files_under(folder)
    images = images_among(files)
    if not images:
        raise CutisError(f"{folder} holds no images.")
    if others := sorted(set(files) - set(images)):
        passed = counted(len(others), "file that is no image", "files that are no images")
        log.info("Passed over %s: %s", passed, ", ".join(file.name for file in others[:5]))
    return [Input(str(file), file) for file in images]


def _lists_images(path: Path, options: DataOptions) -> bool:
    """Tell whether a file is a table of images. A .txt may be Excel's, or a stray note."""
    if path.suffix.lower() != ".txt":
        return is_table(path)
    names = [*options.named_columns, *IMAGE]
    try:
        return read_table(path, names, header_only=True).find(names) is not None
    except CutisError:
        return False


def _in_table(data: Path | pd.DataFrame, options: DataOptions) -> list[Input]:
    # Scoring one photo should not wait for these.
    from cutis.data.layouts.image_paths import ImageFinder, image_column
    from cutis.data.layouts.joining import open_sheet

    sheet = open_sheet(data, options)
    column = image_column(sheet.table, options.image_column)
    finder = ImageFinder.of(options.images, sheet.root, sheet.table, column)

    def locate(name: str) -> Path | UnreadableImage:
        try:
            return finder(name) if name else UnreadableImage(UNNAMED)
        except CutisError as error:
            return UnreadableImage(str(error))

    rows, origin = sheet.table.cells.to_dict("records"), str(sheet.table.path.resolve())
    return [Input(name := row.pop(column), locate(name), row, origin) for row in rows]
