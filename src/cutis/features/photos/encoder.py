"""A frozen pretrained encoder as an extractor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.networks.network_extractor import SquareExtractor
from cutis.features.networks.runtime import Network, settled_precision
from cutis.features.networks.skin import SKIN, bundled_weights, is_bundled, is_skin
from cutis.features.photos.first_skin import FirstSkin


@dataclass(frozen=True)
class Encoder(SquareExtractor, kind="Encoder"):
    """Gives the photo as one vector, from a public network that is left as it is."""

    blocks: tuple[int, ...] = ()
    """The transformer blocks that are read, counted from 1; empty for the encoder's usual ones."""

    def pinned(self) -> Extractor:
        """Settle a public encoder. The name `skin` gives the extractor of that edition."""
        if self.encoder != SKIN and not is_skin(self.encoder):
            return super().pinned()
        if self.blocks or self.side != Encoder.side:
            raise CutisError("the skin encoder has its own side and blocks. Drop those settings.")
        precision = settled_precision(self.precision)
        if is_bundled(self.encoder):
            return LesionLooks.of(bundled_weights(), precision)
        return FirstSkin(self.encoder, precision)

    def __call__(self, picture: Image.Image) -> np.ndarray:
        return self._network(self.square(picture))

    def with_cells(self, picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        rows = self._cell_network(self.square(picture))
        return rows[0], rows[1:]

    @cached_property
    def _network(self) -> Network:
        return self.open("encoder", self.blocks)

    @cached_property
    def _cell_network(self) -> Network:
        return self.open("encoder with cells", self.blocks)
