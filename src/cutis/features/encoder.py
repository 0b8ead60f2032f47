"""A frozen pretrained encoder as an extractor."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from cutis.errors import CutisError, check_choice
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.features.networks import (
    PRECISIONS,
    Network,
    blank_square,
    default_precision,
    open_network,
)
from cutis.features.weights import pin_weights

if TYPE_CHECKING:
    import torch

SHORT_NAMES = {
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "vit_base_patch14_dinov2.lvd142m",
    "dinov2-large": "vit_large_patch14_dinov2.lvd142m",
}
FRAME_ALLOWANCE = 1.25
"""Decode this much more than the encoder's side, as cropping the frame takes some away."""


@dataclass(frozen=True)
class Encoder(Extractor):
    """The photo, less its frame and squeezed to a square, as one vector."""

    encoder: str = "dinov2-small"
    precision: str = "auto"
    side: int = 224
    blocks: tuple[int, ...] = ()
    """The transformer blocks that are read, counted from 1; empty for the encoder's usual ones."""

    def pinned(self) -> Self:
        precision = default_precision() if self.precision == "auto" else self.precision
        check_choice("precision", precision, PRECISIONS)
        if not 32 <= self.side <= 1024:
            raise CutisError(f"side={self.side} is outside 32 to 1024 pixels.")
        encoder = SHORT_NAMES.get(self.encoder) or pin_weights(self.encoder)
        return replace(self, encoder=encoder, precision=precision)

    @property
    def side_needed(self) -> int:
        return round(FRAME_ALLOWANCE * self.side)

    def notes(self) -> list[str]:
        return [f"Encoder: {self.encoder}, frozen, at {self.side} px and {self.precision}."]

    def prepare(self) -> None:
        _ = self._network

    def __call__(self, picture: Image.Image) -> np.ndarray:
        size = (self.side, self.side)
        square = picture.resize(size, Image.Resampling.BICUBIC, box=frame_box(picture))
        return self._network(np.asarray(square))

    @cached_property
    def _network(self) -> Network:
        identity = ("encoder", self.revision, self.encoder, self.side, self.blocks)
        return open_network(identity, self.precision, self._build, blank_square(self.side))

    def _build(self) -> "torch.nn.Module":
        from cutis.features.backbones import Embedding, load_backbone

        return Embedding(load_backbone(self.encoder, self.side), self.blocks)
