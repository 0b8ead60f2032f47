"""Telling stained tissue from glass, and a section from any other picture."""

import numpy as np
from PIL import Image

SIDE = 512
TINT = 1.08
"""The ratio of the brightest channel to the darkest from which a pixel is coloured."""
BLACK = 30
LEAST_TISSUE = 0.002
"""Of a field: a nucleus or two in a tile."""
LEAST_IN_HUE = 0.75
LEAST_PURPLE = 0.2
LEAST_PURPLE_AND_GRAIN = 0.5
"""Dermoscopy can be as pink as pale eosin, but is far smoother than nuclei and fibres."""
PLAINLY_IN_HUE, PLAIN_GRAIN = 0.97, 0.25
"""Photos of vascular lesions can pass the tests above. They fall short of one of these."""

BLANK = "blank: the picture shows no stained tissue"
UNSTAINED = "not stained tissue: the picture lacks the colours or the grain of an H&E section"

_DENSITIES = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)


def tissue_mask(picture: Image.Image) -> np.ndarray:
    """A (height, width) mask of coloured pixels, as glass, shadow and black borders are grey."""
    return _coloured(_white_balanced(picture))


def _coloured(balanced: Image.Image) -> np.ndarray:
    red, green, blue = (np.asarray(band) for band in balanced.split())
    brightest = np.maximum(np.maximum(red, green), blue)
    darkest = np.minimum(np.minimum(red, green), blue)
    return (brightest > BLACK) & (brightest > np.float32(TINT) * darkest + 1)


def why_not_a_section(picture: Image.Image, h_and_e: bool = True) -> str | None:
    """Why the picture is not stained tissue, or None if it is.

    Without `h_and_e`, any colour with some detail will do.
    """
    picture = _reduced(picture)
    balanced = _white_balanced(picture)
    tissue = _coloured(balanced)[:-2, :-2]
    contrast = np.asarray(picture.getchannel("G")).std()
    if not tissue.size or contrast < 3:
        return BLANK
    if tissue.mean() < LEAST_TISSUE:
        return BLANK if contrast < 20 else UNSTAINED
    if not h_and_e:
        return None
    in_hue, purple, grain = _measures(balanced, tissue)
    coloured = in_hue >= LEAST_IN_HUE and purple >= LEAST_PURPLE
    return None if coloured and purple + grain >= LEAST_PURPLE_AND_GRAIN else UNSTAINED


def is_plainly_a_section(picture: Image.Image) -> bool:
    """Whether a picture that passes for a section is also beyond any lesion photo in grain."""
    balanced = _white_balanced(_reduced(picture))
    in_hue, _, grain = _measures(balanced, _coloured(balanced)[:-2, :-2])
    return bool(in_hue >= PLAINLY_IN_HUE and grain >= PLAIN_GRAIN)


def _reduced(picture: Image.Image) -> Image.Image:
    return picture.reduce(max(max(picture.size) // SIDE, 1))


def _measures(balanced: Image.Image, tissue: np.ndarray) -> tuple[float, float, float]:
    """Three measures of H&E: the share of tissue in its hues, their strength, and fine detail.

    Both dyes absorb green more than blue, and little less than red.
    """
    bands = [np.asarray(band) for band in balanced.split()]
    green = _DENSITIES.take(bands[1])
    change = np.abs(green[2:, :-2] - green[:-2, :-2]) + np.abs(green[:-2, 2:] - green[:-2, :-2])
    red, green, blue = (_DENSITIES.take(band[:-2, :-2][tissue]) for band in bands)
    in_hue = ((green > blue) & (green > 0.7 * red - 0.05)).mean()
    depth = np.maximum(green, 0.05)
    return in_hue, _middle((green - blue) / depth), _middle(change[tissue] / depth)


def _middle(values: np.ndarray) -> float:
    """The upper median, which takes a third of the time of `np.median`."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _white_balanced(picture: Image.Image) -> Image.Image:
    """Make each channel's brightest hundredth white, as a microscope's lamp rarely is."""
    counts = np.reshape(picture.histogram(), (3, 256)).cumsum(axis=1)
    white = (counts < 0.99 * counts[:, -1:]).sum(axis=1).clip(128)
    return picture.point(np.minimum(np.arange(256) * 255 // white[:, None], 255).ravel().tolist())
