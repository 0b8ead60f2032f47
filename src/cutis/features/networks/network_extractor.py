"""What the extractors that show a photo to a pretrained network share."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from PIL import Image

from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.features.networks.runtime import decoding_threads, settled_precision
from cutis.features.networks.skin import is_skin
from cutis.features.networks.weights import pin_weights

FRAME_ALLOWANCE = 1.25
"""Decode this much more than the encoder's side, as cropping the frame takes some away."""


@dataclass(frozen=True)
class SquareExtractor(Extractor):
    """The network sees the photo less its frame, squeezed to a square."""

    revision: ClassVar[int] = 2
    """Features and graphs of revision 1 came from weights that nothing had verified."""

    encoder: str = "dinov2-small"
    precision: str = "auto"
    side: int = 224

    def pinned(self) -> Extractor:
        precision = settled_precision(self.precision)
        if not 32 <= self.side <= 1024:
            raise CutisError(f"side={self.side} is outside 32 to 1024 pixels.")
        encoder = self.encoder if is_skin(self.encoder) else pin_weights(self.encoder)
        return replace(self, encoder=encoder, precision=precision)

    @property
    def threads(self) -> int | None:
        return decoding_threads(self.precision)

    @property
    def side_needed(self) -> int:
        return round(FRAME_ALLOWANCE * self.side)

    def square(self, picture: Image.Image) -> np.ndarray:
        size = (self.side, self.side)
        return np.asarray(picture.resize(size, Image.Resampling.BICUBIC, box=frame_box(picture)))
