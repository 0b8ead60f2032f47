"""The sheets, colours and words that nuisances and scenes are drawn with."""

import string

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

SIDE = 448
"""Everything is drawn at this size."""
Colour = tuple[int, ...]


def blank_sheet(colour: Colour | None = None) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    layer = Image.new("RGBA", (SIDE, SIDE), (*colour, 255) if colour else (0, 0, 0, 0))
    return layer, ImageDraw.Draw(layer)


def any_words(rng: Generator) -> str:
    return "".join(
        rng.choice(list(f"{string.ascii_letters}{string.digits} .©"), rng.integers(4, 16))
    )


def any_colour(rng: Generator) -> Colour:
    return as_colour(rng.uniform(10, 245) + rng.normal(0, rng.choice([10, 70]), 3))


def as_colour(values: np.ndarray) -> Colour:
    return tuple(np.clip(values, 0, 255).astype(int).tolist())
