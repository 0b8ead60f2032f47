"""What a model knows about its own training."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutis import __version__
from cutis.data.dataset import Dataset
from cutis.data.seen import Seen
from cutis.stored import Stored


@dataclass(frozen=True, eq=False)
class ModelCard(Stored):
    """Counts and fingerprints only: no name, id or path."""

    labels: list[str]
    policy: str
    images: int
    groups: int
    prevalence: np.ndarray
    """(labels,) among the training images whose label is known."""
    seen: Seen
    version: str

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(
            labels=dataset.labels,
            policy=dataset.policy,
            images=len(dataset),
            groups=len(np.unique(dataset.groups)),
            prevalence=dataset.truth.mean().to_numpy(),
            seen=Seen.of(dataset),
            version=__version__,
        )

    def text(self) -> list[str]:
        """The card as plain paragraphs."""
        return [
            f"Trained by cutis {self.version} on {self.images:,} images in {self.groups:,} groups "
            f"(patients, lesions or slides), for: {', '.join(self.labels)}.",
            "Research and triage support, never a diagnosis.",
        ]

    def has_seen(self, dataset: Dataset) -> np.ndarray:
        """Which cases of a checked dataset repeat a training image, even as an altered copy."""
        return self.seen.marks(dataset)
