"""Two looks at a photo: a glance that finds the lesion, then a close look at it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from cutis.data.duplicates.training_images import Seen
from cutis.data.images.reading import Source, read_image
from cutis.features.extractor import Extractor
from cutis.features.frames import Box, photo_box
from cutis.features.lesion_network.answers import HIDDEN, OUTLINE_CELLS
from cutis.features.lesion_network.framing import (
    CLOSE_SIDE,
    GLANCE_SIDE,
    MARGIN,
    PATCH,
    close_view,
    likely_box,
)
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.dinov2 import ARCHITECTURE
from cutis.features.networks.runtime import Network, blank_square, decoding_threads, open_network
from cutis.features.networks.shipped_graphs import Shipped

if TYPE_CHECKING:
    import torch

DECODED_SIDE = 540
"""A large JPEG is first decoded to about this, which is enough unless its lesion is small."""
NON_COMMERCIAL = "Part of it was trained on CC BY-NC images, so it is not for commercial use."
MOST_ENLARGED = 1.3
"""Beyond this factor, a close look is cut from the file at a finer scale."""


@dataclass(frozen=True, eq=False)
class Look:
    """What the network makes of one square view."""

    embedding: np.ndarray
    outline: np.ndarray
    """(rows, columns): the probability that each cell is lesion."""
    weights: np.ndarray
    """How much of the lesion lies in each square of two by two patches. They sum to 1."""
    tokens: np.ndarray
    """(squares, width), whose mean under `weights` ends the embedding."""

    @classmethod
    def of(cls, row: np.ndarray, side: int) -> Self:
        """Split a row of the network's output."""
        squares, cells = (side // PATCH // 2) ** 2, side // PATCH * OUTLINE_CELLS
        width = (len(row) - HIDDEN - cells**2 - squares) // (2 + squares)
        ends = np.cumsum([HIDDEN + 2 * width, cells**2, squares])
        embedding, outline, weights, tokens = np.split(row, ends)
        shares = weights / weights.sum()
        return cls(embedding, outline.reshape(cells, cells), shares, tokens.reshape(squares, -1))


@dataclass(frozen=True, eq=False)
class Inspection:
    glance: Look
    close: Look
    box: Box
    """Where in the photo the close look lies."""

    @property
    def features(self) -> np.ndarray:
        return np.concatenate([self.close.embedding, self.glance.embedding])

    @property
    def cells(self) -> np.ndarray:
        """(patches of the close look, features), whose mean is `features`.

        A patch departs from that mean by its weight in the lesion's mean token, so a patch of
        plain skin or of a ruler hardly does.
        """
        tokens, weights = self.close.tokens, self.close.weights
        cells, end = np.tile(self.features, (len(tokens), 1)), len(self.close.embedding)
        departures = len(tokens) * weights[:, None] * (tokens - weights @ tokens)
        cells[:, end - tokens.shape[1] : end] += departures
        return cells


@dataclass(frozen=True)
class LesionLooks(Extractor, kind="LesionLooks"):
    """The photo as one vector: the close look's embedding, then the glance's."""

    encoder: str
    """A name that holds the weights' digest, and so keys the cache."""
    precision: str
    weights: LesionWeights

    @classmethod
    def of(cls, weights: LesionWeights, precision: str) -> Self:
        return cls(weights.name, precision, weights)

    @property
    def threads(self) -> int | None:
        return decoding_threads(self.precision)

    @property
    def side_needed(self) -> int:
        return DECODED_SIDE

    def seen(self) -> Seen | None:
        return self.weights.seen

    def notes(self) -> list[str]:
        looks = f"It finds the lesion at {GLANCE_SIDE} px, and looks closely at {CLOSE_SIDE} px."
        return [f"Encoder: {self.encoder}, at {self.precision}. {looks}", NON_COMMERCIAL]

    def prepare(self) -> None:
        _ = self._networks

    def __call__(self, picture: Image.Image) -> np.ndarray:
        return self.inspect(picture).features

    def of_decoded(self, picture: Image.Image, source: Source) -> np.ndarray:
        return self.inspect(picture, source).features

    def inspect(self, photo: Image.Image, source: Source | None = None) -> Inspection:
        """Take both looks. `source` is the file of which `photo` may be a reduced decoding."""
        frame = photo_box(photo)
        glance = self.look(squeezed(photo, frame, GLANCE_SIDE))
        box, pixels = close_up(photo, frame, glance.outline, source)
        return Inspection(glance, self.look(pixels), box)

    def look(self, pixels: np.ndarray) -> Look:
        """Show the network a square view, of either side."""
        return Look.of(self._networks[len(pixels)](pixels), len(pixels))

    @cached_property
    def _networks(self) -> dict[int, Network]:
        def opened(side: int) -> Network:
            identity = ("lesion", self.revision, self.weights.digest, side)
            build = partial(_reading, self.weights)
            shipped = Shipped(f"lesion-{side}", self.weights.by_name, is_at_hand=True)
            usable = shipped if self.weights.architecture == ARCHITECTURE else None
            return open_network(identity, self.precision, build, blank_square(side), usable)

        return {side: opened(side) for side in (GLANCE_SIDE, CLOSE_SIDE)}


def squeezed(photo: Image.Image, box: tuple[float, ...], side: int) -> np.ndarray:
    """The pixels of this part of the photo, squeezed to a square."""
    return np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC, box, reducing_gap=3))  # type: ignore[arg-type]


def close_up(
    photo: Image.Image, frame: Box, outline: np.ndarray, source: Source | None
) -> tuple[Box, np.ndarray]:
    """Where the close look lies, and its pixels, given the outline in the photo's `frame`."""
    corner, size = np.array(frame[:2]), np.subtract(frame[2:], frame[:2])
    view = close_view(likely_box(outline), size[0] / size[1], MARGIN)
    edges = corner + size * np.array([view[:2] - view[2:] / 2, view[:2] + view[2:] / 2])
    sharpest, zoom = photo, CLOSE_SIDE / (size * view[2:]).min()
    if source is not None and zoom > MOST_ENLARGED and min(photo.size) >= DECODED_SIDE:
        sharpest = read_image(source, round(zoom / MOST_ENLARGED * min(photo.size)))
    finer = (edges / photo.size).clip(0, 1) * sharpest.size
    box = tuple(np.rint(edges).astype(int).ravel().tolist())
    return box, squeezed(sharpest, tuple(finer.ravel()), CLOSE_SIDE)


def _reading(weights: LesionWeights) -> "torch.nn.Module":
    from cutis.features.lesion_network.network import Reading, network_of

    return Reading(network_of(weights))
