"""The first stage of the starter's training, on views that the frozen trunk has read once."""

from copy import deepcopy
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from cutis.data.images.reading import read_image
from cutis.features.lesion_network.framing import CLOSE_SIDE
from cutis.features.lesion_network.looks import DECODED_SIDE, squeezed
from cutis.features.lesion_network.network import LesionNetwork, Trunk, network_of, weights_of
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.pretrained import load_pretrained
from cutis.features.networks.skin import PUBLIC_START
from cutis.learn.lesion_network.album import Lesson, on_disk, remembered
from cutis.learn.lesion_network.batches import BankedViews
from cutis.learn.lesion_network.evening import channel_scales, rescale
from cutis.learn.lesion_network.frozen_trunk import FrozenTrunk, as_records
from cutis.learn.lesion_network.outlining import learn_outlines
from cutis.learn.lesion_network.recipe import Recipe
from cutis.learn.lesion_network.training import Trainer, finished
from cutis.learn.lesion_network.views import Props, Studio
from cutis.parallel.threads import in_parallel
from cutis.progress import log, track
from cutis.starter.lessons import album_of, histology_pages, lesson_of
from cutis.starter.sources import CLASSES, Sources
from cutis.storage.cache import settings_key, tuned_once

PRECISION = "int8"
DRAWINGS = 200
"""Of each nuisance."""
PHOTOS_IN_A_PART = 500
VARIED_PARTS, CLOSE_LOOKS_IN_A_PART, GLANCES_IN_A_PART = 32, 1536, 512
"""The cache keeps each part, so that an interrupted build resumes."""
EPOCHS = 8
CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class Bank:
    """The views, what they were made from, and the network that read them."""

    lesson: Lesson
    props: Props
    start: LesionNetwork
    """The public network, with an outline head."""
    scales: list[torch.Tensor]
    """Those that evened out its trunk."""
    close: np.ndarray
    glances: np.ndarray
    key: str
    """Names its content in the cache."""

    @classmethod
    def of(cls, sources: Sources) -> Self:
        """Learn to outline from the masks, then put every view through the trunk."""
        album, aspects = album_of(sources)
        lesson, (public, scales) = lesson_of(sources, aspects), _public_weights(album)
        props = Props.drawn(album, DRAWINGS, CPU, histology_pages(sources))
        trunk, is_masked = FrozenTrunk(public, PRECISION), sources.photos["mask"].notna()
        key = settings_key(list(sources.dataset.cases["digest"]), public.digest)
        _teach_outlines(trunk, Studio(props, lesson.take(np.flatnonzero(is_masked)), CPU), key)

        plain = _plain_views(sources, lesson, trunk, key)
        for row in np.flatnonzero(~is_masked).tolist():
            lesson.enter_outline(row, plain["outline"][row])
        varied = _varied_views(Studio(props, lesson, CPU), trunk, key)
        close, glances = (
            on_disk(chain(plain[name][:, None], varied[name])) for name in ("close", "glances")
        )
        return cls(lesson, props, trunk.network, scales, close, glances, key)

    def with_trained_tail(self, rows: np.ndarray) -> LesionNetwork:
        """Train the tail and the heads on the views of these photos alone."""
        lesson, recipe = self.lesson.take(rows), Recipe(EPOCHS * len(rows) // Recipe.batch_size)

        def train(checkpoint: Path) -> LesionWeights:
            network, batches = deepcopy(self.start), BankedViews(lesson, self.close, self.glances)
            Trainer(network, recipe, lesson, batches).run(EPOCHS, checkpoint)
            return finished(network, batches, CLASSES)

        return network_of(tuned_once(settings_key(self.key, rows.tolist(), repr(recipe)), train))


def _public_weights(album: np.ndarray) -> tuple[LesionWeights, list[torch.Tensor]]:
    """Even out the public network's trunk on some photos. Give it rounded, and the scales."""
    torch.manual_seed(0)
    network = LesionNetwork(load_pretrained(PUBLIC_START), len(CLASSES)).eval()
    pages = map(Image.fromarray, album[:: max(len(album) // 48, 1)])
    examples = torch.tensor(np.array([squeezed(p, (0, 0, *p.size), CLOSE_SIDE) for p in pages]))
    scales = channel_scales(network.blocks, lambda: Trunk(network)(examples))
    rescale(network.blocks, scales)
    return weights_of(network, CLASSES), scales


def _teach_outlines(trunk: FrozenTrunk, studio: Studio, key: str) -> None:
    """Train the trunk's outline head on the studio's masks, or take it from the cache."""
    head = trunk.network.outline_head

    def train(_: Path) -> np.ndarray:
        log.info("Learning to outline from the masks")
        learn_outlines(trunk, studio)
        return parameters_to_vector(head.parameters()).detach().numpy()

    weights = tuned_once(settings_key(key, "outline"), train)
    vector_to_parameters(torch.tensor(weights), head.parameters())


def _plain_views(sources: Sources, lesson: Lesson, trunk: FrozenTrunk, key: str) -> np.ndarray:
    """Record each photo's `close` look, its glance and its `outline`, as scoring takes them."""
    files = sources.dataset.cases["content"]

    def of_photo(row: int) -> np.ndarray:
        photo = read_image(files[row], DECODED_SIDE)
        close, glance, outline = trunk.plain_views(photo, row, lesson.clinical[row], files[row])
        return as_records({"close": close, "glances": glance, "outline": outline[None]})

    def part(start: int) -> np.ndarray:
        rows = range(start, min(start + PHOTOS_IN_A_PART, len(files)))
        return remembered((key, start), lambda: np.concatenate(list(in_parallel(of_photo, rows))))

    starts = range(0, len(files), PHOTOS_IN_A_PART)
    return on_disk(map(part, track(starts, "Plain views", len(starts))))


def _varied_views(studio: Studio, trunk: FrozenTrunk, key: str) -> np.ndarray:
    """Record random views. Each record is one part, with its `close` looks and its `glances`."""

    def make(number: int) -> np.ndarray:
        rng = np.random.default_rng([7, number])
        torch.manual_seed(number)
        glances = trunk.varied_views(studio, GLANCES_IN_A_PART, True, rng)
        close = trunk.varied_views(studio, CLOSE_LOOKS_IN_A_PART, False, rng)
        return as_records({"close": close[None], "glances": glances[None]})

    def part(number: int) -> np.ndarray:
        return remembered((key, "varied", number), lambda: make(number))

    return on_disk(map(part, track(range(VARIED_PARTS), "Varied views", VARIED_PARTS)))
