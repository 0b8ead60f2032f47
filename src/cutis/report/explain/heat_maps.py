"""Heat maps on lesion photos."""

from collections.abc import Sequence

import contourpy
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from cutis.data.evidence_maps import Heat
from cutis.progress import decimal
from cutis.report.explain.folder import PageFolder
from cutis.report.pages import render
from cutis.report.pictures import picture_uri, shrunk

SHOWN_SIDE = 600
WARM, HOT, VIOLET = np.array([0, 190, 255]), np.array([255, 240, 0]), np.array([150, 70, 255])
"""Colours that skin does not have."""


def _palette(weak: np.ndarray, strong: np.ndarray) -> bytes:
    """Give a colour and an opacity for each level of heat."""
    shares = np.linspace(0, 1, 256)[:, None]
    colours, opacities = weak + shares * (strong - weak), 255 * 0.7 * np.sqrt(shares)
    return np.uint8(np.hstack([colours, opacities])).tobytes()


RAISING, LOWERING = _palette(WARM, HOT), _palette(VIOLET, VIOLET)


def draw_heat(photo: Image.Image, heat: Heat, label: int) -> Image.Image:
    """Draw a label's heat map on the photo."""
    drawn, box = photo.copy(), heat.box_in(photo.size)
    tint = heat_tint(heat, label, (box[2] - box[0], box[3] - box[1]))
    drawn.paste(tint, box, tint)
    return drawn


def heat_tint(heat: Heat, label: int, size: tuple[int, int]) -> Image.Image:
    """Tint the cells that raise the score more than the average cell, the strongest in yellow.

    Where the lesion lowers the score, those would be the skin around it. So the cells that lower
    the score are tinted instead, in violet.
    """
    effects = heat.cells[..., label] - heat.cells[..., label].mean()
    is_lowering = heat.outline is not None and _on_lesion(effects, heat.outline) < 0
    excess = np.maximum(-effects if is_lowering else effects, 0)
    levels = Image.fromarray(np.uint8(255 * excess / (excess.max() or 1)))
    tint = levels.resize(size, Image.Resampling.BICUBIC)
    tint.putpalette(LOWERING if is_lowering else RAISING, "RGBA")
    return tint.convert("RGBA")


def _on_lesion(effects: np.ndarray, outline: np.ndarray) -> float:
    """Sum the cells' effects, each by the share of it that is lesion."""
    finer = Image.fromarray(outline.astype(np.float32))
    shares = finer.resize((effects.shape[1], effects.shape[0]), Image.Resampling.BOX)
    return float((effects * np.asarray(shares)).sum())


def draw_outline(photo: Image.Image, heat: Heat) -> Image.Image:
    """Frame the close look, and trace the lesion within it."""
    drawn, box = photo.copy(), heat.box_in(photo.size)
    pen, width = ImageDraw.Draw(drawn), max(min(photo.size) // 250, 1)
    pen.rectangle(box, outline="white", width=width)
    for line in outline_lines(heat, photo.size):
        pen.line(line.ravel().tolist(), tuple(WARM), width, "curve")
    return drawn


def outline_lines(heat: Heat, size: tuple[int, int]) -> list[np.ndarray]:
    """The lesion's edge as (points, 2) lines on a photo of this size, if the model gives it."""
    if heat.outline is None:
        return []
    box, (rows, columns) = heat.box_in(size), heat.outline.shape
    across = box[0] + (np.arange(columns) + 0.5) * (box[2] - box[0]) / columns
    down = box[1] + (np.arange(rows) + 0.5) * (box[3] - box[1]) / rows
    lines = contourpy.contour_generator(across, down, heat.outline).lines(0.5)
    return [np.asarray(line) for line in lines]


class HeatFolder(PageFolder):
    def write_heat(
        self, row: int, photo: Image.Image, heat: Heat, labels: Sequence[str], result: pd.Series
    ) -> None:
        shown = shrunk(photo, SHOWN_SIDE)
        captioned = [(shown, "The photo")]
        if heat.outline is not None:
            captioned += [(draw_outline(shown, heat), "Where the model looked, and its outline")]
        captioned += [
            (draw_heat(shown, heat, k), f"{label}: p = {decimal(result[f'p_{label}'])}")
            for k, label in enumerate(labels)
        ]
        pictures = [{"uri": picture_uri(picture), "caption": text} for picture, text in captioned]
        self.add(row, render("heat.html", result=result, model=self.model, pictures=pictures))
