"""Drawn things that turn up in skin photos and must not decide a diagnosis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from cutis.learn.lesion_network.nuisances.canvas import (
    SIDE,
    any_colour,
    any_words,
    as_colour,
    blank_sheet,
)
from cutis.learn.lesion_network.nuisances.scenes import scene


@dataclass(frozen=True)
class Nuisance:
    draw: Callable[[Generator], Image.Image]
    in_glance: float
    in_close_look: float
    """The shares of views that get one."""
    is_opaque: bool = False
    """Whether it would hide a lesion that it covered."""


def drawn_layers(nuisance: Nuisance, count: int, rng: Generator) -> np.ndarray:
    """(count, side, side, 4) bytes, with the colours already multiplied by their opacity."""
    return np.array([nuisance.draw(rng).convert("RGBa").reduce(2) for _ in range(count)])


def _hair(rng: Generator) -> Image.Image:
    layer, pen = blank_sheet()
    shade = rng.uniform(0, 70) if rng.random() < 0.85 else rng.uniform(120, 255)
    colour = as_colour(shade * np.array([1, rng.uniform(0.7, 1), rng.uniform(0.55, 0.9)]))
    heading, scatter = rng.uniform(0, np.pi), rng.choice([0.3, 3])
    reach, width = SIDE * rng.choice([0.1, 0.5, 1, 1.5]), rng.choice([1, 1, 2, 2, 3, 4, 6])
    for _ in range(int(min(np.exp(rng.uniform(1.5, 4.6)), 160 / width))):
        turns = heading + rng.normal(0, scatter) + np.linspace(0, rng.normal(0, 1), 24)
        steps = np.column_stack([np.cos(turns), np.sin(turns)]) * reach * rng.uniform(0.4, 1) / 24
        path = steps.cumsum(0) - steps.sum(0) / 2 + rng.uniform(0, SIDE, 2)
        opacity = int(rng.choice([255, rng.uniform(140, 255)]))
        pen.line(path.ravel().tolist(), (*colour, opacity), int(width + rng.integers(2)))
    return layer


def _ruler(rng: Generator) -> Image.Image:
    layer, pen = blank_sheet()
    top, depth = SIDE * rng.uniform(0.62, 0.9), SIDE * rng.uniform(0.08, 0.35)
    left, right = SIDE * rng.uniform(-0.6, 0.35), SIDE * rng.uniform(0.65, 1.6)
    paper = as_colour(rng.uniform(190, 255) - rng.uniform(0, 25, 3))
    paper = any_colour(rng) if rng.random() < 0.3 else paper
    ink = as_colour(rng.uniform(0, 60, 3)) if sum(paper) > 270 else (240, 240, 240)
    pen.rectangle((left, top, right, top + depth), (*paper, 255 if rng.random() < 0.85 else 70))
    pitch, width = rng.uniform(4, 26), int(rng.integers(1, 4))
    font = ImageFont.load_default(depth * rng.uniform(0.2, 0.4))
    for k, at in enumerate(np.arange(left + pitch, right, pitch)):
        pen.line((at, top, at, top + depth * (0.25 if k % 5 else 0.45)), ink, width)
        if k % 10 == 0:
            pen.text((at, top + depth / 2), rng.choice([str(k // 10), "cm", "mm"]), ink, font)
    return _turned(layer, rng)


def _grid(rng: Generator) -> Image.Image:
    """A dermatoscope's scale, or squares over the whole picture."""
    layer, pen = blank_sheet()
    ink = (*[int(rng.choice([0, 40, 255]))] * 3, int(rng.uniform(110, 255)))
    width, level = int(rng.integers(1, 4)), SIDE * rng.uniform(0.1, 0.9)
    if rng.random() < 0.4:
        for at in np.arange(rng.uniform(0, 20), SIDE, rng.uniform(20, 90)):
            pen.line((at, 0, at, SIDE), ink, width)
            pen.line((0, at, SIDE, at), ink, width)
        return _turned(layer, rng)
    ticks = np.arange(SIDE * rng.uniform(0, 0.3), SIDE * rng.uniform(0.7, 1), rng.uniform(5, 35))
    for k, at in enumerate(ticks):
        pen.line((at, level, at, level + (12 if k % 5 else 26)), ink, width)
    if rng.random() < 0.6:
        pen.line((ticks[0], level, ticks[-1], level), ink, width)
    return _turned(layer, rng)


