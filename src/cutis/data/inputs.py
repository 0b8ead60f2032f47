"""What `screen` and `annotate` are given: images, folders and tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from cutis.data.images import Source, files_under, looks_like_image
from cutis.data.locating import ImageFinder, image_column
from cutis.data.options import DataOptions
from cutis.data.sheets import open_sheet
from cutis.data.tables import is_table
from cutis.errors import CutisError, UnreadableImage
from cutis.progress import counted, log

One = str | PathLike[str] | Image.Image | np.ndarray
Inputs = One | Iterable[One]


@dataclass(frozen=True, eq=False)
class Input:
    name: str
    """As the user wrote it."""
    source: Source | UnreadableImage
    columns: dict[str, str] = field(default_factory=dict)
    """The other cells of its row in a table."""


def gather(inputs: Inputs, options: DataOptions) -> list[Input]:
    single = isinstance(inputs, str | PathLike | Image.Image) or getattr(inputs, "ndim", 4) < 4
    items: list[One] = [inputs] if single else list(inputs)  # type: ignore[list-item, arg-type]
    gathered = []
    for number, item in enumerate(items, start=1):
        if isinstance(item, Image.Image | np.ndarray):
            gathered.append(Input(f"image {number}", item))
        elif Path(item).is_dir():
            gathered += _in_folder(Path(item))
        elif Path(item).suffix.lower() == ".arff":
            from cutis.data.arff import read_arff

            ready = read_arff(Path(item))
            gathered += map(Input, ready.ids, ready.bags)
        elif is_table(Path(item)) and Path(item).suffix.lower() != ".txt":
            gathered += _in_table(Path(item), options)
        else:
            gathered.append(Input(str(item), Path(item)))
    if not gathered:
        raise CutisError("there is no image to score.")
    return gathered


def _in_folder(folder: Path) -> list[Input]:
    files = files_under(folder)
    images = [file for file in files if looks_like_image(file)]
    if not images:
        raise CutisError(f"{folder} holds no images.")
    if others := sorted(set(files) - set(images)):
        passed = counted(len(others), "file that is no image", "files that are no images")
        log.info("Passed over %s: %s", passed, ", ".join(file.name for file in others[:5]))
    return [Input(str(file), file) for file in images]


def _in_table(path: Path, options: DataOptions) -> Iterator[Input]:
    sheet = open_sheet(path, options)
    column = image_column(sheet.table, options.image_column)
    finder = ImageFinder.of(options.images, sheet.root)
    for row in sheet.table.cells.to_dict("records"):
        name = row.pop(column)
        yield Input(name, _locate(finder, name), {str(key): cell for key, cell in row.items()})


def _locate(finder: ImageFinder, name: str) -> Path | UnreadableImage:
    try:
        return finder(name) if name else UnreadableImage("no image named")
    except CutisError as error:
        return UnreadableImage(str(error))
