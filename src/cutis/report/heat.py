"""Heat maps on lesion photos."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from PIL import Image

from cutis.progress import decimal
from cutis.report.figures import picture_uri
from cutis.report.folders import PageFolder
from cutis.report.pages import render

Box = tuple[int, int, int, int]
WARM, HOT = np.array([0, 190, 255]), np.array([255, 240, 0])
"""Colours that skin does not have."""
_SHARES = np.linspace(0, 1, 256)[:, None]
TINTS = np.uint8(np.hstack([WARM + _SHARES * (HOT - WARM), 255 * 0.7 * np.sqrt(_SHARES)])).tobytes()
"""A colour and an opacity for each level of heat."""


def draw_heat(photo: Image.Image, box: Box, heat: np.ndarray) -> Image.Image:
    """Cells that raise the score more than the average cell are tinted, the strongest yellow."""
    excess = np.maximum(heat - heat.mean(), 0)
    size = (box[2] - box[0], box[3] - box[1])
    levels = Image.fromarray(np.uint8(255 * excess / (excess.max() or 1)))
    tint = levels.resize(size, Image.Resampling.BICUBIC)
    tint.putpalette(TINTS, "RGBA")
    drawn, tint = photo.copy(), tint.convert("RGBA")
    drawn.paste(tint, box, tint)
    return drawn


class HeatFolder(PageFolder):
    def write_heat(
        self,
        row: int,
        photo: Image.Image,
        box: Box,
        maps: Mapping[str, np.ndarray],
        result: pd.Series,
    ) -> None:
        pictures = [{"uri": picture_uri(photo), "caption": "The photo"}] + [
            {
                "uri": picture_uri(draw_heat(photo, box, heat)),
                "caption": f"{label}: p = {decimal(result[f'p_{label}'])}",
            }
            for label, heat in maps.items()
        ]
        self.add(row, render("heat.html", result=result, model=self.model, pictures=pictures))
