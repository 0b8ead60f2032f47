"""A TIFF slide that OpenSlide would misread or refuse: in strips, by channel or in JPEG 2000."""

import threading
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import ceil, floor

import numpy as np
import tifffile
from PIL import Image

from cutis.data.images.channels import Channels
from cutis.data.images.colours import as_seen
from cutis.data.images.decoding import decoding
from cutis.data.images.tiff import channels_of
from cutis.data.images.tiff_pages import ENDS_EARLY, Planes, size_of
from cutis.data.slides.reader import LEVEL_SLACK, Box, resample
from cutis.errors import UnreadableImage

HELD_BYTES = 384 << 20
"""Of decoded strips: a row of tiles across the widest slide."""
HELD_TILES = 64
RAW_ROWS = 16
CONVERT = "Save it as a tiled TIFF, such as with: vips tiffsave IN OUT.tif --tile --pyramid"


class TiffSlide:
    """A slide that tifffile reads, from the coarsest level that needs no enlarging.

    Strips are read quickest from the top row down.
    """

    mpp = None
    """Left to the TIFF's own tags."""

    def __init__(self, series: tifffile.TiffPageSeries) -> None:
        self.size, self.is_tiled = size_of(series), series.keyframe.is_tiled
        channels, lock = channels_of(series), threading.Lock()
        kind = np.dtype(series.dtype)
        if channels.white is None and kind != np.uint8:  # One region's values cannot tell.
            channels = replace(channels, white=1 if kind.kind == "f" else np.iinfo(kind).max)
        self._levels = [_Level(Planes.of(level), channels, lock) for level in series.levels]

    def read(self, box: Box, size: tuple[int, int]) -> Image.Image:
        most = max(LEVEL_SLACK * (box[2] - box[0]) / size[0], 1)
        suited = (level for level in self._levels if self.size[0] / level.size[0] <= most)
        level = min(suited, key=lambda level: level.size)
        left, top, right, bottom = (
            min(edge * own / full, own)
            for edge, own, full in zip(box, level.size * 2, self.size * 2, strict=True)
        )
        x, y = floor(left), floor(top)
        region = level.region(x, y, ceil(right), ceil(bottom))
        return resample(region, (left - x, top - y, right - x, bottom - y), size)

    def close(self) -> None:
        for level in self._levels:
            level.piece.cache_clear()


class _Level:
    """One resolution, as a grid of pieces: tiles, or strips as wide as the slide."""

    def __init__(self, planes: Planes, channels: Channels, file_lock: threading.Lock) -> None:
        self._planes, self._channels, self._file_lock = planes, channels, file_lock
        page = planes.first
        self.size = page.imagewidth, page.imagelength
        # Uncompressed pixels can be read by the row, however tall the file's strips are.
        self._is_raw = page.is_final and not page.is_tiled
        self._rows = page.tilelength or (RAW_ROWS if self._is_raw else page.rowsperstrip)
        self._columns = page.tilewidth or page.imagewidth
        piece_bytes = (
            self._rows * self._columns * max(planes.count * np.dtype(page.dtype).itemsize, 4)
        )
        if not 0 < piece_bytes <= HELD_BYTES // 2:
            raise UnreadableImage(f"its strips are too large to stream. {CONVERT}")
        held = HELD_BYTES // piece_bytes
        self.piece = lru_cache(min(held, HELD_TILES) if page.is_tiled else held)(self._piece)
        self._strip_lock = threading.Lock()

    def region(self, left: int, top: int, right: int, bottom: int) -> Image.Image:
        region = Image.new("RGB", (right - left, bottom - top), "white")
        rows = range(top // self._rows, ceil(bottom / self._rows))
        columns = range(left // self._columns, ceil(right / self._columns))
        for row, column in product(rows, columns):
            if self._planes.first.is_tiled:
                piece = self.piece(row, column)
            else:
                with self._strip_lock:  # Every thread wants the same strip: one decodes it.
                    piece = self.piece(row, column)
            if piece:
                region.paste(piece, (column * self._columns - left, row * self._rows - top))
        return region

    def _piece(self, row: int, column: int) -> Image.Image | None:
        """One tile or strip as a picture, or None where nothing was scanned."""
        planes = product(self._planes.pages, range(self._planes.first.shaped[0]))
        parts = [
            self._raw_rows(page, k, row) if self._is_raw else self._segment(page, k, row, column)
            for page, k in planes
        ]
        found = [part for part in parts if part is not None]
        if len(found) < len(parts):
            return None
        return as_seen(self._channels.picture(np.dstack(found)))

    def _segment(
        self, page: tifffile.TiffPage, plane: int, row: int, column: int
    ) -> np.ndarray | None:
        across, down = ceil(self.size[0] / self._columns), ceil(self.size[1] / self._rows)
        index = (plane * down + row) * across + column
        with decoding("slide"):
            start, length = int(page.dataoffsets[index]), int(page.databytecounts[index])
        packed = self._bytes(start, length) if start and length else None
        with decoding("slide"):
            pixels = page.keyframe.decode(packed, index, jpegtables=page.jpegtables)[0]
        return None if pixels is None else pixels[0]

    def _raw_rows(self, page: tifffile.TiffPage, plane: int, row: int) -> np.ndarray:
        first = self._planes.first
        height, width, samples = first.shaped[2:]
        kind = np.dtype(first.dtype).newbyteorder(first.parent.byteorder)
        top, row_bytes = row * self._rows, width * samples * kind.itemsize
        rows = min(self._rows, height - top)
        start = page.dataoffsets[0] + (plane * height + top) * row_bytes
        content = self._bytes(start, rows * row_bytes)
        return np.frombuffer(content, kind).reshape(rows, width, samples)

    def _bytes(self, start: int, length: int) -> bytes:
        handle = self._planes.first.parent.filehandle
        if start + length > handle.size:
            raise UnreadableImage(ENDS_EARLY)
        with self._file_lock, decoding("slide"):
            handle.seek(start)
            return handle.read(length)
