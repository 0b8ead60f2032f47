"""Whether a photo is large, bright and sharp enough to score."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from PIL import Image

from cutis.errors import UnusableImage
from cutis.features.frames import frame_box
from cutis.stored import Stored

GRID = 128
LENIENCE = 0.7


@dataclass(frozen=True)
class Quality(Stored):
    """A photo's measures, or the least that a model accepts. The defaults are the usual limits."""

    side: float = 100
    light: float = 45
    """The grey level that a tenth of the picture exceeds."""
    detail: float = 0.014
    """The root-mean-square Laplacian at 128 px, as a share of `light`."""
    sharpness: float = 0.22
    """The same, as a share of the Laplacian at 32 px."""

    @classmethod
    def of(cls, photo: Image.Image) -> Self:
        grey = photo.convert("L").convert("F")
        grey = grey.resize((GRID, GRID), Image.Resampling.BOX, box=frame_box(photo))
        light = max(float(np.percentile(np.asarray(grey), 90)), 1)
        fine, coarse = _roughness(grey), _roughness(grey.reduce(4))
        return cls(min(photo.size), light, fine / light, fine / max(coarse, 1e-6))

    @classmethod
    def limits_for(cls, training: Sequence["Quality"]) -> Self:
        """The usual limits, eased where a model has learnt from photos that are near them."""
        poorest = np.percentile([astuple(photo) for photo in training], 2, axis=0)
        return cls(*np.minimum(astuple(cls()), LENIENCE * poorest).tolist())

    def check(self, photo: Image.Image) -> None:
        found = Quality.of(photo)
        if found.side < self.side:
            raise UnusableImage(f"too small: {photo.width} x {photo.height} pixels")
        if found.light < self.light:
            raise UnusableImage("too dark")
        if found.detail < self.detail or found.sharpness < self.sharpness:
            raise UnusableImage("too blurred, or blank")


def _roughness(grey: Image.Image) -> float:
    g = np.asarray(grey)
    laplacian = 4 * g[1:-1, 1:-1] - g[2:, 1:-1] - g[:-2, 1:-1] - g[1:-1, 2:] - g[1:-1, :-2]
    return float(np.sqrt(np.mean(np.square(laplacian))))
