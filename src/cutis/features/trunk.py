"""The frozen first two thirds of a vision transformer, whose tokens fine-tuning starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from cutis.data.tokens import TokenViews
from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.networks import Network, blank_square, open_network
from cutis.features.skin import SKIN, is_skin
from cutis.features.squares import SquareExtractor
from cutis.features.views import varied_view

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Trunk(SquareExtractor):
    """The plain photo's tokens, then those of some fixed random views of it."""

    views: int = 6

    def pinned(self) -> Extractor:
        if not 1 <= self.views <= 64:
            raise CutisError(f"views={self.views} is outside 1 to 64.")
        if self.encoder == SKIN or is_skin(self.encoder):
            raise CutisError("only finetune-whole adapts skin. Drop views, kept_tokens and side.")
        return super().pinned()

    def for_scoring(self) -> Self:
        return replace(self, views=1)

    def notes(self) -> list[str]:
        return [f"Encoder: {self.encoder}, its last third adapted in each fit, at {self.side} px."]

    def prepare(self) -> None:
        _ = self._network

    def __call__(self, picture: Image.Image) -> TokenViews:
        plain = self.square(picture)
        rng = np.random.default_rng(plain[::16, ::16].ravel())
        views = [plain, *(varied_view(picture, self.side, rng) for _ in range(self.views - 1))]
        return TokenViews.of(np.array([self._network(view) for view in views]))

    @cached_property
    def _network(self) -> Network:
        identity = ("trunk", self.revision, self.encoder, self.side)
        return open_network(identity, self.precision, self._build, blank_square(self.side))

    def _build(self) -> "torch.nn.Module":
        from cutis.features.backbones import TrunkTokens, load_backbone

        return TrunkTokens(load_backbone(self.encoder, self.side))
