"""Views of a lesion as another photographer and camera might have given it."""

import numpy as np
from PIL import Image, ImageEnhance

from cutis.features.frames import frame_box

SMALLEST_AREA = 0.5
MOST_TILT = 20
TURNS = (None, *Image.Transpose)
"""The eight flips and quarter turns."""


def varied_view(photo: Image.Image, side: int, rng: np.random.Generator) -> np.ndarray:
    """A random zoom, tilt, flip or turn, exposure and colour balance: (side, side, 3) bytes."""
    left, top, right, bottom = frame_box(photo)
    extent = np.array([right - left, bottom - top])
    shape = np.exp(rng.uniform(-0.15, 0.15) * np.array([1, -1]))
    size = extent * np.minimum(np.sqrt(rng.uniform(SMALLEST_AREA, 1)) * shape, 1)
    corner = np.array([left, top]) + rng.uniform(0.2, 0.8, 2) * (extent - size)
    view = photo.resize((side, side), Image.Resampling.BICUBIC, box=(*corner, *(corner + size)))
    view = turned(_tilted(view, rng.uniform(-MOST_TILT, MOST_TILT)), TURNS[rng.integers(8)])
    for change in (ImageEnhance.Contrast, ImageEnhance.Color):
        view = change(view).enhance(rng.uniform(0.75, 1.3))
    gains = rng.uniform(0.8, 1.15) * rng.uniform(0.92, 1.08, 3)
    return np.clip(np.asarray(view) * gains, 0, 255).astype(np.uint8)


def turned(view: Image.Image, turn: Image.Transpose | None) -> Image.Image:
    return view if turn is None else view.transpose(turn)


def _tilted(view: Image.Image, degrees: float) -> Image.Image:
    """The corners are filled by mirroring, since black ones would mark a view as made."""
    margin = view.width // 5
    padded = np.pad(np.asarray(view), ((margin, margin), (margin, margin), (0, 0)), "reflect")
    tilted = Image.fromarray(padded).rotate(degrees, Image.Resampling.BICUBIC)
    return tilted.crop((margin, margin, margin + view.width, margin + view.height))
