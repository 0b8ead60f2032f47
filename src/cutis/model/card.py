"""What a model knows about its own training."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutis._version import __version__
from cutis.data.dataset import Dataset
from cutis.data.duplicates.training_images import Seen
from cutis.storage.archive import Stored

PURPOSE = "Research and triage support, never a diagnosis."


@dataclass(frozen=True)
class CardResult(Stored, kind="CardResult"):
    """How a model did on some held-out images: one row of its card's table."""

    trial: str
    """How the images were held out. The rows of one trial make one table."""
    subset: str
    figures: tuple[tuple[str, str], ...]
    """Each figure's name, and its value as it is written."""

    def text(self) -> str:
        figures = "; ".join(f"{name} {value}" for name, value in self.figures)
        return f"{self.trial}, {self.subset}: {figures}."


@dataclass(frozen=True, eq=False)
class ModelCard(Stored, kind="ModelCard"):
    """What a model was trained on, as counts and fingerprints, with no name, id or path."""

    labels: list[str]
    policy: str
    images: int
    groups: int
    prevalence: np.ndarray
    """(labels,) among the training images whose label is known."""
    seen: Seen
    version: str
    notes: list[str]
    """Further paragraphs on its training, such as the encoder and the thresholds."""
    cautions: tuple[str, ...] = ()
    """What everyone who uses it must know, before anything else."""
    results: tuple[CardResult, ...] = ()
    credit: str = ""
    """Whose data it learnt from, and its licence."""

    @classmethod
    def of(cls, dataset: Dataset, notes: list[str]) -> Self:
        return cls(
            labels=dataset.labels,
            policy=dataset.policy,
            images=len(dataset),
            groups=dataset.count_groups(),
            prevalence=dataset.truth.mean().to_numpy(),
            seen=Seen.of(dataset),
            version=__version__,
            notes=notes,
        )

    def text(self) -> list[str]:
        """The model card, in paragraphs."""
        results = [result.text() for result in self.results]
        return [PURPOSE, *self.cautions, *self.training(), *results, *filter(None, [self.credit])]

    def training(self) -> list[str]:
        """The paragraphs on how the model was made."""
        return [
            f"Trained with cutis {self.version} on {self.images:,} images in {self.groups:,} "
            f"groups of a patient, lesion or slide. Share of positives: "
            f"{_shares(self.labels, self.prevalence)}. Where cases are rarer than that, its "
            "probabilities run too high.",
            *self.notes,
        ]

    def recalibrated_on(self, dataset: Dataset, outcome: str) -> Self:
        note = (
            f"Recalibrated on {len(dataset):,} local images, with these shares of positives: "
            f"{_shares(self.labels, dataset.truth.mean().to_numpy())}. Its probabilities and "
            "thresholds now follow those cases, and not what the other paragraphs describe. "
            f"{outcome}"
        )
        seen = self.seen.joined(Seen.of(dataset))
        return replace(self, seen=seen, cautions=(note, *self.cautions))

    def has_seen(self, dataset: Dataset) -> np.ndarray:
        """Which cases of a checked dataset repeat a training image, even as an altered copy."""
        return self.seen.marks(dataset)


def _shares(labels: list[str], prevalence: np.ndarray) -> str:
    return ", ".join(f"{name} {p:.0%}" for name, p in zip(labels, prevalence, strict=True))
