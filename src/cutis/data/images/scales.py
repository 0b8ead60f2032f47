"""How many microns of tissue a pixel spans, from a table, a file or the user."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cutis.data.images.channels import ome_pixels
from cutis.data.images.decoding import decoding
from cutis.data.slides.reader import MPP_AT_1X
from cutis.data.slides.slide import as_tiff, is_slide, open_slide
from cutis.data.tables.cells import column_key, is_blank
from cutis.errors import CutisError, UnreadableImage

if TYPE_CHECKING:
    import tifffile

    from cutis.data.dataset import Dataset

MPP_COLUMNS = ("mpp", "micronsperpixel", "umperpixel", "umperpx")
MAGNIFICATION_COLUMNS = ("magnification", "objectivepower")
FINEST, COARSEST = 0.05, 20.0
"""No light microscope lies outside. Print resolutions, such as 72 or 600 dpi, do."""
MICRONS_PER_UNIT = {2: 25_400.0, 3: 10_000.0}
"""By TIFF ResolutionUnit: inch and centimetre."""
MICRONS_PER_NAMED_UNIT = {
    "nm": 1e-3,
    "µm": 1.0,
    "μm": 1.0,
    "um": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
ASK = "Give its microns per pixel with --mpp, or in an mpp or magnification column."


def scale_of(source: object, cells: Mapping[str, str], otherwise: float | None) -> float | None:
    """Find an image's microns per pixel.

    It is the first of: its row's `mpp`, its file's own, its row's `magnification`, `otherwise`.
    """
    said = {column_key(name): cell for name, cell in cells.items() if not is_blank(cell)}
    for name in MPP_COLUMNS:
        if name in said:
            return _checked(_number(said[name]), f'mpp "{said[name]}"')
    if recorded := recorded_scale(source):
        return recorded
    for name in MAGNIFICATION_COLUMNS:
        if name in said:
            return _checked(_at_magnification(said[name]), f'magnification "{said[name]}"')
    return otherwise


def scales_of(dataset: "Dataset") -> list[float | None]:
    """Find each case's microns per pixel, as `scale_of` does."""
    cases, scales = dataset.cases, []
    for case, cells in zip(cases.itertuples(), dataset.table.to_dict("records"), strict=True):
        try:
            scales.append(scale_of(case.content, cells, case.mpp or None))
        except UnreadableImage as error:
            raise CutisError(f"{case.place}: {error}") from error
    return scales


def check_mpp(mpp: float | None, name: str = "--mpp") -> None:
    if mpp is not None and not _is_a_microscopes(mpp):
        raise CutisError(f"{name} {mpp:g} is not from {FINEST} to {COARSEST:g} microns per pixel.")


def recorded_scale(source: object) -> float | None:
    """The microns per pixel that a slide or TIFF records. A slide that does not open is refused."""
    if isinstance(source, Path) and is_slide(source):
        with open_slide(source) as slide:
            if _is_a_microscopes(slide.mpp):
                return slide.mpp
    if not (tiff := as_tiff(source)):
        return None
    from cutis.data.images.tiff_pages import main_series, open_tiff

    with suppress(UnreadableImage), open_tiff(tiff) as file:  # It is reported when it is read.
        mpp = _tiff_scale(main_series(file))
        return mpp if _is_a_microscopes(mpp) else None
    return None


def _tiff_scale(series: "tifffile.TiffPageSeries") -> float | None:
    """A TIFF's microns per pixel: from Aperio's or OME's description, or else its resolution."""
    page = series.keyframe
    if page.parent.is_ome and (size := (pixels := ome_pixels(series)).get("PhysicalSizeX")):
        with decoding():
            length = float(size)
        return length * MICRONS_PER_NAMED_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"), 0)
    if found := re.search(r"\|MPP = ([\d.,]+)", page.description):
        return _number(found[1])
    if found := re.search(r"\|AppMag = ([\d.]+)", page.description):
        return _at_magnification(found[1])
    in_microns = re.search(r"^unit=(micron|um|\\u00B5m)", page.description, re.MULTILINE)
    with decoding():
        microns = 1.0 if in_microns else MICRONS_PER_UNIT.get(page.resolutionunit)
        return microns and microns / page.resolution[0]


def _is_a_microscopes(mpp: float | None) -> bool:
    return mpp is not None and FINEST <= mpp <= COARSEST


def _at_magnification(text: str) -> float:
    """Give the microns per pixel that are usual for an objective such as `20x`."""
    return MPP_AT_1X / (_number(text) or 1e-9)


def _number(text: str) -> float:
    """The number in `0.5`, `0,5`, `0.5 µm`, `20x` or `x20`; NaN for anything else."""
    found = re.fullmatch(
        r"[x×]?\s*(\d*[.,]?\d+)\s*([x×]|[µμu]m.*|microns?.*)?", text.strip().lower()
    )
    return float(found[1].replace(",", ".")) if found else float("nan")


def _checked(mpp: float, said: str) -> float:
    if not _is_a_microscopes(mpp):
        raise UnreadableImage(
            f"{said} is not a microscope's scale. Give mpp from {FINEST} to {COARSEST:g}, or the "
            "objective's magnification, such as 20."
        )
    return mpp
