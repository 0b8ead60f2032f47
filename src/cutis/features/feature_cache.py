"""Keeping extracted features: on disk between runs, and at hand during one."""

import tempfile
import threading
import time
import weakref
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from cutis.data.images.reading import READING
from cutis.features.extractor import Extractor, Features
from cutis.storage.archive import pack
from cutis.storage.cache import (
    cache_limit,
    cache_section,
    keep,
    recall,
    settings_key,
    trim_cache,
    writing_cache,
)

HELD_BYTES = 256 << 20


@dataclass(frozen=True)
class FeatureCache:
    """Keeps one extractor's features on disk, a file per image, so an interrupted run resumes."""

    extractor: Extractor
    opened: float = field(default_factory=time.time)

    @cached_property
    def folder(self) -> Path:
        key = settings_key(pack(self.extractor, {}), self.extractor.revision, READING)
        return cache_section("features") / key

    def get(self, digest: str) -> Features | None:
        return recall(self._entry(digest)) if self.extractor.is_cached else None

    def put(self, digest: str, features: Features) -> None:
        if not self.extractor.is_cached:
            return
        size = keep(self._entry(digest), features)
        # The digest is the dice: on average, one trim for each fiftieth of the limit written.
        if int(digest[:8], 16) / 16**8 * cache_limit() < 50 * size:
            trim_cache(spare_since=self.opened)

    def _entry(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest[2:]}.zip"


class HeldFeatures:
    """Keeps a run's features at hand: in memory at first, then only vectors, in a nameless file.

    For something as small as a vector, opening its cache entry costs far more than reading it.
    """

    def __init__(self) -> None:
        self._room = HELD_BYTES
        self._in_memory: dict[int, Features] = {}
        self._on_file: dict[int, tuple[int, int, np.dtype]] = {}
        self._end = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as empty, so that a cluster's worker reads the shared cache."""
        return HeldFeatures, ()

    def put(self, row: int, features: Features) -> None:
        with self._lock:
            self._room -= _size(features)
            if self._room >= 0:
                self._in_memory[row] = features
            elif isinstance(features, np.ndarray) and features.ndim == 1:
                with writing_cache():
                    self._file.seek(self._end)
                    self._file.write(features.tobytes())
                    self._file.flush()
                self._on_file[row] = self._end, features.nbytes, features.dtype
                self._end += features.nbytes

    def get(self, row: int) -> Features | None:
        if row not in self._on_file:
            return self._in_memory.get(row)
        start, size, kind = self._on_file[row]
        with self._lock:
            self._file.seek(start)
            return np.frombuffer(self._file.read(size), kind)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=cache_section("features"))  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _size(features: Features) -> int:
    parts = [features] if isinstance(features, np.ndarray) else vars(features).values()
    return sum(getattr(part, "nbytes", 0) for part in parts)
