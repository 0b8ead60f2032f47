"""Stain shifts for the benchmarks. Neither is the random model that training probes with."""

import numpy as np
from PIL import Image
from skimage.color import hed_from_rgb, lab2rgb, rgb2lab, rgb_from_hed


def faded_haematoxylin(picture: Image.Image) -> Image.Image:
    """Haematoxylin at 60% and eosin at 150%, under a warmer lamp with more contrast."""
    density = -np.log((np.asarray(picture) + 1.0) / 256)
    light = np.exp(-(density @ hed_from_rgb * (0.6, 1.5, 1.0)) @ rgb_from_hed)
    return Image.fromarray((255 * light.clip(0, 1) ** 1.15 * (1, 0.97, 0.92)).astype(np.uint8))


def lung_laboratory(picture: Image.Image) -> Image.Image:
    """Reinhard's transfer, one map for all tiles: darker and redder, much like WSSS4LUAD."""
    lab = (rgb2lab(picture) - (72, 22, -18)) * (1.25, 1.1, 0.8) + (58, 32, -12)
    return Image.fromarray((255 * lab2rgb(lab)).round().astype(np.uint8))


SHIFTS = {"darker and redder": lung_laboratory, "faded haematoxylin": faded_haematoxylin}
