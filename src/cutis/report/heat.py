"""Heat maps on lesion photos."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from PIL import Image

from cutis.report.figures import picture_uri
from cutis.report.folders import PageFolder
from cutis.report.pages import render

Box = tuple[int, int, int, int]
WARM, HOT = np.array([0, 190, 255]), np.array([255, 240, 0])
"""Colours that skin does not have."""


def draw_heat(photo: Image.Image, box: Box, heat: np.ndarray) -> Image.Image:
    """Cells that raise the score more than the average cell are tinted, the strongest yellow."""
    excess = np.maximum(heat - heat.mean(), 0).astype(np.float32)
    size = (box[2] - box[0], box[3] - box[1])
    level = Image.fromarray(excess / (excess.max() or 1)).resize(size, Image.Resampling.BICUBIC)
    share = np.clip(np.asarray(level), 0, 1)[..., None]
    colour, opacity = WARM + share * (HOT - WARM), 0.7 * np.sqrt(share)
    tinted = np.asarray(photo.crop(box)) * (1 - opacity) + colour * opacity
    drawn = photo.copy()
    drawn.paste(Image.fromarray(tinted.astype(np.uint8)), box)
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
                "caption": f"{label}: p = {result[f'p_{label}']:.3f}",
            }
            for label, heat in maps.items()
        ]
        self.add(row, render("heat.html", result=result, model=self.model, pictures=pictures))
