"""The extractor for slides that another tool has already encoded."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from cutis.data.dataset import Dataset
from cutis.data.images.reading import Source
from cutis.data.slides.feature_files import FeatureFile, Recipe
from cutis.errors import UnreadableImage, UnusableImage
from cutis.features.extractor import Extractor


@dataclass(frozen=True)
class StoredFeatures(Extractor, kind="StoredFeatures"):
    """Opens an HDF5 file as a bag, and refuses one that was made unlike the training files."""

    reads_feature_files: ClassVar[bool] = True
    is_cached: ClassVar[bool] = False

    width: int = 0
    network: str = ""
    magnification: float = 0.0
    patch_size: float = 0.0

    @classmethod
    def of(cls, dataset: Dataset) -> tuple[Self, list[int]]:
        """Take the commonest recipe of the dataset's files, and give each one's patch count."""
        files = []
        for path in dataset.cases["content"]:
            with suppress(UnreadableImage):  # Checking lists all such files together.
                files.append(FeatureFile.open(path))
        stated = zip(*(file.recipe for file in files if file.patches), strict=True)
        usual = (Counter(filter(None, own) if any(own) else own).most_common(1) for own in stated)
        return cls(*(value for ((value, _),) in usual)), [file.patches for file in files]

    def of_source(self, source: Source, zoom: float) -> FeatureFile:
        assert isinstance(source, Path)
        file = FeatureFile.open(source)
        if not file.patches:
            raise UnusableImage("blank: the file holds no patch")
        if any(a and b and a != b for a, b in zip(file.recipe, self._recipe, strict=True)):
            raise UnreadableImage(
                f"it has {_in_words(file.recipe)}, but the model reads {_in_words(self._recipe)}. "
                "Encode every slide in the same way"
            )
        return file

    def notes(self) -> list[str]:
        return [
            f"It reads HDF5 files with {_in_words(self._recipe)}. Whether their encoder was "
            "trained on these slides is not known."
        ]

    @property
    def _recipe(self) -> Recipe:
        return Recipe(**self.settings)


def _in_words(recipe: Recipe) -> str:
    width, network, magnification, patch_size = recipe
    parts = (
        f"{width:,} features per patch",
        patch_size and f"of {patch_size:g} px",
        magnification and f"at {magnification:g}x",
        network and f"from {network}",
    )
    return " ".join(part for part in parts if part)
