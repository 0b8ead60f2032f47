"""Drawn pictures of no skin, as examples of what to turn away.

Overlapping things of every size have the statistics of everyday photos (Lee, Mumford and Huang
2001). Most scenes have a subject in the middle, or any such subject would pass for a lesion.
"""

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

PAGES_OF_TEXT, WARM, WITH_A_SUBJECT = 0.08, 0.35, 0.7
"""Shares of the scenes."""


def scene(rng: Generator) -> Image.Image:
    """Draw a page of text, or shaded and textured things before a background."""
    if rng.random() < PAGES_OF_TEXT:
        return _page_of_text(rng)
    palette = np.array([any_colour(rng) for _ in range(rng.integers(2, 9))])
    if rng.random() < WARM:  # Wood, fur and food have the colours of skin.
        palette = np.sort(palette)[:, ::-1]
    picture = _surface((SIDE, SIDE), palette, rng)
    for size in np.sort(rng.uniform(0.15, 0.8, int(np.exp(rng.uniform(0, 4.5)))) ** 2)[::-1]:
        _add_thing(picture, rng.random(2), size, palette, rng)
    if rng.random() < WITH_A_SUBJECT:
        picture = picture.filter(ImageFilter.BoxBlur(float(rng.choice([0, 1, 5]))))
        centre, size = rng.normal(0.5, 0.06, 2), rng.uniform(0.3, 0.9)
        _add_thing(picture, centre, size, palette, rng)
        for part in np.sort(size * rng.uniform(0.25, 0.8, rng.integers(25)) ** 2)[::-1]:
            _add_thing(picture, rng.normal(centre, size / 6), part, palette, rng)
    return picture


def _page_of_text(rng: Generator) -> Image.Image:
    page, pen = blank_sheet(as_colour(rng.uniform(150, 255) + rng.normal(0, 12, 3)))
    size = rng.uniform(8, 50)
    for top in np.arange(0, SIDE, size * rng.uniform(1.1, 2.5)):
        line = " ".join(any_words(rng) for _ in range(5))
        pen.text((10, top), line, (20, 20, 20), ImageFont.load_default(size))
    return page.convert("RGB")


def _add_thing(
    picture: Image.Image, centre: np.ndarray, size: float, palette: np.ndarray, rng: Generator
) -> None:
    """Lay an ellipse, box or polygon on the picture, with its shadow. Lengths are in sides."""
    width, height = np.ceil(SIDE * size * rng.permutation([1, rng.uniform(0.1, 1)])).astype(int)
    thing = _surface((width, height), palette[rng.integers(len(palette), size=2)], rng)
    shape = Image.new("L", thing.size, 255 if rng.random() < 0.25 else 0)
    if rng.random() < 0.6:
        ImageDraw.Draw(shape).ellipse((0, 0, width, height), 255)
    else:
        corners = rng.random((rng.integers(3, 12), 2)) * thing.size
        ImageDraw.Draw(shape).polygon(corners.ravel().tolist(), 255)
    thing.putalpha(shape)
    thing = thing.rotate(rng.choice([0, 90]) * rng.normal(), Image.Resampling.BILINEAR, True)
    corner, depth = SIDE * centre - np.array(thing.size) / 2, rng.uniform(0, 0.7)
    shadow = thing.getchannel("A").point(lambda opacity: opacity * depth)
    picture.paste("black", tuple((corner + SIDE * size * 0.04).astype(int).tolist()), shadow)
    picture.paste(thing, tuple(corner.astype(int).tolist()), thing)


def _surface(size: tuple[int, int], colours: np.ndarray, rng: Generator) -> Image.Image:
    """Draw clouds of these colours under uneven light, with a grain or with stripes."""

    def spread(cells: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC))

    clouds = spread(rng.choice(colours, rng.integers(1, 6, 2)).astype(np.uint8))
    light = spread(rng.normal(0, 0.35, (3, 3)).astype(np.float32))
    for _ in range(rng.integers(3)):
        cells = np.exp(rng.uniform(0.5, np.log(max(size) + 2), 2)).astype(int)
        light = light + spread(rng.normal(0, 0.35 * rng.random(), cells).astype(np.float32))
    return Image.fromarray(np.uint8(np.clip(clouds * np.exp(light)[..., None], 0, 255)))
