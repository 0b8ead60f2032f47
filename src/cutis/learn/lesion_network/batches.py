"""Where training's batches come from: fresh views, or a bank that the frozen trunk has read."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cutis.features.lesion_network.answers import USABLE
from cutis.features.lesion_network.framing import CLOSE_SIDE
from cutis.features.lesion_network.network import LesionNetwork, Summary
from cutis.learn.lesion_network.album import Lesson
from cutis.learn.lesion_network.mosaics import mosaics_of
from cutis.learn.lesion_network.views import Studio

FAULTY_SHARES = {False: 0.06, True: 0.25}
"""Of banked close looks and of banked glances: how many in a batch should be retaken."""
WHOLE_EVERY = 8
PLAIN_SHARE = 0.5
"""Of fresh views. A bank has each photo's plain views as scoring takes them."""


class Batch(NamedTuple):
    """Views of one side, with what is true of each."""

    summary: Summary
    rows: np.ndarray
    """In the lesson."""
    verdicts: np.ndarray
    clinical: np.ndarray
    outline_loss: Tensor | float = 0.0


class Batches(Protocol):
    def draw(self, count: int, is_glance: bool, rng: np.random.Generator) -> Batch: ...


class FreshViews:
    """New views for each step, through the whole network, so that the trunk can learn too.

    Close looks are shown as mosaics, except for one batch in WHOLE_EVERY.
    """

    def __init__(self, network: LesionNetwork, studio: Studio) -> None:
        self.network, self.studio = network, studio

    def draw(self, count: int, is_glance: bool, rng: np.random.Generator) -> Batch:
        with torch.autocast(self.studio.device.type, enabled=False):
            views = self.studio.views(count, is_glance, rng)
        pictures, outlines, positions = views.pictures, views.outlines, None
        if not is_glance and rng.integers(WHOLE_EVERY):
            usual = self.network.positions[str(CLOSE_SIDE)]
            pictures, outlines, positions = mosaics_of(pictures, outlines, usual)
        depths = self.network.trunk(pictures, positions)
        outline = self.network.outline(depths[:, -1]).float()
        summary, loss = self.network.summary(depths, outline), outline_loss(outline, outlines)
        return Batch(summary, views.rows, views.verdicts, views.clinical, loss)


class BankedViews:
    """Views that the frozen trunk has summarised, of which only the lesson's photos are drawn.

    `close` and `glances` are arrays, of any shape, of `records_of` views.
    """

    def __init__(self, lesson: Lesson, close: np.ndarray, glances: np.ndarray) -> None:
        self.records = {False: close, True: glances}
        self.rows, self.odds = {}, {}
        row_of = np.full(1 + max(close["pages"].max(), lesson.pages.max()), -1)
        row_of[lesson.pages] = np.arange(len(lesson.pages))
        for is_glance, records in self.records.items():
            rows = self.rows[is_glance] = row_of[records["pages"].ravel()]
            usable = (rows >= 0) & (records["verdicts"].ravel() == USABLE)
            faulty = (rows >= 0) & ~usable
            # A photo is drawn as often as the lesson says, however many views it has.
            views = np.bincount(rows[usable], minlength=len(lesson.pages)).clip(min=1)
            chances = usable * (lesson.chances() / views)[rows]
            faults = FAULTY_SHARES[is_glance] * faulty / max(faulty.sum(), 1)
            self.odds[is_glance] = np.cumsum(chances * (1 - faults.sum()) / chances.sum() + faults)

    def draw(self, count: int, is_glance: bool, rng: np.random.Generator) -> Batch:
        odds = self.odds[is_glance]
        chosen = np.searchsorted(odds, rng.random(count) * odds[-1], side="right")
        bank = self.records[is_glance]
        records = bank[np.unravel_index(chosen, bank.shape)]
        return Batch(
            summary_of(records),
            self.rows[is_glance][chosen],
            records["verdicts"].copy(),
            records["clinical"].copy(),
        )


def summary_of(records: np.ndarray) -> Summary:
    return Summary(*(torch.from_numpy(records[name].copy()).float() for name in Summary._fields))


def thinned(summaries: Sequence[Summary], kept: int) -> Summary:
    """Join summaries into one batch, keeping this many of each view's squares, at random."""
    parts = []
    for tokens, weights, readings in summaries:
        squares = torch.rand_like(weights).argsort(1)[:, :kept]
        with_class = functional.pad(squares + 1, (1, 0))[..., None]
        parts.append((tokens.take_along_dim(with_class, 1), weights.gather(1, squares), readings))
    return Summary(*map(torch.cat, zip(*parts, strict=True)))


def outline_loss(logits: Tensor, outlines: Tensor) -> Tensor:
    """Cross-entropy, and Dice's loss, by which a small lesion counts as much as a large one."""
    truth = functional.adaptive_avg_pool2d(outlines, logits.shape[1:])[:, 0]
    found = logits.sigmoid()
    dice = (2 * (found * truth).sum((1, 2)) + 1) / ((found + truth).sum((1, 2)) + 1)
    return 0.5 * (functional.binary_cross_entropy_with_logits(logits, truth) + 1 - dice.mean())
