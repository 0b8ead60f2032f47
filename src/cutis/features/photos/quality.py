"""Whether a photo is large, bright and sharp enough to score."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from PIL import Image

from cutis.errors import UnusableImage
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.storage.archive import Stored

GRID = 128
LENIENCE = 0.7


@dataclass(frozen=True)
class Quality(Stored, kind="Quality"):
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
        """Return the usual limits, eased where a model has learnt from photos near them."""
        poorest = np.percentile([astuple(photo) for photo in training], 2, axis=0)
        return cls(*np.minimum(astuple(cls()), LENIENCE * poorest).tolist())

    def fault(self, found: "Quality") -> str:
        """Say why a photo with these measures is under the limits, or "" if it is not."""
        if found.side < self.side:
            return f"too small: {found.side:g} pixels on its shorter side"
        if found.light < self.light:
            return "too dark"
        if found.detail < self.detail or found.sharpness < self.sharpness:
            return "too blurred, or blank"
        return ""


Measured = Quality | UnusableImage
"""A photo's quality, or why it has no measures or no features at all."""


def unusable_rows(qualities: Sequence[Measured]) -> set[int]:
    return {row for row, found in enumerate(qualities) if isinstance(found, UnusableImage)}


@dataclass(frozen=True)
class QualityMeter(Extractor, kind="QualityMeter"):
    """Gives the fields of a photo's `Quality` as its features, so that they are cached too."""

    side: int | None = None
    """The `side_needed` of the model's extractor: measures depend on the size of decoding."""

    @property
    def side_needed(self) -> int | None:
        return self.side

    def __call__(self, picture: Image.Image) -> np.ndarray:
        return np.array(astuple(Quality.of(picture)), dtype=float)


def _roughness(grey: Image.Image) -> float:
    g = np.asarray(grey)
    laplacian = 4 * g[1:-1, 1:-1] - g[2:, 1:-1] - g[:-2, 1:-1] - g[1:-1, 2:] - g[1:-1, :-2]
    return float(np.sqrt(np.mean(np.square(laplacian))))
