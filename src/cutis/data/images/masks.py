"""Label masks, against which evidence is scored. They are never trained on."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from cutis.data.tables.cells import is_blank
from cutis.data.tables.table import Table
from cutis.errors import CutisError

MASK_COLUMNS = ("mask", "mask_path", "mask_file")
MASK_SIDE = 1024


def mask_paths(table: Table, *roots: Path) -> list[Path | None]:
    """Find each row's mask, if it names one."""

    def locate(cell: str) -> Path:
        places = [root / cell.replace("\\", "/") for root in roots]
        return next(filter(os.path.isfile, places), places[0])

    column = table.find(MASK_COLUMNS)
    cells = table.cells[column] if column else [""] * len(table.cells)
    return [None if is_blank(cell) else locate(cell) for cell in cells]


def read_mask(path: Path) -> np.ndarray:
    """Read a mask as (height, width) integers, at most MASK_SIDE. A palette gives its indices."""
    advice = "Mend it, or empty its cell in the mask column."
    try:
        with Image.open(path, formats=("PNG", "TIFF", "BMP")) as picture:
            shrink = max(max(picture.size) / MASK_SIDE, 1)
            width, height = (max(round(side / shrink), 1) for side in picture.size)
            values = np.asarray(picture.resize((width, height), Image.Resampling.NEAREST))
    except FileNotFoundError as error:
        raise CutisError(f"mask {path}: no such file. {advice}") from error
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        raise CutisError(f"mask {path} is not a readable PNG, TIFF or BMP. {advice}") from error
    if values.ndim == 3 and np.ptp(values[..., :3], axis=2).any():
        raise CutisError(f"mask {path} is in colour, where a number per pixel is needed. {advice}")
    return np.atleast_3d(values)[..., 0].astype(np.int32)
