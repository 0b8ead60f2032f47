"""Running an extractor over images, through the cache."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from cutis.data.images import Source, content_digest
from cutis.data.slides import is_slide
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.features.cache import FeatureCache
from cutis.features.extractor import Extractor, Features
from cutis.progress import track
from cutis.workers import in_parallel

HELD_BYTES = 256 << 20
"""Features beyond this much stream from the cache instead of staying in memory."""


class CachedExtractor:
    """Looks in the cache first, and loads the extractor's weights only at the first miss."""

    def __init__(self, extractor: Extractor) -> None:
        self.extractor = extractor
        self.cache = FeatureCache(extractor)
        self._prepared = False
        self._lock = threading.Lock()

    def __call__(
        self,
        source: Source,
        digest: str | None = None,
        picture: Image.Image | None = None,
        mpp: float | None = None,
    ) -> Features:
        """`picture` is the source, if it is already decoded."""
        digest, zoom = digest or content_digest(source), self.extractor.zoom(mpp)
        key = digest if zoom == 1 else f"{digest}-{zoom:.6g}"
        features = self.cache.get(key)
        if features is None:
            features = self._extract(source, picture, zoom)
            self.cache.put(key, features)
        return features

    def _extract(self, source: Source, picture: Image.Image | None, zoom: float) -> Features:
        if not self.extractor.reads_slides and is_slide(source):
            raise UnreadableImage("a whole slide, which only a deep-miml model reads")
        self._prepare()
        return self.extractor(picture) if picture else self.extractor.of_source(source, zoom)

    def _prepare(self) -> None:
        with self._lock:
            if not self._prepared:
                self.extractor.prepare()
                self._prepared = True


class UncachedExtractor(CachedExtractor):
    """For images of which nothing may stay on disk."""

    def __call__(
        self,
        source: Source,
        digest: str | None = None,
        picture: Image.Image | None = None,
        mpp: float | None = None,
    ) -> Features:
        return self._extract(source, picture, self.extractor.zoom(mpp))


class FeatureList(Sequence):
    """The features of many images. `unusable` gives the reason for each row that has none."""

    def __init__(
        self,
        extractor: Extractor,
        sources: Sequence[Source],
        digests: Sequence[str],
        scales: Sequence[float | None] | None = None,
    ) -> None:
        self._extract, self._sources, self._digests = CachedExtractor(extractor), sources, digests
        self._scales = scales or [None] * len(sources)
        self._held: dict[int, Features] = {}
        self.unusable: dict[int, str] = {}
        room = HELD_BYTES
        outcomes = in_parallel(
            self._attempt, range(len(sources)), lambda row: is_slide(sources[row])
        )
        for row, outcome in enumerate(track(outcomes, "Extracting features", len(sources))):
            if isinstance(outcome, str):
                self.unusable[row] = outcome
            elif (room := room - _size(outcome)) >= 0:
                self._held[row] = outcome

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, row: Any) -> Any:
        if row in self._held:
            return self._held[row]
        return self._extract(self._sources[row], self._digests[row], mpp=self._scales[row])

    def _attempt(self, row: int) -> Features | str:
        try:
            return self[row]
        except UnusableImage as error:
            return str(error)
        except UnreadableImage as error:
            raise CutisError(f"{self._sources[row]!s}: {error}") from error


def _size(features: Features) -> int:
    parts = [features] if isinstance(features, np.ndarray) else vars(features).values()
    return sum(getattr(part, "nbytes", 0) for part in parts)
