"""Random training views of an album's photos, made a batch at a time on the training device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cutis.features.lesion_network.answers import BARE_SKIN, BLURRED, DARK, NOT_SKIN, USABLE
from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE, MARGIN, close_view
from cutis.learn.lesion_network.album import UNKNOWN, Lesson, album_page
from cutis.learn.lesion_network.nuisances import cameras
from cutis.learn.lesion_network.nuisances.cameras import change_some, on_device
from cutis.learn.lesion_network.nuisances.drawings import NUISANCES, drawn_layers
from cutis.learn.lesion_network.nuisances.scenes import scene

VIEWS_AT_ONCE = 32
SMALLEST_CLEAR_CORNER = 0.3
"""Of the photo's height."""
MOST_HIDDEN = 0.1
"""The share of a lesion that a ruler or a border may cover."""


class Views(NamedTuple):
    pictures: Tensor
    outlines: Tensor
    """(batch, 1, side, side)"""
    rows: np.ndarray
    """In the lesson."""
    verdicts: np.ndarray
    clinical: np.ndarray

    @property
    def pixels(self) -> np.ndarray:
        """The pictures as (batch, side, side, 3) bytes."""
        return (255 * self.pictures).round().byte().permute(0, 2, 3, 1).contiguous().numpy()


@dataclass(frozen=True, eq=False)
class Props:
    """Everything that views are made from. Each is (count, height, width, channels) bytes."""

    album: Tensor
    not_skin: Tensor
    layers: list[Tensor]
    """For each of NUISANCES."""

    @classmethod
    def drawn(
        cls,
        album: np.ndarray,
        count: int,
        device: torch.device,
        not_skin: Sequence[np.ndarray] = (),
    ) -> Self:
        """Draw `count` of each nuisance, and four times as many scenes to join `not_skin`'s pages.

        The album moves to a GPU only if it takes under a third of the free memory there.
        """
        rng = np.random.default_rng(0)
        others = np.array([*not_skin, *(album_page(scene(rng)) for _ in range(4 * count))])
        layers = [on_device(drawn_layers(nuisance, count, rng), device) for nuisance in NUISANCES]
        fits = device.type == "cuda" and 3 * album.nbytes < torch.cuda.mem_get_info(device)[0]
        pages = torch.from_numpy(album).to(device if fits else "cpu")
        return cls(pages, on_device(others, device), layers)


