"""Keeping images that a model or its encoder remembers out of scores and thresholds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from cutis.data.dataset import Dataset
from cutis.errors import CutisError
from cutis.evaluation.overlap import whole_groups
from cutis.features.extractor import Extractor
from cutis.progress import counted

if TYPE_CHECKING:
    from cutis.model.trained import Model

FEWEST_UNSEEN = 40
"""Groups that must remain once an encoder's own images are left out."""


def unseen_by(model: "Model", dataset: Dataset) -> Dataset:
    """Takes a checked dataset."""
    seen = model.card.has_seen(dataset) | _adapted_on([model.extractor], dataset)
    related = whole_groups(dataset, seen)
    if related.all():
        plain = " with --encoder dinov2-small" if model.extractor and model.extractor.seen() else ""
        raise CutisError(
            f"{model.name} was trained on these images or their groups, so nothing is left to "
            f"test. Use other data, or drop --model to cross-validate{plain}."
        )
    dataset = dataset.without(seen, "the test image repeats a training image")
    reason = "the test image shares a patient or lesion with a training image"
    return dataset.without(related[~seen], reason)


def new_to_encoders(dataset: Dataset, extractors: Iterable[Extractor | None]) -> Dataset:
    """Such images are left out of fitting too: a head would learn to overtrust their features."""
    remembered = whole_groups(dataset, _adapted_on(extractors, dataset))
    if not remembered.any():
        return dataset
    if len(np.unique(dataset.groups[~remembered])) < FEWEST_UNSEEN:
        raise CutisError(
            f"the encoder was adapted on {counted(remembered.sum(), 'image')} of these "
            f"{len(dataset):,}, or on their lesions, and fewer than {FEWEST_UNSEEN} patients or "
            "lesions remain. Results would be too good. Use --encoder dinov2-small."
        )
    return dataset.without(remembered, "the encoder was adapted on the image or its group")


def _adapted_on(extractors: Iterable[Extractor | None], dataset: Dataset) -> np.ndarray:
    marked = np.zeros(len(dataset), dtype=bool)
    for extractor in set(extractors):
        if extractor and (seen := extractor.seen()):
            marked |= seen.marks(dataset)
    return marked
