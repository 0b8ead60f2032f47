"""What a model knows about its own training."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis import __version__
from cutis.data.dataset import Dataset
from cutis.data.duplicates.training_images import Seen
from cutis.storage.archive import Stored


@dataclass(frozen=True, eq=False)
class ModelCard(Stored, kind="ModelCard"):
    """Counts and fingerprints only: no name, id or path."""

    labels: list[str]
    policy: str
    images: int
    groups: int
    prevalence: np.ndarray
    """(labels,) among the training images whose label is known."""
    seen: Seen
    version: str
    notes: list[str]
    """Further paragraphs: the encoder, credit, held-out results."""

    @classmethod
    def of(cls, dataset: Dataset, notes: list[str]) -> Self:
        return cls(
            labels=dataset.labels,
            policy=dataset.policy,
            images=len(dataset),
            groups=len(np.unique(dataset.groups)),
            prevalence=dataset.truth.mean().to_numpy(),
            seen=Seen.of(dataset),
            version=__version__,
            notes=notes,
        )

    def text(self) -> list[str]:
        """The model card, in paragraphs."""
        return [
            "Research and triage support, never a diagnosis.",
            f"Trained with cutis {self.version} on {self.images:,} images in {self.groups:,} "
            f"groups of a patient, lesion or slide. Share of positives: "
            f"{_shares(self.labels, self.prevalence)}. Where cases are rarer than that, its "
            "probabilities run too high.",
            *self.notes,
        ]

    def recalibrated_on(self, dataset: Dataset) -> Self:
        note = (
            f"Recalibrated on {len(dataset):,} local images, with these shares of positives: "
            f"{_shares(self.labels, dataset.truth.mean().to_numpy())}. Its probabilities and "
            "thresholds now follow those cases, and not what the other paragraphs describe."
        )
        return replace(self, seen=self.seen.joined(Seen.of(dataset)), notes=[note, *self.notes])

    def has_seen(self, dataset: Dataset) -> np.ndarray:
        """Which cases of a checked dataset repeat a training image, even as an altered copy."""
        return self.seen.marks(dataset)


def _shares(labels: list[str], prevalence: np.ndarray) -> str:
    return ", ".join(f"{name} {p:.0%}" for name, p in zip(labels, prevalence, strict=True))
