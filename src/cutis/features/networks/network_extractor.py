"""What the extractors that show a photo to a pretrained network share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.features.networks import runtime
from cutis.features.networks.dinov2 import shipped_reading
from cutis.features.networks.weights import pin_weights

FRAME_ALLOWANCE = 1.25
"""Decode this much more than the encoder's side, as cropping the frame takes some away."""


@dataclass(frozen=True)
class SquareExtractor(Extractor):
    """Shows a pretrained network the photo less its frame, squeezed to a square."""

    revision: ClassVar[int] = 2
    """Features and graphs of revision 1 came from weights that nothing had verified."""

    encoder: str = "dinov2-small"
    precision: str = "auto"
    side: int = 224

    def pinned(self) -> Extractor:
        precision = runtime.settled_precision(self.precision)
        if not 32 <= self.side <= 1024:
            raise CutisError(f"side={self.side} is outside 32 to 1024 pixels.")
        return replace(self, encoder=pin_weights(self.encoder), precision=precision)

    @property
    def threads(self) -> int | None:
        return runtime.decoding_threads(self.precision)

    @property
    def side_needed(self) -> int:
        return round(FRAME_ALLOWANCE * self.side)

    def notes(self) -> list[str]:
        return [f"Encoder: {self.encoder}, frozen, at {self.side} px and {self.precision}."]

    def prepare(self) -> None:
        _ = self._network

    def open(self, reader: str, *blocks: tuple[int, ...]) -> runtime.Network:
        """Open the encoder behind one of `backbones.READERS`, on these blocks if it takes any."""

        def build() -> Any:
            from cutis.features.networks.backbones import READERS, load_backbone

            return READERS[reader](load_backbone(self.encoder, self.side), *filter(None, blocks))

        identity = (reader, self.revision, self.encoder, self.side, *blocks)
        shipped = None if any(blocks) else shipped_reading(reader, self.encoder, self.side)
        example = runtime.blank_square(self.side)
        return runtime.open_network(identity, self.precision, build, example, shipped)

    @cached_property
    def _network(self) -> runtime.Network:
        raise NotImplementedError

    def square(self, picture: Image.Image) -> np.ndarray:
        size = (self.side, self.side)
        return np.asarray(picture.resize(size, Image.Resampling.BICUBIC, box=frame_box(picture)))
