"""The first edition of the `skin` encoder: DINOv2-S with its last blocks adapted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from cutis.data.bags import READINGS
from cutis.data.duplicates.training_images import Seen
from cutis.features.networks.network_extractor import SquareExtractor
from cutis.features.networks.runtime import Network
from cutis.features.networks.skin import skin_features, skin_weights
from cutis.features.photos.frozen_blocks import Trunk, open_tail


@dataclass(frozen=True)
class FirstSkin(SquareExtractor):
    """Gives one vector: the frozen trunk's readings, then the adapted tail's."""

    _kind = "Encoder"
    """Files and cache keys know it as an `Encoder` with a skin's name. `migrate` restores it."""

    blocks: tuple[int, ...] = ()
    """Always empty."""

    def seen(self) -> Seen:
        return skin_weights(self.encoder).seen

    def notes(self) -> list[str]:
        terms = "It was adapted on CC BY-NC images, and is not for commercial use."
        return [*super().notes(), terms]

    def prepare(self) -> None:
        self._trunk.prepare()
        super().prepare()

    def __call__(self, picture: Image.Image) -> np.ndarray:
        plain = self._trunk(picture)
        return skin_features(plain.readings[0], self._network(plain.tokens[0]))

    def with_cells(self, picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        rows = self._cell_network(self.square(picture))
        readings, tokens = np.split(rows, [READINGS * rows.shape[1] // (READINGS + 1)], axis=1)
        side = math.isqrt(len(rows))
        pooled = tokens[1:].reshape(side, side, -1)[::2, ::2]
        # Half precision, as the trunk gives them.
        adapted = self._network(np.vstack([tokens[0], *pooled], dtype=np.float16))
        unpooled = adapted[1:].reshape(pooled.shape).repeat(2, axis=0).repeat(2, axis=1)
        parts = [readings[1:], np.tile(adapted[0], (side**2, 1)), unpooled.reshape(side**2, -1)]
        return skin_features(readings[0].astype(np.float16), adapted), np.hstack(parts)

    @cached_property
    def _trunk(self) -> Trunk:
        return Trunk(skin_weights(self.encoder).encoder, self.precision, self.side, views=1)

    @cached_property
    def _network(self) -> Network:
        """The adapted tail."""
        weights = skin_weights(self.encoder)
        return open_tail(weights.encoder, self.side, weights.adaptation, self.precision)

    @cached_property
    def _cell_network(self) -> Network:
        return self._trunk.open("trunk with cells", self.blocks)
