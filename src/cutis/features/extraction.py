"""Running an extractor over images, through the cache."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

from PIL import Image

from cutis.data.images.reading import (
    NOT_A_PHOTO,
    NOT_A_PICTURE,
    Source,
    as_source,
    cache_key,
    content_digest,
)
from cutis.data.images.scales import recorded_scale
from cutis.data.slides.feature_files import is_feature_file
from cutis.data.slides.slide import is_slide
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.features.extractor import Extractor, Features
from cutis.features.feature_cache import FeatureCache, HeldFeatures
from cutis.parallel.cluster import anywhere
from cutis.progress import track

_PREPARING = threading.Lock()
"""One for the process, as the tasks on a cluster's worker share their extractor."""


class Wanted(NamedTuple):
    source: Source
    digest: str | None
    mpp: float | None


class CachedExtractor:
    """Runs an extractor through the cache, and loads its weights only at the first miss.

    Unless it `keeps`, it passes the cache by, for images of which nothing may stay on disk.
    """

    def __init__(self, extractor: Extractor, keeps: bool = True) -> None:
        self.extractor, self.keeps = extractor, keeps
        self.cache = FeatureCache(extractor)
        self._prepared = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prepared": False}

    def __call__(
        self,
        source: Source | str | PathLike[str],
        digest: str | None = None,
        picture: Image.Image | None = None,
        mpp: float | None = None,
    ) -> Features:
        """Return one image's features. `picture` is the source, if it is already decoded."""
        source = as_source(source)
        mpp = mpp or (recorded_scale(source) if self.extractor.keeps_scale else None)
        self._check_kind(source)
        if not self.keeps or self.extractor.reads_feature_files:  # Those are their own cache.
            return self._extract(source, picture, self.extractor.zoom(mpp))
        key = self._key(Wanted(source, digest or content_digest(source), mpp))
        features = self.cache.get(key)
        if features is None:
            if digest and digest != content_digest(source):  # The key would be another picture's.
                raise UnreadableImage("the file changed during this run")
            features = self._extract(source, picture, self.extractor.zoom(mpp))
            self.cache.put(key, features)
        return features

    def stored(self, image: Wanted) -> Features | None:
        with suppress(UnreadableImage, UnusableImage):  # Extracting it gives the reason.
            return self.cache.get(self._key(image))
        return None

    def each(self, images: Sequence[Wanted]) -> Generator[Features | CutisError, None, None]:
        """Yield each image's features, or its error. The work goes to the cluster, if any."""
        outcomes = anywhere(
            partial(_attempt, self),
            images,
            lambda image: is_slide(image.source),
            self.extractor.threads,
        )
        return track(outcomes, "Extracting features", len(images))

    def _check_kind(self, source: Source) -> None:
        if self.extractor.reads_feature_files and not is_feature_file(source):
            raise UnreadableImage("this model was trained on stored features, and reads .h5 files")
        if is_feature_file(source) and not self.extractor.reads_feature_files:
            raise UnreadableImage(NOT_A_PICTURE)

    def _key(self, image: Wanted) -> str:
        content = cache_key(image.source, f"{image.digest}")
        zoom = self.extractor.zoom(image.mpp)
        return content if zoom == 1 else f"{content}-{zoom:.6g}"

    def _extract(self, source: Source, picture: Image.Image | None, zoom: float) -> Features:
        if not self.extractor.reads_slides and is_slide(source):
            raise UnreadableImage(NOT_A_PHOTO)
        if not self._prepared:
            with _PREPARING:
                self.extractor.prepare()
            self._prepared = True
        if picture:
            return self.extractor.of_decoded(picture, source)
        return self.extractor.of_source(source, zoom)


class FeatureList(Sequence):
    """The features of many images. `unusable` gives the reason for each row that has none."""

    def __init__(
        self,
        extractor: Extractor,
        sources: Sequence[Source],
        digests: Sequence[str],
        scales: Sequence[float | None] | None = None,
    ) -> None:
        self._extract, self._held = CachedExtractor(extractor), HeldFeatures()
        self._images = list(map(Wanted, sources, digests, scales or [None] * len(sources)))
        self.unusable: dict[int, str] = {}
        missing = self._hold_stored()
        with closing(self._extract.each([self._images[row] for row in missing])) as outcomes:
            for outcome, row in zip(outcomes, missing, strict=True):
                if isinstance(outcome, UnusableImage):
                    self.unusable[row] = str(outcome)
                elif isinstance(outcome, CutisError):
                    raise CutisError(f"{sources[row]!s}: {outcome}")
                else:
                    self._held.put(row, outcome)

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, row: Any) -> Any:
        features = self._held.get(row)
        if features is None:
            source, digest, mpp = self._images[row]
            features = self._extract(source, digest, mpp=mpp)
            self._held.put(row, features)
        return features

    def _hold_stored(self) -> list[int]:
        """Load the features that are cached, and return the rows of those that are not.

        Threads would only slow this, as it holds the interpreter lock.
        """
        missing = []
        for row, image in enumerate(track(self._images, "Reading stored features", len(self))):
            if (features := self._extract.stored(image)) is None:
                missing.append(row)
            else:
                self._held.put(row, features)
        return missing


def _attempt(extract: CachedExtractor, image: Wanted) -> Features | CutisError:
    try:
        return extract(image.source, image.digest, mpp=image.mpp)
    except (UnreadableImage, UnusableImage) as error:
        return type(error)(str(error))  # Without the traceback, which holds the file's bytes.
