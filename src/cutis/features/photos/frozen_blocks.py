"""The frozen first two thirds of a vision transformer, whose tokens fine-tuning starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image, ImageEnhance

from cutis.data.bags import TokenViews
from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.frames import frame_box
from cutis.features.networks.adaptation import Adaptation
from cutis.features.networks.dinov2 import shipped_tail
from cutis.features.networks.network_extractor import SquareExtractor
from cutis.features.networks.published import Published
from cutis.features.networks.runtime import Network, open_network
from cutis.features.networks.skin import SKIN, is_skin

if TYPE_CHECKING:
    import torch

SMALLEST_AREA = 0.5
MOST_TILT = 20
TURNS = (None, *Image.Transpose)
"""The eight flips and quarter turns."""


@dataclass(frozen=True)
class Trunk(SquareExtractor, kind="Trunk"):
    """Gives the plain photo's tokens, then those of some fixed random views of it."""

    views: int = 6

    def pinned(self) -> Extractor:
        if not 1 <= self.views <= 64:
            raise CutisError(f"views={self.views} is outside 1 to 64.")
        if self.encoder == SKIN or is_skin(self.encoder):
            raise CutisError("to adapt skin, use finetune, with no views, kept_tokens or side.")
        return super().pinned()

    def for_scoring(self) -> Self:
        return replace(self, views=1)

    def notes(self) -> list[str]:
        return [f"Encoder: {self.encoder}, its last third adapted in each fit, at {self.side} px."]

    def __call__(self, picture: Image.Image) -> TokenViews:
        plain = self.square(picture)
        rng = np.random.default_rng(plain[::16, ::16].ravel())
        views = [plain, *(varied_view(picture, self.side, rng) for _ in range(self.views - 1))]
        return TokenViews.of(np.array([self._network(view) for view in views]))

    @cached_property
    def _network(self) -> Network:
        return self.open("trunk")


def open_tail(encoder: str, side: int, adaptation: Adaptation, precision: str) -> Network:
    """Open the adapted last blocks, which take the trunk's tokens."""

    def build() -> "torch.nn.Module":
        from cutis.features.networks.last_blocks import Tail

        return Tail(encoder, side).adapted(adaptation)

    identity = ("tail", str(Published.parse(encoder)), side, adaptation.digest)
    return open_network(identity, precision, build, shipped=shipped_tail(encoder, side, adaptation))


def varied_view(photo: Image.Image, side: int, rng: np.random.Generator) -> np.ndarray:
    """Zoom, tilt, turn and recolour a photo at random, into (side, side, 3) bytes."""
    left, top, right, bottom = frame_box(photo)
    extent = np.array([right - left, bottom - top])
    shape = np.exp(rng.uniform(-0.15, 0.15) * np.array([1, -1]))
    size = extent * np.minimum(np.sqrt(rng.uniform(SMALLEST_AREA, 1)) * shape, 1)
    corner = np.array([left, top]) + rng.uniform(0.2, 0.8, 2) * (extent - size)
    view = photo.resize((side, side), Image.Resampling.BICUBIC, box=(*corner, *(corner + size)))
    view = turned(_tilted(view, rng.uniform(-MOST_TILT, MOST_TILT)), TURNS[rng.integers(8)])
    for change in (ImageEnhance.Contrast, ImageEnhance.Color):
        view = change(view).enhance(rng.uniform(0.75, 1.3))
    gains = rng.uniform(0.8, 1.15) * rng.uniform(0.92, 1.08, 3)
    return np.clip(np.asarray(view) * gains, 0, 255).astype(np.uint8)


def turned(view: Image.Image, turn: Image.Transpose | None) -> Image.Image:
    return view if turn is None else view.transpose(turn)


def _tilted(view: Image.Image, degrees: float) -> Image.Image:
    """Rotate a view, and fill its corners by mirroring, as black ones would mark it as made."""
    margin = view.width // 5
    padded = np.pad(np.asarray(view), ((margin, margin), (margin, margin), (0, 0)), "reflect")
    tilted = Image.fromarray(padded).rotate(degrees, Image.Resampling.BICUBIC)
    return tilted.crop((margin, margin, margin + view.width, margin + view.height))
