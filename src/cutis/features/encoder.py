"""A frozen pretrained encoder as an extractor."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from cutis.data.seen import Seen
from cutis.errors import CutisError
from cutis.features.adaptation import open_tail
from cutis.features.networks import Network, blank_square, open_network
from cutis.features.skin import SKIN, current_edition, is_skin, skin_features, skin_weights
from cutis.features.squares import SquareExtractor
from cutis.features.trunk import Trunk

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Encoder(SquareExtractor):
    """The photo as one vector."""

    blocks: tuple[int, ...] = ()
    """The transformer blocks that are read, counted from 1; empty for the encoder's usual ones."""

    def pinned(self) -> Self:
        if self.encoder != SKIN:
            return super().pinned()
        if self.blocks or self.side != Encoder.side:
            raise CutisError("the skin encoder has its own side and blocks. Drop those settings.")
        return replace(self, encoder=current_edition()).pinned()

    def seen(self) -> Seen | None:
        return skin_weights(self.encoder).seen if is_skin(self.encoder) else None

    def notes(self) -> list[str]:
        notes = [f"Encoder: {self.encoder}, frozen, at {self.side} px and {self.precision}."]
        if is_skin(self.encoder):
            notes.append("It was adapted on CC BY-NC images, and is not for commercial use.")
        return notes

    def prepare(self) -> None:
        _ = self._tail if is_skin(self.encoder) else self._network

    def __call__(self, picture: Image.Image) -> np.ndarray:
        if not is_skin(self.encoder):
            return self._network(self.square(picture))
        plain = self._trunk(picture)
        return skin_features(plain.readings[0], plain.tokens[0], self._tail)

    def cells(self, picture: Image.Image) -> np.ndarray:
        """(cells, features) on a square grid, row by row, whose mean is the photo's vector."""
        cells = self._cell_network(self.square(picture))
        if not is_skin(self.encoder):
            return cells
        tokens = self._tail(self._trunk(picture).tokens[0])
        grid = tokens[1:].reshape(math.isqrt(len(tokens)), -1, tokens.shape[1])
        unpooled = grid.repeat(2, axis=0).repeat(2, axis=1).reshape(len(cells), -1)
        return np.hstack([cells, np.broadcast_to(tokens[0], unpooled.shape), unpooled])

    @property
    def _public_name(self) -> str:
        return skin_weights(self.encoder).encoder if is_skin(self.encoder) else self.encoder

    @cached_property
    def _trunk(self) -> Trunk:
        return Trunk(self._public_name, self.precision, self.side, views=1)

    @cached_property
    def _tail(self) -> Network:
        self._trunk.prepare()
        weights = skin_weights(self.encoder)
        return open_tail(weights.encoder, self.side, weights.adaptation, self.precision)

    @cached_property
    def _network(self) -> Network:
        return self._open("encoder")

    @cached_property
    def _cell_network(self) -> Network:
        return self._open("cells")

    def _open(self, kind: str) -> Network:
        identity = (kind, self.revision, self._public_name, self.side, self.blocks)
        return open_network(
            identity, self.precision, partial(self._build, kind), blank_square(self.side)
        )

    def _build(self, kind: str) -> "torch.nn.Module":
        from cutis.features.backbones import CellEmbedding, Embedding, load_backbone

        reading = CellEmbedding if kind == "cells" else Embedding
        return reading(load_backbone(self._public_name, self.side), self.blocks)
