"""Training photos at one size, with what is known of each."""

import io
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from PIL import Image

from cutis.features.lesion_network.framing import lesion_box, main_lesion
from cutis.storage.cache import cache_section, keep_bytes, recall_bytes, settings_key, writing_cache

WIDTH, HEIGHT = 448, 336
OUTLINE_SIDE = 64
UNKNOWN = -1
SURE = 0.9


def on_disk(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Join arrays in a nameless file, so that memory does not limit their number."""
    with writing_cache(), tempfile.TemporaryFile(dir=cache_section("tuning")) as file:
        for part in parts:
            file.write(part.tobytes())
        file.flush()
        return np.memmap(file, part.dtype, "r+").reshape(-1, *part.shape[1:])


def remembered(settings: object, make: Callable[[], np.ndarray]) -> np.ndarray:
    """Take an array of views from the cache, or make it and keep it there."""
    entry = cache_section("tuning") / f"{settings_key(settings)}.views"
    if (content := recall_bytes(entry)) is None:
        np.save(file := io.BytesIO(), make())
        keep_bytes(entry, content := file.getvalue())
    return np.load(io.BytesIO(content))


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

    @classmethod
    def of_diagnoses(cls, allowed: np.ndarray, lesions: np.ndarray) -> Self:
        """A lesson from one clinic, whose photos are yet to be outlined."""
        count = len(allowed)
        return cls(
            pages=np.arange(count),
            aspects=np.ones(count),
            outlines=np.zeros((count, OUTLINE_SIDE, OUTLINE_SIDE), np.uint8),
            boxes=np.zeros((count, 4)),
            allowed=allowed,
            clinical=np.full(count, UNKNOWN),
            has_clear_skin=np.ones(count, bool),
            strata=np.zeros(count, int),
            lesions=lesions,
            emphasis=np.ones(count),
        )

    def enter_outline(self, row: int, probabilities: np.ndarray) -> None:
        """Outline a photo's lesion, from a network's map of its page."""
        size = (OUTLINE_SIDE, OUTLINE_SIDE)
        spot = main_lesion(
            np.asarray(Image.fromarray(probabilities).resize(size, Image.Resampling.BILINEAR))
        )
        inside = spot >= spot.max() / 2
        self.outlines[row], self.boxes[row] = 255 * inside, lesion_box(inside)
        self.has_clear_skin[row] &= spot.max() > SURE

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

    def class_shares(self) -> np.ndarray:
        """How often each diagnosis is shown, and so the shares at which probabilities hold."""
        return self.chances() @ (self.allowed / self.allowed.sum(axis=1, keepdims=True))


def _numbered(*columns: np.ndarray) -> np.ndarray:
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()
