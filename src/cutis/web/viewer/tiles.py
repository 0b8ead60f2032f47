"""Any part of a photo, a field or a slide, at any reduction."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from itertools import product
from math import ceil
from pathlib import Path

from PIL import Image

from cutis.data.images.reading import read_image
from cutis.data.images.scales import recorded_scale
from cutis.data.slides.reader import Box, resample
from cutis.data.slides.slide import PIECE, is_slide, open_slide, overview
from cutis.errors import CutisError, UnreadableImage

TILE = 512
MOST_OPEN = 4
MOST_HELD_PIXELS = 64_000_000
"""Among the open images. The one in use stays, whatever its size."""


class Zoomable:
    """An image that gives any part of itself. Of a slide, only an overview is held in memory."""

    def __init__(self, source: Path | bytes) -> None:
        self.mpp = recorded_scale(source)
        self._slide = None
        if isinstance(source, Path) and is_slide(source):
            self._held, self.size = overview(source)
            opened = ExitStack()
            self._slide = opened.enter_context(open_slide(source))
            weakref.finalize(self, opened.close)  # Only then is no thread reading it.
        else:
            self._held = read_image(source)
            self.size = self._held.size

    @property
    def held_pixels(self) -> int:
        return self._held.width * self._held.height

    def tile(self, level: int, column: int, row: int) -> Image.Image:
        """Read one tile. Level 0 is full size, and each further level halves it."""
        span = TILE << level
        left, top = column * span, row * span
        right, bottom = min(left + span, self.size[0]), min(top + span, self.size[1])
        if right <= left or bottom <= top:
            raise CutisError("that tile lies outside the image.")
        size = ceil((right - left) / 2**level), ceil((bottom - top) / 2**level)
        return self.read((left, top, right, bottom), size)

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        """A box, in pixels at full size, as a picture of this size."""
        shrink = (box[2] - box[0]) / size[0]
        if self._slide and shrink < self.size[0] / self._held.width:
            return self._read_slide(box, size)
        ratios = [held / full for held, full in zip(self._held.size, self.size, strict=True)] * 2
        edges = zip(box, ratios, self._held.size * 2, strict=True)
        left, top, right, bottom = (min(edge * ratio, most) for edge, ratio, most in edges)
        return resample(self._held, (left, top, right, bottom), size)

    def _read_slide(self, box: Box, size: tuple[int, int]) -> Image.Image:
        """Read a box in pieces, as a slide with no pyramid is decoded at full size."""
        from openslide import OpenSlideError

        assert self._slide
        across, down = (box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1]
        step, picture = max(int(PIECE / across), 1), Image.new("RGB", size)
        for y, x in product(range(0, size[1], step), range(0, size[0], step)):
            right, bottom = min(x + step, size[0]), min(y + step, size[1])
            corner = box[0] + x * across, box[1] + y * down
            part = (*corner, box[0] + right * across, box[1] + bottom * down)
            try:
                picture.paste(self._slide.read(part, (right - x, bottom - y)), (x, y))
            except OpenSlideError as error:
                raise UnreadableImage(f"this part of the slide is damaged ({error})") from error
        return picture


class OpenImages:
    """The last few images that were looked at. Each is opened once, however many tiles ask."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._openings: OrderedDict[Hashable, _Opening] = OrderedDict()

    def get(self, key: Hashable, source: Callable[[], Path | bytes]) -> Zoomable:
        with self._lock:
            opening = self._openings.setdefault(key, _Opening())
            self._openings.move_to_end(key)
        image = opening.result(source)
        with self._lock:
            while len(self._openings) > MOST_OPEN or self._hold_too_much():
                self._openings.popitem(last=False)
        return image

    def clear(self) -> None:
        with self._lock:
            self._openings.clear()

    def _hold_too_much(self) -> bool:
        images = [opening.image for opening in self._openings.values() if opening.image]
        return len(images) > 1 and sum(image.held_pixels for image in images) > MOST_HELD_PIXELS


class _Opening:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.image: Zoomable | None = None

    def result(self, source: Callable[[], Path | bytes]) -> Zoomable:
        with self._lock:
            self.image = self.image or Zoomable(source())
            return self.image
