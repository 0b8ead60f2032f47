"""Views that have been through the frozen trunk once, so that a CPU can train the rest on them."""

from collections.abc import Iterable

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cutis.data.images.reading import Source
from cutis.features.frames import Box, frame_box
from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE
from cutis.features.lesion_network.looks import close_up, squeezed
from cutis.features.lesion_network.network import LesionNetwork, Summary, Trunk, network_of
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.runtime import blank_square, open_network
from cutis.learn.lesion_network.views import Views


class FrozenTrunk:
    """A network's trunk as scoring runs it, with the outline head of a network in training."""

    def __init__(self, weights: LesionWeights, precision: str, network: LesionNetwork) -> None:
        self.network, self._graphs = network, {}
        for side in (GLANCE_SIDE, CLOSE_SIDE):
            identity = ("lesion trunk", weights.digest, side)
            build = lambda: Trunk(network_of(weights))  # noqa: E731
            self._graphs[side] = open_network(identity, precision, build, blank_square(side))

    def depths(self, pixels: Iterable[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack([self._graphs[len(one)](one) for one in pixels]))

    @torch.no_grad()
    def read(self, pixels: Iterable[np.ndarray]) -> tuple[Summary, Tensor]:
        """Summarise square views of one side, and give their outlines' probabilities."""
        depths = self.depths(pixels)
        outline = self.network.outline(depths[:, -1])
        summary = self.network.summary(depths, outline)
        return Summary(*(part.half() for part in summary)), outline.sigmoid()

    def inspect(
        self, photo: Image.Image, source: Source | None = None
    ) -> tuple[Summary, Summary, np.ndarray]:
        """The close look and the glance that scoring would take, and the whole photo's outline."""
        frame = frame_box(photo)
        glance, outlines = self.read([squeezed(photo, frame, GLANCE_SIDE)])
        close, _ = self.read([close_up(photo, frame, outlines[0].numpy(), source)[1]])
        return close, glance, _unframed(outlines[0].numpy(), frame, photo.size)


def pixels_of(views: Views) -> np.ndarray:
    return (255 * views.pictures).round().byte().permute(0, 2, 3, 1).contiguous().numpy()


def records_of(
    summary: Summary, pages: np.ndarray, verdicts: np.ndarray, clinical: np.ndarray
) -> np.ndarray:
    """One record a view, with its summary and what is true of it."""
    columns = {name: part.numpy() for name, part in summary._asdict().items()}
    columns |= {"pages": pages, "verdicts": verdicts, "clinical": clinical}
    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), layout)


def _unframed(outline: np.ndarray, frame: Box, size: tuple[int, int]) -> np.ndarray:
    """Lay a frame's outline on the whole photo, on its side if the photo is upright."""
    corner, cells = np.array(frame[:2]), len(outline) / np.subtract(frame[2:], frame[:2])
    extent = np.r_[-corner * cells, (size - corner) * cells].tolist()
    whole = Image.fromarray(outline).transform(outline.shape, Image.Transform.EXTENT, extent)
    return np.asarray(whole).T.copy() if size[1] > size[0] else np.asarray(whole)
