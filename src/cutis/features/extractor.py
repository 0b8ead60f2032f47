"""What every extractor is."""

from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from PIL import Image

from cutis.data.bags import Bag, TokenViews
from cutis.data.dataset import Dataset
from cutis.data.duplicates.training_images import Seen
from cutis.data.images.reading import Source, read_image
from cutis.data.slides.feature_files import FeatureFile
from cutis.data.slides.slide import is_slide
from cutis.errors import CutisError
from cutis.storage.archive import Stored

Features = np.ndarray | Bag | TokenViews | FeatureFile


@dataclass(frozen=True)
class Extractor(Stored):
    """Turns one upright RGB picture into features, and learns nothing from the dataset.

    Subclasses are frozen dataclasses. Their fields are their settings, which `--set` can change
    and which key the cache. They are called from several threads at once.
    """

    revision: ClassVar[int] = 1
    """Keys the cache too: raise it when the same settings start to give other features."""

    keeps_scale: ClassVar[bool] = False
    """Whether it heeds microns per pixel."""
    reads_slides: ClassVar[bool] = False
    reads_feature_files: ClassVar[bool] = False
    """Whether it reads those, and no pictures."""
    is_cached: ClassVar[bool] = True

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the settings, so that a cluster's worker loads the weights once."""
        return _with_settings, (type(self), *(getattr(self, field.name) for field in fields(self)))

    @property
    def settings(self) -> dict[str, Any]:
        """Its fields by name. Weights that it holds are left out, as their name stands for them."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "weights"}

    @property
    def pretrained(self) -> dict[str, str]:
        """The settings that name a pretrained network."""
        return {k: name for k, name in self.settings.items() if k in ("encoder", "backbone")}

    @property
    def most_instances(self) -> int:
        """The size of its largest bag. Only a learner with an `instance_limit` asks."""
        raise NotImplementedError

    @property
    def working_mpp(self) -> float:
        """The microns per pixel at which it reads every image; 0 if it takes them as they are."""
        return 0.0

    @property
    def threads(self) -> int | None:
        """How many pictures to work on at once, if not one per core."""
        return None

    @property
    def side_needed(self) -> int | None:
        """The shorter side down to which a large JPEG may be decoded; None for full size."""
        return None

    def pinned(self) -> "Extractor":
        """Return a copy with the machine's defaults settled and paths replaced by digests.

        It is the pinned extractor that keys the cache, runs, and goes into a model file.
        """
        return self

    def suited_to(self, dataset: Dataset) -> Self:
        """Return a copy at the training data's scale, or refuse data that it cannot read."""
        if not self.reads_slides and any(map(is_slide, dataset.cases["content"])):
            raise CutisError(f"{dataset.name} holds whole slides. Use --method deep-miml.")
        return self

    def zoom(self, mpp: float | None) -> float:
        """Return how many pixels of an image at this scale make one of the extractor's."""
        return 1.0

    def of_source(self, source: Source, zoom: float) -> Features:
        """Decode an image and return its features."""
        return self.of_decoded(read_image(source, self.side_needed), source)

    def of_decoded(self, picture: Image.Image, source: Source) -> Features:
        """Return the features of a source that is already decoded, at `side_needed`."""
        return self(picture)

    def for_scoring(self) -> Self:
        """Return a copy without whatever only training needs."""
        return self

    def seen(self) -> Seen | None:
        """Return the fingerprints of the images that its weights were adapted on, if any."""
        return None

    def notes(self) -> list[str]:
        """Return the sentences about this extractor that belong in a report."""
        return []

    def prepare(self) -> None:
        """Load weights and check settings, once, before the first picture."""

    def __call__(self, picture: Image.Image) -> Features:
        """Return a picture's features, or raise UnusableImage if it shows too little."""
        raise NotImplementedError

    def with_cells(self, picture: Image.Image) -> tuple[Features, Features]:
        """Return the features, and the square grid of cells that a learner explains them by.

        The two are the same unless the features have lost their places, as a pooled vector has.
        """
        features = self(picture)
        return features, features


@lru_cache(maxsize=4)
def _with_settings(kind: type[Extractor], *settings: Any) -> Extractor:
    return kind(*settings)
