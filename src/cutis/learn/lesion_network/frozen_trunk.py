"""Views that have been through the frozen trunk once, so that a CPU can train the rest on them."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cutis.data.images.reading import Source
from cutis.features.frames import Box, photo_box
from cutis.features.lesion_network.answers import USABLE
from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE
from cutis.features.lesion_network.looks import close_up, squeezed
from cutis.features.lesion_network.network import Summary, Trunk, network_of
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.runtime import blank_square, open_network
from cutis.learn.lesion_network.views import Studio
from cutis.parallel.threads import in_parallel


class FrozenTrunk:
    """A network's trunk, run as scoring runs it. Its `network`'s outline head may still learn."""

    def __init__(self, weights: LesionWeights, precision: str) -> None:
        self.network, self._graphs = network_of(weights), {}
        for side in (GLANCE_SIDE, CLOSE_SIDE):
            identity, build = ("lesion trunk", weights.digest, side), partial(Trunk, self.network)
            self._graphs[side] = open_network(identity, precision, build, blank_square(side))

    def depths(self, pixels: Iterable[np.ndarray]) -> Tensor:
        """Run the trunk on square views of one side."""
        outputs = in_parallel(lambda view: self._graphs[len(view)](view), pixels)
        return torch.from_numpy(np.stack(list(outputs)))

    def plain_views(
        self, photo: Image.Image, page: int, clinical: int, source: Source | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Record the close look and the glance that scoring takes, and outline the whole photo."""
        frame = photo_box(photo)
        glance, (outline,) = self._read([squeezed(photo, frame, GLANCE_SIDE)])
        close, _ = self._read([close_up(photo, frame, outline, source)[1]])
        truth = np.array([[page], [USABLE], [clinical]])
        whole = _unframed(outline, frame, photo.size)
        return records_of(close, *truth), records_of(glance, *truth), whole

    def varied_views(
        self, studio: Studio, count: int, is_glance: bool, rng: np.random.Generator
    ) -> np.ndarray:
        """Record this many of the studio's random views."""
        records = []
        for views in studio.in_batches(count, is_glance, rng):
            summary, pages = self._read(views.pixels)[0], studio.lesson.pages[views.rows]
            records.append(records_of(summary, pages, views.verdicts, views.clinical))
        return np.concatenate(records)

    @torch.no_grad()
    def _read(self, pixels: Iterable[np.ndarray]) -> tuple[Summary, np.ndarray]:
        """Summarise views, and give their outlines' probabilities."""
        depths = self.depths(pixels)
        outline = self.network.outline(depths[:, -1])
        summary = self.network.summary(depths, outline)
        return Summary(*(part.half() for part in summary)), outline.sigmoid().numpy()


def records_of(
    summary: Summary, pages: np.ndarray, verdicts: np.ndarray, clinical: np.ndarray
) -> np.ndarray:
    """One record a view, with its summary and what is true of it."""
    columns = {name: part.numpy() for name, part in summary._asdict().items()}
    return as_records(columns | {"pages": pages, "verdicts": verdicts, "clinical": clinical})


def as_records(columns: dict[str, np.ndarray]) -> np.ndarray:
    """Join named arrays of equal length into one array of records."""
    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), layout)


def _unframed(outline: np.ndarray, frame: Box, size: tuple[int, int]) -> np.ndarray:
    """Lay a frame's outline on the whole photo, on its side if the photo is upright."""
    corner, cells = np.array(frame[:2]), len(outline) / np.subtract(frame[2:], frame[:2])
    extent = np.r_[-corner * cells, (size - corner) * cells].tolist()
    whole = Image.fromarray(outline).transform(outline.shape, Image.Transform.EXTENT, extent)
    return np.asarray(whole).T.copy() if size[1] > size[0] else np.asarray(whole)
