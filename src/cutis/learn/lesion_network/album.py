"""Training photos at one size, with what is known of each."""

import tempfile
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from PIL import Image

from cutis.features.lesion_network.framing import lesion_box, main_lesion
from cutis.storage.cache import cache_section, writing_cache

WIDTH, HEIGHT = 448, 336
OUTLINE_SIDE = 64
UNKNOWN = -1
SURE = 0.9


def empty_album(count: int) -> np.ndarray:
    """Room for this many pages, in a nameless file, so that memory does not limit their number."""
    with writing_cache(), tempfile.TemporaryFile(dir=cache_section("tuning")) as file:
        for _ in range(count):  # A full disk shows now, where a sparse file would crash later.
            file.write(bytes(HEIGHT * WIDTH * 3))
        return np.memmap(file, np.uint8, "r+", shape=(count, HEIGHT, WIDTH, 3))


def outlined(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """From a network's map of a page: its lesion's outline and box, and whether those are sure."""
    size = (OUTLINE_SIDE, OUTLINE_SIDE)
    spot = main_lesion(
        np.asarray(Image.fromarray(probabilities).resize(size, Image.Resampling.BILINEAR))
    )
    inside = spot >= spot.max() / 2
    return 255 * inside.astype(np.uint8), lesion_box(inside), bool(spot.max() > SURE)


def album_page(photo: Image.Image) -> np.ndarray:
    """The photo on its side if it is upright, and squeezed to the album's size."""
    return np.asarray(landscape(photo).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def landscape(picture: Image.Image) -> Image.Image:
    upright = picture.height > picture.width
    return picture.transpose(Image.Transpose.TRANSPOSE) if upright else picture


@dataclass(frozen=True, eq=False)
class Lesson:
    """What to learn from an album's photos. Each array has one row per photo."""

    pages: np.ndarray
    """The photo's number in the album."""
    aspects: np.ndarray
    """Its longer side over its shorter."""
    outlines: np.ndarray
    """(photos, OUTLINE_SIDE, OUTLINE_SIDE) bytes: how much of each cell is lesion."""
    boxes: np.ndarray
    """(photos, 4): each outline's `lesion_box`."""
    allowed: np.ndarray
    """(photos, diagnoses) booleans: one diagnosis, or all that a coarse truth leaves open."""
    clinical: np.ndarray
    """1 for a clinical photo, 0 for a dermoscopic one, or UNKNOWN."""
    has_clear_skin: np.ndarray
    """Whether the skin beyond the outline can serve as an example of no lesion."""
    strata: np.ndarray
    """A number for each clinic and modality."""
    lesions: np.ndarray
    emphasis: np.ndarray
    """A factor on the photo's chance of being shown."""

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def chances(self) -> np.ndarray:
        """How often to show each photo, so that rare diagnoses and small clinics are learnt.

        A diagnosis at a clinic is drawn by the square root of its number of lesions, and a
        lesion's photos share one chance.
        """
        kinds = _numbered(self.strata, *self.allowed.T)
        lesions = _numbered(kinds, self.lesions)
        shares = 1 / np.bincount(lesions)[lesions]
        chances = self.emphasis * shares / np.sqrt(np.bincount(kinds, shares))[kinds]
        return chances / chances.sum()

    def clinic_odds(self) -> np.ndarray:
        """(photos, diagnoses): the log of how much commoner each is at the photo's clinic.

        Added to the logits in training, it leaves nothing to gain by recognising the clinic.
        """
        shown = self.allowed * (self.chances() / self.allowed.sum(axis=1))[:, None] + 1e-12
        overall = shown.sum(axis=0)
        odds = np.zeros(shown.shape)
        for stratum in np.unique(self.strata):
            own = shown[self.strata == stratum].sum(axis=0)
            odds[self.strata == stratum] = np.log(0.85 * own / own.sum() / overall + 0.15)
        return odds


def _numbered(*columns: np.ndarray) -> np.ndarray:
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()
