"""A frozen pretrained encoder as an extractor."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cutis.data.bags import READINGS
from cutis.data.duplicates.training_images import Seen
from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.networks.adaptation import open_tail
from cutis.features.networks.network_extractor import SquareExtractor
from cutis.features.networks.runtime import Network, blank_square, open_network, settled_precision
from cutis.features.networks.skin import (
    SKIN,
    bundled_weights,
    first_edition,
    is_bundled,
    is_skin,
    skin_features,
    skin_weights,
)
from cutis.features.photos.frozen_blocks import Trunk

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Encoder(SquareExtractor, kind="Encoder"):
    """The photo as one vector."""

    blocks: tuple[int, ...] = ()
    """The transformer blocks that are read, counted from 1; empty for the encoder's usual ones."""

    def pinned(self) -> Extractor:
        if self.encoder != SKIN and not is_bundled(self.encoder):
            return super().pinned()
        if self.blocks or self.side != Encoder.side:
            raise CutisError("the skin encoder has its own side and blocks. Drop those settings.")
        if first_edition():
            return replace(self, encoder=first_edition()).pinned()
        return LesionLooks.of(bundled_weights(), settled_precision(self.precision))

    def seen(self) -> Seen | None:
        return skin_weights(self.encoder).seen if is_skin(self.encoder) else None

    def notes(self) -> list[str]:
        notes = [f"Encoder: {self.encoder}, frozen, at {self.side} px and {self.precision}."]
        if is_skin(self.encoder):
            notes.append("It was adapted on CC BY-NC images, and is not for commercial use.")
        return notes

    def prepare(self) -> None:
        if is_skin(self.encoder):
            self._trunk.prepare()
            _ = self._tail
        else:
            _ = self._network

    def __call__(self, picture: Image.Image) -> np.ndarray:
        if not is_skin(self.encoder):
            return self._network(self.square(picture))
        plain = self._trunk(picture)
        return skin_features(plain.readings[0], self._tail(plain.tokens[0]))

    def with_cells(self, picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """The photo's vector, and the (cells, features) on a square grid whose mean it is."""
        rows = self._cell_network(self.square(picture))
        if not is_skin(self.encoder):
            return rows[0], rows[1:]
        readings, tokens = np.split(rows, [READINGS * rows.shape[1] // (READINGS + 1)], axis=1)
        side = math.isqrt(len(rows))
        pooled = tokens[1:].reshape(side, side, -1)[::2, ::2]
        # Half precision, as the trunk gives them.
        adapted = self._tail(np.vstack([tokens[0], *pooled], dtype=np.float16))
        unpooled = adapted[1:].reshape(pooled.shape).repeat(2, axis=0).repeat(2, axis=1)
        parts = [readings[1:], np.tile(adapted[0], (side**2, 1)), unpooled.reshape(side**2, -1)]
        return skin_features(readings[0].astype(np.float16), adapted), np.hstack(parts)

    @property
    def _public_name(self) -> str:
        return skin_weights(self.encoder).encoder if is_skin(self.encoder) else self.encoder

    @cached_property
    def _trunk(self) -> Trunk:
        return Trunk(self._public_name, self.precision, self.side, views=1)

    @cached_property
    def _tail(self) -> Network:
        weights = skin_weights(self.encoder)
        return open_tail(weights.encoder, self.side, weights.adaptation, self.precision)

    @cached_property
    def _network(self) -> Network:
        return self._open("encoder")

    @cached_property
    def _cell_network(self) -> Network:
        return self._open("trunk with cells" if is_skin(self.encoder) else "encoder with cells")

    def _open(self, kind: str) -> Network:
        identity = (kind, self.revision, self._public_name, self.side, self.blocks)
        return open_network(
            identity, self.precision, partial(self._build, kind), blank_square(self.side)
        )

    def _build(self, kind: str) -> "torch.nn.Module":
        from cutis.features.networks.backbones import (
            CellEmbedding,
            Embedding,
            TrunkCells,
            load_backbone,
        )

        backbone = load_backbone(self._public_name, self.side)
        if is_skin(self.encoder):
            return TrunkCells(backbone)
        return (Embedding if kind == "encoder" else CellEmbedding)(backbone, self.blocks)
