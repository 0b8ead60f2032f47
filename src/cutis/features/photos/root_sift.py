"""Dense RootSIFT at four sizes: the descriptors that Fornaciali et al. pool with BossaNova."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cutis.data.bags import PatchBag
from cutis.errors import CutisError, UnusableImage, check_at_least
from cutis.features.extractor import Extractor
from cutis.features.frames import crop_frame
from cutis.features.sift import TINY, describe, orientation_planes

FULL_SCALE = 255


@dataclass(frozen=True)
class RootSift(Extractor, kind="RootSift"):
    """Gives a bag of √(SIFT / |SIFT|₁), in bytes that span 0 to 1 so that the cache stays small.

    A descriptor under `min_contrast` is all zero and stays in the bag, as in the authors' code;
    their paper speaks of zeroing single dimensions. Unlike their code, this never enlarges.
    """

    max_pixels: int = 100_000
    step: int = 8
    bin_sizes: tuple[int, ...] = (3, 6, 14, 32)
    min_contrast: float = 0.0025

    def prepare(self) -> None:
        check_at_least(1, max_pixels=self.max_pixels, step=self.step)
        check_at_least(0, min_contrast=self.min_contrast)
        if not self.bin_sizes or min(self.bin_sizes) < 1:
            raise CutisError(
                f"bin_sizes is {self.bin_sizes}. Give sizes in pixels, such as 3,6,14,32."
            )

    def __call__(self, picture: Image.Image) -> PatchBag:
        grey = shrink(crop_frame(picture).convert("L"), self.max_pixels)
        planes = orientation_planes(np.asarray(grey, np.float32) / 255)
        found = [describe(planes, size, self.step) for size in self.bin_sizes]
        descriptors, centres, contrast = map(np.concatenate, zip(*found, strict=True))
        if not len(descriptors):
            raise UnusableImage(f"too small for SIFT bins of {min(self.bin_sizes):g} pixels")
        kept = contrast >= self.min_contrast
        descriptors *= (kept / (descriptors.sum(axis=1) + TINY))[:, None]
        roots = np.rint(FULL_SCALE * np.sqrt(descriptors)).astype(np.uint8)
        return PatchBag(roots, ((centres + 0.5) / grey.size).astype(np.float32))


def shrink(picture: Image.Image, max_pixels: int) -> Image.Image:
    """Reduce a picture to at most about this many pixels, keeping its shape."""
    factor = min((max_pixels / (picture.width * picture.height)) ** 0.5, 1)
    width, height = (max(round(side * factor), 1) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.LANCZOS)
