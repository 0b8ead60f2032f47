"""The images that a model or an encoder was trained on, so that it is never tested on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis.data.dataset import Dataset
from cutis.errors import CutisError
from cutis.storage.archive import Stored


@dataclass(frozen=True, eq=False)
class Seen(Stored, kind="Seen"):
    """The digests and fingerprints of training images, sorted so as to hide the table's order."""

    digests: np.ndarray
    """Cut to 64 bits. They alone know ready-made bags, and pictures without detail."""
    fingerprints: np.ndarray
    version: int
    """Of the fingerprints' format."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Record the images of a dataset, which must have been `checked`."""
        from cutis.data.duplicates.fingerprints import LENGTH, VERSION

        prints = np.array(list(dataset.cases["fingerprint"].dropna()), dtype=np.uint8)
        return cls(
            np.unique(_short(dataset)), np.unique(prints.reshape(-1, LENGTH), axis=0), VERSION
        )

    def joined(self, other: Self) -> Self:
        prints = np.unique(np.vstack([self.fingerprints, other.fingerprints]), axis=0)
        return type(self)(np.union1d(self.digests, other.digests), prints, self.version)

    def marks(self, dataset: Dataset) -> np.ndarray:
        """Which cases of a checked dataset are among these images, even as altered copies."""
        from cutis.data.duplicates.fingerprints import VERSION
        from cutis.data.duplicates.search import find_repeats

        if self.version != VERSION:
            raise CutisError(
                f"the training images' fingerprints have format {self.version}, but this cutis "
                f"reads format {VERSION}. Use the version of cutis that trained the model."
            )
        marked = np.isin(_short(dataset), self.digests)
        if dataset.has_pictures:
            rest = np.flatnonzero(~marked)
            repeats = find_repeats(dataset.cases["fingerprint"].iloc[rest], self.fingerprints)
            marked[rest[repeats.rows]] = True
        return marked


def _short(dataset: Dataset) -> np.ndarray:
    return np.array([int(digest[:16], 16) for digest in dataset.cases["digest"]], dtype=np.uint64)
