"""A flat TIFF in strips, which OpenSlide does not read."""

import threading
from functools import lru_cache
from math import ceil, floor
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from cutis.data.slides import Box, resample
from cutis.errors import UnreadableImage

HELD_BYTES = 384 << 20
"""Of decoded strips: a row of tiles across the widest slide."""
CONVERT = "Save it as a tiled TIFF, such as with: vips tiffsave IN OUT.tif --tile --pyramid"


class StripSlide:
    """Regions are quick when they are asked for from the top row down."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = tifffile.TiffFile(path)
            self._page = page = self._file.pages.first
        except Exception as error:  # Parsers raise every kind of error on a damaged file.
            raise UnreadableImage("damaged, or not a slide in a format that cutis reads") from error
        self.size = (page.imagewidth, page.imagelength)
        # Uncompressed pixels can be read by the row, however tall the file's strips are.
        self._rows = 16 if page.is_final else page.rowsperstrip
        strip_bytes = self._rows * page.imagewidth * page.samplesperpixel
        if page.is_tiled or page.dtype != np.uint8 or page.axes != "YXS" or page.shape[2] < 3:
            self.close()
            raise UnreadableImage(f"not 8-bit RGB in a layout that can be streamed. {CONVERT}")
        if strip_bytes > HELD_BYTES // 2:
            self.close()
            raise UnreadableImage(f"its strips are too large to stream. {CONVERT}")
        self._strip = lru_cache(HELD_BYTES // strip_bytes)(self._decode)
        self._lock = threading.Lock()

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        x, y = floor(box[0]), floor(box[1])
        right, bottom = min(ceil(box[2]), self.size[0]), min(ceil(box[3]), self.size[1])
        with self._lock:
            pieces = [
                self._strip(k)[max(y - k * self._rows, 0) : bottom - k * self._rows, x:right, :3]
                for k in range(y // self._rows, ceil(bottom / self._rows))
            ]
        inside = (box[0] - x, box[1] - y, min(box[2], right) - x, min(box[3], bottom) - y)
        return resample(Image.fromarray(np.concatenate(pieces)), inside, size)

    def close(self) -> None:
        self._file.close()
        vars(self).pop("_strip", None)

    def _decode(self, strip: int) -> np.ndarray:
        page, handle = self._page, self._file.filehandle
        try:
            if page.is_final:
                row_bytes = page.imagewidth * page.samplesperpixel
                rows = min(self._rows, page.imagelength - strip * self._rows)
                handle.seek(page.dataoffsets[0] + strip * self._rows * row_bytes)
                content = np.frombuffer(handle.read(rows * row_bytes), np.uint8)
                return content.reshape(rows, *page.shape[1:])
            handle.seek(page.dataoffsets[strip])
            packed = handle.read(page.databytecounts[strip])
            pixels = page.decode(packed, strip, jpegtables=page.jpegtables)[0]
            return np.asarray(pixels)[0]
        except Exception as error:  # Decoders raise every kind of error on a damaged file.
            raise UnreadableImage(f"damaged or truncated slide ({error})") from error
