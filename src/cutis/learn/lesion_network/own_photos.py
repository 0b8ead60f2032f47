"""Training views of a user's own photos, which come without masks."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from PIL import Image

from cutis.features.lesion_network.framing import GLANCE_SIDE
from cutis.features.lesion_network.looks import LesionLooks, squeezed
from cutis.features.lesion_network.network import LesionNetwork
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.gpu import own_random_state
from cutis.features.networks.skin import bundled_weights
from cutis.learn.learner import Samples
from cutis.learn.lesion_network.album import (
    UNKNOWN,
    Lesson,
    album_page,
    landscape,
    on_disk,
    remembered,
)
from cutis.learn.lesion_network.batches import PLAIN_SHARE, BankedViews, Batches, FreshViews
from cutis.learn.lesion_network.frozen_trunk import FrozenTrunk, as_records
from cutis.learn.lesion_network.views import Props, Studio
from cutis.parallel.threads import in_parallel
from cutis.progress import track

DRAWINGS = 60
"""Of each nuisance."""
VARIED_CLOSE_LOOKS, VARIED_GLANCES = 4, 1
"""Banked for each photo, beside the two plain views."""
CPU = torch.device("cpu")


def fresh_views(X: Samples, lesson: Lesson, network: LesionNetwork, precision: str) -> Batches:
    """Outline the lesson's photos with the starter, and make new views of them at each step."""
    finder = LesionLooks.of(bundled_weights(), precision)
    finder.prepare()

    def page(row: int) -> np.ndarray:
        photo = landscape(Image.fromarray(X[row]))
        glance = finder.look(squeezed(photo, (0, 0, *photo.size), GLANCE_SIDE))
        lesson.enter_outline(row, glance.outline)
        lesson.aspects[row] = photo.width / photo.height
        return album_page(photo)[None]

    pages = in_parallel(page, range(len(X)), threads=finder.threads)
    album, device = on_disk(track(pages, "Outlining lesions", len(X))), network.class_token.device
    props = Props.drawn(album, DRAWINGS, device)
    return FreshViews(network, Studio(props, lesson, device, PLAIN_SHARE))


def banked_views(
    X: Samples, digests: list[str], lesson: Lesson, start: LesionWeights, precision: str
) -> Batches:
    """Bank a few views of each photo. The cache shares them between folds and runs."""
    trunk = FrozenTrunk(start, precision)
    recipe = (start.digest, precision, VARIED_CLOSE_LOOKS, VARIED_GLANCES)

    def views_of(row: int) -> np.ndarray:
        seed = int(digests[row][:8], 16)
        views = remembered((recipe, digests[row]), lambda: _views_of(X[row], trunk, seed))
        views["close"]["pages"] = views["glances"]["pages"] = row
        return views

    bank = on_disk(map(views_of, track(range(len(X)), "Making views", len(X))))
    return BankedViews(lesson, bank["close"], bank["glances"])


def _views_of(pixels: np.ndarray, trunk: FrozenTrunk, seed: int) -> np.ndarray:
    """Put one photo's `close` looks and `glances` into one record."""
    photo = Image.fromarray(pixels)
    close, glance, outline = trunk.plain_views(photo, 0, UNKNOWN)
    alone = Lesson.of_diagnoses(np.ones((1, 1), bool), np.zeros(1, int))
    alone.enter_outline(0, outline)
    alone.aspects[0] = max(photo.size) / min(photo.size)
    props = replace(_drawn_props(), album=torch.tensor(album_page(photo)[None]))
    studio, rng = Studio(props, alone, CPU), np.random.default_rng(seed)
    with own_random_state():
        torch.manual_seed(seed)
        close = np.concatenate([close, trunk.varied_views(studio, VARIED_CLOSE_LOOKS, False, rng)])
        glances = np.concatenate([glance, trunk.varied_views(studio, VARIED_GLANCES, True, rng)])
    return as_records({"close": close[None], "glances": glances[None]})


@cache
def _drawn_props() -> Props:
    return Props.drawn(np.zeros(0, np.uint8), DRAWINGS, CPU)