def _ink(rng: Generator) -> Image.Image:
    """A surgical marker's dots, dashes or ring."""
    layer, pen = blank_sheet()
    shades = np.array([(70, 30, 120), (30, 35, 120), (25, 22, 35), (115, 50, 150), (20, 90, 110)])
    ink = (*as_colour(rng.choice(shades) * rng.uniform(0.7, 1.3, 3)), int(rng.uniform(130, 245)))
    radius, width = SIDE * rng.uniform(0.22, 0.52), rng.uniform(5, 24)
    marks, sweep = rng.integers(1, 11), rng.choice([0.02, 0.5, 1])
    for start in rng.uniform(0, 7) + np.arange(marks) * 2 * np.pi / marks:
        angles = start + np.linspace(0, sweep * 2 * np.pi / marks, 1 + int(200 * sweep / marks))
        ring = radius * rng.uniform(0.92, 1.08) * np.column_stack([np.cos(angles), np.sin(angles)])
        for point in SIDE / 2 + ring + rng.normal(0, 1.5, ring.shape):
            pen.circle(point.tolist(), width * rng.uniform(0.35, 0.6), ink)
    return layer.convert("RGBa").filter(ImageFilter.BoxBlur(rng.uniform(0, 2))).convert("RGBA")


def _border(rng: Generator) -> Image.Image:
    white, black = (255, 255, 255), (0, 0, 0)
    layer, pen = blank_sheet([white, white, black, any_colour(rng)][rng.integers(4)])
    margins = np.full(4, SIDE * rng.uniform(0.01, 0.2))
    margins *= [[1, 1, 1, 1], [1, 0, 1, 0], rng.random(4)][rng.choice(3, p=[0.5, 0.25, 0.25])]
    pen.rectangle([*margins[:2], *(SIDE - margins[2:])], (0, 0, 0, 0))
    return layer


def _vignette(rng: Generator) -> Image.Image:
    """The dark ring of a dermatoscope."""
    layer, pen = blank_sheet((0, 0, 0))
    centre = SIDE * rng.normal(0.5, 0.02, 2)
    radii = SIDE * rng.uniform(0.45, 0.7) * np.array([rng.uniform(0.75, 1), 1])
    pen.ellipse([*(centre - radii), *(centre + radii)], (0, 0, 0, 0))
    return layer.filter(ImageFilter.BoxBlur(rng.uniform(1, 25)))


def _watermark(rng: Generator) -> Image.Image:
    layer, pen = blank_sheet()
    for _ in range(rng.integers(1, 4)):
        size = rng.uniform(12, 60)
        shade = [(255, 255, 255), (0, 0, 0), any_colour(rng)][rng.choice(3, p=[0.6, 0.2, 0.2])]
        ink = (*shade, int(rng.uniform(70, 255 if size < 35 else 170)))
        corner = SIDE * rng.uniform([-0.1, 0], [0.6, 0.95])
        pen.text(corner.tolist(), any_words(rng), ink, ImageFont.load_default(size))
    return _turned(layer, rng)


def _glare(rng: Generator) -> Image.Image:
    """A flash's specks, or bubbles in the contact fluid."""
    layer, pen = blank_sheet()
    centre, spread = SIDE * rng.uniform(0.3, 0.7, 2), SIDE * rng.uniform(0.05, 0.3)
    bubbles = rng.random() < 0.4
    for point in rng.normal(centre, spread, (rng.integers(5, 30 if bubbles else 300), 2)):
        white = (255, 255, 255, int(rng.uniform(60, 220)))
        if bubbles:
            pen.circle(point.tolist(), rng.uniform(3, 16), None, white, 2)
        else:
            pen.circle(point.tolist(), rng.uniform(0.7, 3), white)
    return layer


def _surroundings(rng: Generator) -> Image.Image:
    """Clothes or a room, past the edge of a limb or a trunk."""
    layer = scene(rng) if rng.random() < 0.4 else Image.new("RGB", (SIDE, SIDE), any_colour(rng))
    cover = Image.new("L", (SIDE, SIDE), 255)
    radii = SIDE * np.array([rng.uniform(0.22, 0.55), rng.uniform(0.5, 1.5)])
    centre = SIDE * rng.normal(0.5, 0.08, 2)
    ImageDraw.Draw(cover).ellipse([*(centre - radii), *(centre + radii)], 0)
    cover = cover.rotate(rng.uniform(0, 180), fillcolor=int(rng.choice([0, 255])))
    layer.putalpha(cover.filter(ImageFilter.BoxBlur(rng.uniform(1, 8))))
    return layer


def _turned(layer: Image.Image, rng: Generator) -> Image.Image:
    return layer.rotate(rng.choice([0, 25]) * rng.normal(), Image.Resampling.BILINEAR)


NUISANCES = (
    Nuisance(_ink, 0.12, 0.08, is_opaque=True),
    Nuisance(_hair, 0.2, 0.25),
    Nuisance(_glare, 0.05, 0.1),
    Nuisance(_surroundings, 0.25, 0.04, is_opaque=True),
    Nuisance(_ruler, 0.3, 0.12, is_opaque=True),
    Nuisance(_grid, 0.1, 0.1),
    Nuisance(_vignette, 0.1, 0.06, is_opaque=True),
    Nuisance(_watermark, 0.12, 0.08),
    Nuisance(_border, 0.15, 0.06, is_opaque=True),
)
"""In the order in which they lie on top of each other."""