class Studio:
    """Makes views like the two that scoring takes: a glance at a whole photo, and a close look."""

    def __init__(
        self, props: Props, lesson: Lesson, device: torch.device, plain_share: float = 0.0
    ) -> None:
        """`plain_share` of the views keep their colours and get no nuisance."""
        self.props, self.lesson, self.device, self.plain_share = props, lesson, device, plain_share
        self.chances = lesson.chances()
        self.corners = _clear_corners(lesson)
        roomy = self.corners[..., 3] >= SMALLEST_CLEAR_CORNER
        usable = roomy & lesson.has_clear_skin[:, None]
        self.clear = np.argwhere(usable)
        favour = np.where(lesson.clinical[self.clear[:, 0]] == 1, 3.0, 1.0)
        self.clear_chances = favour / favour.sum()

    def in_batches(self, count: int, is_glance: bool, rng: np.random.Generator) -> Iterator[Views]:
        """Make many views, a few at a time."""
        for start in range(0, count, VIEWS_AT_ONCE):
            yield self.views(min(count - start, VIEWS_AT_ONCE), is_glance, rng)

    def views(self, count: int, is_glance: bool, rng: np.random.Generator) -> Views:
        """Make views of random photos, with some bare skin and some other pictures among them."""
        side = GLANCE_SIDE if is_glance else CLOSE_SIDE
        bare = round(count * (0.08 if is_glance else 0.04)) if len(self.clear) else 0
        other = round(count * (0.05 if is_glance else 0.025))
        rows = rng.choice(len(self.chances), count, p=self.chances)
        verdicts = np.repeat([USABLE, BARE_SKIN, NOT_SKIN], [count - bare - other, bare, other])
        is_varied = rng.random(count) >= self.plain_share

        def some(share: float) -> np.ndarray:
            return is_varied & (rng.random(count) < share)

        wide = some(0.4 if is_glance else 0.05) & self._can_widen(rows)
        pictures, outlines = self._lesions(rows, is_varied, wide, is_glance, rng)
        change_some(pictures, verdicts == BARE_SKIN, lambda _: self._bare_skin(bare, side, rng))
        change_some(pictures, verdicts == NOT_SKIN, lambda _: self._not_skin(other, side, rng))
        outlines[count - bare - other :] = 0

        change_some(pictures, some(0.15), cameras.darker_skin, outlines)
        for nuisance, layers in zip(NUISANCES, self.props.layers, strict=True):
            share = nuisance.in_glance if is_glance else nuisance.in_close_look
            lay = partial(self._overlaid, layers, nuisance.is_opaque, rng)
            change_some(pictures, some(share), lay, outlines)
        change_some(pictures, is_varied, lambda own: self._photographed(own, is_glance, rng))
        for fault, spoil, share in (
            (BLURRED, partial(cameras.blurred, least=1.6, most=7), 0.05 if is_glance else 0),
            (DARK, cameras.underexposed, 0.03 if is_glance else 0),
        ):
            spoilt = (verdicts == USABLE) & (rng.random(count) < share)
            change_some(pictures, spoilt, spoil)
            verdicts[spoilt] = fault
        clinical = np.where((verdicts == USABLE) & ~wide, self.lesson.clinical[rows], UNKNOWN)
        clinical[wide & (verdicts == USABLE) & (self.lesson.clinical[rows] == 1)] = 1
        return Views(pictures.clamp(0, 1), outlines, rows, verdicts, clinical)

    def _can_widen(self, rows: np.ndarray) -> np.ndarray:
        """Only a lesion with skin all around it can be set into more skin."""
        boxes = self.lesson.boxes[rows]
        return (abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 < 0.45).all(1) & bool(len(self.clear))

    def _lesions(
        self,
        rows: np.ndarray,
        is_varied: np.ndarray,
        wide: np.ndarray,
        is_glance: bool,
        rng: np.random.Generator,
    ) -> tuple[Tensor, Tensor]:
        count, boxes = len(rows), self.lesson.boxes[rows]
        side = GLANCE_SIDE if is_glance else CLOSE_SIDE
        margins = MARGIN * np.exp(rng.uniform(-0.4, 0.46, count) * np.where(is_varied, 1, 0.5))
        margins[rng.random(count) < (0.8 if is_glance else 0.12 * is_varied)] = 100
        frames = close_view(boxes, self.lesson.aspects[rows], margins)
        frames[:, 2:] *= rng.uniform(0.8, 1.02, (count, 1)) * rng.uniform(0.9, 1.1, (count, 2))
        frames[:, :2] += frames[:, 2:] * rng.normal(0, 0.05, (count, 2))
        zoom = np.exp(rng.uniform(0.1, 1.4 if is_glance else 0.8, (count, 1)))
        sizes = zoom * rng.uniform(0.8, 1.2, (count, 2))
        centres = boxes[:, :2] + sizes * rng.normal(0, 0.14, (count, 2)).clip(-0.36, 0.36)
        frames[wide] = np.hstack([centres, sizes])[wide]

        grid = self._grid(frames, side, rng)
        pictures = _sampled(self._pages(self.props.album, self.lesson.pages[rows], is_glance), grid)
        outlines = _sampled(on_device(self.lesson.outlines[rows, None], self.device) / 255, grid)
        inside = functional.avg_pool2d(1 - grid.abs().amax(3)[:, None], 2)
        change_some(pictures, wide, partial(self._set_into_skin, rng), outlines, inside)
        change_some(outlines, wide, lambda outline, depth: outline * (depth > 0), inside)
        return pictures, outlines

    def _set_into_skin(
        self, rng: np.random.Generator, pictures: Tensor, outlines: Tensor, inside: Tensor
    ) -> Tensor:
        """Fade each photo into other bare skin of its own colour. `inside` is 0 at its edge."""
        skin = self._bare_skin(len(pictures), pictures.shape[-1], rng)
        rim = (inside > 0.05) * (inside < 0.45) * (1 - outlines) + 1e-6
        colour = (pictures * rim).sum((2, 3), keepdim=True) / rim.sum((2, 3), keepdim=True)
        skin = skin * colour / skin.mean((2, 3), keepdim=True).clamp(min=0.05)
        kept = torch.maximum((inside / 0.35).clamp(0, 1), outlines * (inside > 0))
        return torch.lerp(skin, pictures, kept)

    def _bare_skin(self, count: int, side: int, rng: np.random.Generator) -> Tensor:
        """Corners of photos, half of them mirrored outwards so that they are not all enlarged."""
        rows, corners = self.clear[rng.choice(len(self.clear), count, p=self.clear_chances)].T
        pages = self._pages(self.props.album, self.lesson.pages[rows])
        skin = _sampled(pages, self._grid(self.corners[rows, corners], side, rng, tilts=False))
        zoom = np.where(rng.random((count, 1)) < 0.5, 1, rng.uniform(1, 2.5, (count, 1)))
        frames = np.hstack([0.5 + (zoom - 1) * rng.uniform(-0.5, 0.5, (count, 2)), zoom, zoom])
        return _sampled(skin, self._grid(frames, side, rng, tilts=False))

    def _not_skin(self, count: int, side: int, rng: np.random.Generator) -> Tensor:
        pages = self._pages(self.props.not_skin, rng.integers(len(self.props.not_skin), size=count))
        sizes = rng.uniform(0.4, 1, (count, 1)).repeat(2, axis=1)
        frames = np.hstack([rng.uniform(sizes / 2, 1 - sizes / 2), sizes])
        return _sampled(pages, self._grid(frames, side, rng))

    def _overlaid(
        self,
        layers: Tensor,
        is_opaque: bool,
        rng: np.random.Generator,
        pictures: Tensor,
        outlines: Tensor,
    ) -> Tensor:
        chosen = self._pages(layers, rng.integers(len(layers), size=len(pictures)))
        chosen = chosen.rot90(int(rng.integers(4)), (2, 3))
        chosen = chosen.mT if rng.random() < 0.5 else chosen
        chosen = functional.interpolate(chosen, pictures.shape[2:], mode="bilinear", antialias=True)
        if is_opaque:
            hidden = (chosen[:, 3:] * outlines).sum((2, 3), keepdim=True)
            chosen = chosen * (hidden <= MOST_HIDDEN * outlines.sum((2, 3), keepdim=True))
        return pictures * (1 - chosen[:, 3:]) + chosen[:, :3]

    def _photographed(self, pictures: Tensor, is_glance: bool, rng: np.random.Generator) -> Tensor:
        lit, side = cameras.relit(pictures), pictures.shape[-1]
        change_some(pictures, rng.random(len(pictures)) < 0.85, lambda _, new: new, lit)
        least = 0.65 if is_glance else 0.22
        for share, change in (
            (0.03, cameras.grey),
            (0.3, cameras.sharpened),
            (0.12, partial(cameras.blurred, least=0.4, most=0.8 if is_glance else 2)),
            (0.15, partial(cameras.coarsened, side=round(side * rng.uniform(least, 0.8)))),
            (0.2, cameras.noisy),
        ):
            change_some(pictures, rng.random(len(pictures)) < share, change)
        return pictures

    def _pages(self, source: Tensor, rows: np.ndarray, halved: bool = False) -> Tensor:
        pages = source[on_device(rows, source.device)].to(self.device).permute(0, 3, 1, 2) / 255
        return functional.avg_pool2d(pages, 2) if halved else pages

    def _grid(
        self, frames: np.ndarray, side: int, rng: np.random.Generator, tilts: bool = True
    ) -> Tensor:
        """Where in its photo each point of a turned and flipped view lies, at twice the side."""
        count = len(frames)
        angles = (
            np.pi
            / 2
            * (rng.integers(4, size=count) + tilts * rng.random(count) * (rng.random(count) < 0.5))
        )
        flips = rng.choice([-1, 1], count)
        cos, sin = np.cos(angles), np.sin(angles)
        turns = np.array([[flips * cos, -sin], [flips * sin, cos]]).transpose(2, 0, 1)
        maps = np.concatenate([frames[:, 2:, None] * turns, 2 * frames[:, :2, None] - 1], axis=2)
        across, down, shift = on_device(maps, self.device)[:, None, None].unbind(4)
        steps = (torch.arange(2 * side, device=self.device) + 0.5) / side - 1
        return (across * steps[:, None] + shift) + down * steps[:, None, None]


def _sampled(pages: Tensor, grid: Tensor) -> Tensor:
    """Four samples a pixel, so that fine detail does not alias."""
    fine = functional.grid_sample(pages, grid, padding_mode="reflection", align_corners=False)
    return functional.avg_pool2d(fine, 2)


def _clear_corners(lesson: Lesson) -> np.ndarray:
    """(photos, 4 corners, 4): the largest square in each corner that stays clear of the lesion."""
    photo = np.column_stack([lesson.aspects, np.ones(len(lesson.aspects))])[:, None]
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    gaps = abs(lesson.boxes[:, None, :2] - corners) - 0.6 * lesson.boxes[:, None, 2:] - 0.03
    sizes = (gaps * photo).max(2, keepdims=True).clip(0, 0.8) / photo
    return np.concatenate([abs(corners - sizes / 2), sizes], axis=2)
