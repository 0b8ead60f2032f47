"""Features kept at hand for learners that read them many times."""

import tempfile
import threading
import weakref
from functools import cached_property
from typing import IO, Any

import numpy as np

from cutis.features.cache import cache_section, writing_cache
from cutis.features.extractor import Features

HELD_BYTES = 256 << 20


class Held:
    """In memory at first. Then vectors go to a nameless file, and bags are not kept.

    For something as small as a vector, opening its cache entry costs far more than reading it.
    """

    def __init__(self) -> None:
        self._room = HELD_BYTES
        self._in_memory: dict[int, Features] = {}
        self._on_file: dict[int, tuple[int, int, np.dtype]] = {}
        self._end = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker starts with none, and reads the shared cache."""
        return Held, ()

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
