"""The masks that say where in an image each term is: label images, or drawings."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from cutis.data.dataset import Case
from cutis.data.images.drawings import DRAWING_SUFFIXES, Drawing
from cutis.data.images.reading import read_image
from cutis.data.slides.feature_files import FeatureFile, is_feature_file
from cutis.data.slides.slide import is_slide
from cutis.data.tables.cells import is_blank
from cutis.data.tables.table import Table
from cutis.errors import CutisError

MASK_COLUMNS = ("mask", "mask_path", "mask_file")
MASK_SIDE = 1024
MOST_STRETCH = 0.05
MEND = "Mend it, or empty its cell in the mask column."


@dataclass(frozen=True, eq=False)
class LabelImage:
    """A mask with a number per pixel."""

    values: np.ndarray

    def where(self, values: Iterable[int | str]) -> np.ndarray:
        """Mark the pixels that have any of these values."""
        return np.isin(self.values, [value for value in values if isinstance(value, int)])

    def areas(self) -> dict[int, float]:
        """Measure the share of the image that each value covers."""
        values, counts = np.unique(self.values, return_counts=True)
        return dict(zip(values.tolist(), counts / self.values.size, strict=True))


def mask_paths(table: Table, *roots: Path) -> list[Path | None]:
    """Find each row's mask, if it names one."""

    def locate(cell: str) -> Path:
        places = [root / cell.replace("\\", "/") for root in roots]
        return next(filter(os.path.isfile, places), places[0])

    column = table.find(MASK_COLUMNS)
    cells = table.cells[column] if column else [""] * len(table.cells)
    return [None if is_blank(cell) else locate(cell) for cell in cells]


def read_mask(case: Case) -> LabelImage | Drawing:
    """Read a checked image's mask, at most MASK_SIDE, and refuse one that cannot be its own."""
    if not (case.mask and case.mask.is_file()):
        raise CutisError(f"mask {case.mask}: no such file. {MEND}")
    # Features may not say how far their slide reaches beyond the last patch.
    is_bounded = not is_feature_file(case.content) or FeatureFile.open(case.content).stated_size
    named = f"{case.place}: the mask {case.mask.name}"
    if case.mask.suffix.lower() in DRAWING_SUFFIXES:
        width, height = size = _upright_size(case)
        drawing = Drawing.read(case.mask, size, _reduced(size)[::-1])
        if is_bounded and not drawing.fits:
            raise CutisError(
                f"{named} has shapes far outside its image of {width} x {height} pixels. "
                f"Was it drawn on another image, or at another resolution? {MEND}"
            )
        return drawing
    values, size = _read_labels(case.mask)
    if not is_bounded and size != tuple(case.size):
        raise CutisError(
            f"{named} cannot be laid over features that do not record their slide's size. "
            "Give it as GeoJSON."
        )
    width, height = _upright_size(case)
    if abs(np.log(size[0] / size[1] * height / width)) > MOST_STRETCH:
        raise CutisError(
            f"{named} has another shape than its image: {size[0]} x {size[1]} pixels, against "
            f"{width} x {height} as the image is shown. {MEND}"
        )
    return LabelImage(values)


def _read_labels(path: Path) -> tuple[np.ndarray, tuple[int, int]]:
    """Read (height, width) integers, and the file's own size. A palette gives its indices."""
    try:
        with Image.open(path, formats=("PNG", "TIFF", "BMP")) as picture:
            values = np.asarray(picture.resize(_reduced(picture.size), Image.Resampling.NEAREST))
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        raise CutisError(
            f"mask {path} is not a readable PNG, TIFF or BMP, or a .geojson file. {MEND}"
        ) from error
    if values.ndim == 3 and np.ptp(values[..., :3], axis=2).any():
        raise CutisError(f"mask {path} is in colour, where a number per pixel is needed. {MEND}")
    return np.atleast_3d(values)[..., 0].astype(np.int32), picture.size


def _reduced(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(round(side / max(max(size) / MASK_SIDE, 1)), 1) for side in size)
    return width, height


def _upright_size(case: Case) -> tuple[int, int]:
    """Give the image's width and height after any EXIF turn, which `case.size` is before."""
    width, height = map(int, case.size)
    if width == height or is_feature_file(case.content) or is_slide(case.content):
        return width, height
    seen = read_image(case.content, 64)
    return (height, width) if (seen.width - seen.height) * (width - height) < 0 else (width, height)
