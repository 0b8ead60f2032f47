"""Haar statistics of the patches inside a lesion: the descriptors of Wadhawan et al.'s SkinScan."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from cutis.data.bags import PatchBag
from cutis.errors import CutisError, UnusableImage, check_at_least, check_choice
from cutis.features.extractor import Extractor
from cutis.features.frames import crop_frame
from cutis.features.photos.level_set import ITERATIONS, SMOOTHNESS, TOLERANCE, level_set
from cutis.features.photos.segmentation import (
    COMPONENTS,
    Contour,
    lesion_mask,
    starting_disc,
    two_means,
)
from cutis.progress import log

CHANNELS = ("grey", "red")
PATCHES_AT_ONCE = 512


@dataclass(frozen=True)
class WaveletPatches(Extractor, kind="WaveletPatches"):
    """Gives a bag of 6 `levels` + 2 values per patch, from the photo at full size.

    `channel="red"` and `mirror_patches` are what the authors' code does and their paper does not
    say. The paper's level set is an option: `two-means` finds nearly the same region far sooner.
    """

    patch_size: int = 24
    step: int = 10
    levels: int = 3
    channel: str = "grey"
    mirror_patches: bool = False
    segmentation: str = "two-means"
    component: str = "central"
    contour_smoothness: float = SMOOTHNESS
    contour_iterations: int = ITERATIONS
    contour_tolerance: float = TOLERANCE

    def prepare(self) -> None:
        check_choice("channel", self.channel, CHANNELS)
        check_choice("segmentation", self.segmentation, self._contours)
        check_choice("component", self.component, COMPONENTS)
        check_at_least(1, step=self.step, levels=self.levels)
        check_at_least(
            0,
            contour_smoothness=self.contour_smoothness,
            contour_iterations=self.contour_iterations,
            contour_tolerance=self.contour_tolerance,
        )
        if self.patch_size % 2**self.levels or self.patch_size < 2 * 2**self.levels:
            raise CutisError(
                f"patch_size {self.patch_size} does not suit {self.levels} Haar levels. "
                f"Give a multiple of {2**self.levels}, from {2 * 2**self.levels}."
            )

    def __call__(self, picture: Image.Image) -> PatchBag:
        photo = crop_frame(picture)
        grey = np.asarray(photo.convert("L"))
        corners = self._corners_in_lesion(grey)
        plane = np.asarray(photo.getchannel("R")) if self.channel == "red" else grey
        windows = sliding_window_view(plane, (self.patch_size, self.patch_size))
        blocks = np.array_split(corners, 1 + len(corners) // PATCHES_AT_ONCE)
        descriptors = [self._describe(windows[block[:, 0], block[:, 1]]) for block in blocks]
        centres = (corners[:, ::-1] + self.patch_size / 2) / photo.size
        return PatchBag(np.concatenate(descriptors), centres.astype(np.float32))

    @property
    def _contours(self) -> dict[str, Contour]:
        return {
            "two-means": two_means,
            "level-set": partial(
                level_set,
                smoothness=self.contour_smoothness,
                iterations=self.contour_iterations,
                tolerance=self.contour_tolerance,
            ),
        }

    def _corners_in_lesion(self, grey: np.ndarray) -> np.ndarray:
        contour = self._contours[self.segmentation]
        corners = self._corners(lesion_mask(grey, contour, self.component))
        if not len(corners):
            corners = self._corners(starting_disc(grey.shape))
            if not len(corners):
                raise UnusableImage(f"too small for patches of {self.patch_size} pixels")
            log.warning("No lesion was found in a photo; its centre was used.")
        return corners

    def _corners(self, mask: np.ndarray) -> np.ndarray:
        """Find the top and left of each whole patch whose centre is in the mask: (patches, 2)."""
        half = self.patch_size // 2
        centres = slice(half - 1, -half, self.step)
        return np.argwhere(mask[centres, centres]) * self.step

    def _describe(self, patches: np.ndarray) -> np.ndarray:
        if self.mirror_patches:
            margin = (2 ** (self.patch_size - 1).bit_length() - self.patch_size) // 2
            patches = np.pad(patches, [(0, 0), (margin, margin), (margin, margin)], "symmetric")
        return haar_statistics(patches, self.levels)


def haar_statistics(patches: np.ndarray, levels: int) -> np.ndarray:
    """Compute each orthonormal Haar band's mean and sample deviation: (patches, 6 levels + 2).

    Bands run horizontal, vertical, diagonal from the finest level on; the approximation is last.
    """
    # With patches on the last axis, every sum below runs over long contiguous rows.
    low, bands = np.ascontiguousarray(patches.transpose(1, 2, 0), np.float32), []
    for _ in range(levels):
        sums, differences = (low[::2] + low[1::2]) / 2, (low[::2] - low[1::2]) / 2
        low = sums[:, ::2] + sums[:, 1::2]
        bands += [
            differences[:, ::2] + differences[:, 1::2],
            sums[:, ::2] - sums[:, 1::2],
            differences[:, ::2] - differences[:, 1::2],
        ]
    pairs = [(band.mean(axis=(0, 1)), band.std(axis=(0, 1), ddof=1)) for band in [*bands, low]]
    return np.concatenate(pairs).T.copy()
