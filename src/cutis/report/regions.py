"""Regions, evidence and terms drawn on a picture (Figures 1 to 3 of Zhang et al.).

`regions` is a map of instances, or -1, that spans the picture at any resolution. Every drawing
is a new RGB picture of one size, without the source's tags, so lines and words stay legible.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from PIL import Image, ImageColor, ImageOps

from cutis.data.bags import stretch
from cutis.report.callouts import write_callouts

SIDE = 800
OUTLINE = (255, 235, 0)
"""Yellow, like the green below, occurs in no haematoxylin and eosin stain."""
SHADE = (0, 190, 110)
STRONGEST_SHADE = 0.45
SPREAD = 11
TERM_COLOURS = ("#ffeb00", "#00e676", "#00d0ff", "#ff8c00", "#ffffff", "#3d6bff")
"""Brighter than the plots' palette, which is lost against pink and purple."""
RING = 16
"""Radius of the ring around an instance that is too small to find by its outline."""


def draw_boundaries(picture: Image.Image, regions: np.ndarray) -> Image.Image:
    pixels, regions = canvas(picture, regions)
    trace(pixels, regions, OUTLINE)
    return Image.fromarray(pixels)


def draw_evidence(picture: Image.Image, regions: np.ndarray, scores: np.ndarray) -> Image.Image:
    """Outline the top-scoring instance, and shade the others greener for higher scores.

    Shading spans this picture's lowest to highest score, so it compares places, not pictures.
    """
    from scipy.ndimage import maximum_filter

    pixels, regions = canvas(picture, regions)
    scores = np.asarray(scores, dtype=float)
    top = scores.argmax()
    # The appended zero is what -1 indexes.
    shades = np.append(STRONGEST_SHADE * (scores - scores.min()) / (np.ptp(scores) or 1), 0)
    shades[top] = 0
    # Sampled blocks are too small to see, so their shade spreads over undescribed pixels.
    spread = maximum_filter(shades[regions], SPREAD)
    pixels = tint(pixels, np.where(regions < 0, spread, shades[regions]))
    _mark(pixels, regions == top, OUTLINE)
    return Image.fromarray(pixels)


def draw_terms(picture: Image.Image, regions: np.ndarray, terms: Mapping[str, int]) -> Image.Image:
    """Outline and label each term's instance. Terms on one instance share a label."""
    pixels, regions = canvas(picture, regions, terms.values())
    labels = []
    for index, instance in enumerate(dict.fromkeys(terms.values())):
        colour = TERM_COLOURS[index % len(TERM_COLOURS)]
        _mark(pixels, regions == instance, ImageColor.getrgb(colour))
        text = "\n".join(term for term in terms if terms[term] == instance)
        labels.append((text, colour, _heart(regions == instance)))
    return write_callouts(Image.fromarray(pixels), labels, clearance=RING)


def canvas(
    picture: Image.Image, regions: np.ndarray, kept: Iterable[int] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The picture's pixels and its regions, both with a longer side of 800.

    `kept` instances stay, though a slide's cells can be smaller than a pixel here.
    """
    pixels = np.array(ImageOps.contain(picture.convert("RGB"), (SIDE, SIDE)))
    drawn = stretch(regions, pixels.shape)
    for instance in kept:
        if instance not in drawn and instance in regions:
            place = np.argwhere(regions == instance)[0] * drawn.shape // regions.shape
            drawn[tuple(place)] = instance
    return pixels, drawn


def tint(pixels: np.ndarray, shades: np.ndarray) -> np.ndarray:
    """The pixels moved towards green by (height, width) fractions."""
    return (pixels + shades[..., None] * (np.array(SHADE) - pixels)).astype(np.uint8)


def trace(pixels: np.ndarray, regions: np.ndarray, colour: tuple[int, ...]) -> None:
    """Paint the boundaries between regions, edged in black to show on pale and dark tissue."""
    from scipy.ndimage import binary_dilation
    from skimage.segmentation import find_boundaries

    line = find_boundaries(regions, connectivity=2)
    pixels[binary_dilation(line)] = 0
    pixels[line] = colour


def _mark(pixels: np.ndarray, inside: np.ndarray, colour: tuple[int, ...]) -> None:
    """Outline one instance, along the picture's edge too."""
    from scipy.ndimage import binary_dilation

    if inside.sum() < RING**2:
        x, y = _heart(inside)
        rows, columns = np.ogrid[: inside.shape[0], : inside.shape[1]]
        inside = inside | (np.hypot(rows - y, columns - x) < RING)
    trace(pixels, np.pad(binary_dilation(inside)[2:-2, 2:-2], 2), colour)


def _heart(inside: np.ndarray) -> tuple[int, int]:
    """The x and y of a mask's deepest point, which unlike its centroid is always inside it."""
    from scipy.ndimage import distance_transform_cdt

    depths = distance_transform_cdt(np.pad(inside, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depths.argmax(), inside.shape)
    return int(x), int(y)
