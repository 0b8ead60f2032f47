"""Leaving out the images that would make a model look better than it is."""

from collections.abc import Iterable, Sequence

import numpy as np

from cutis.data.dataset import ADDED, HELD_OUT, Dataset
from cutis.errors import CutisError
from cutis.evaluation.audit.overlap import repeats, shared_with_training, whole_groups
from cutis.features.extractor import Extractor
from cutis.model.trained import Model
from cutis.progress import counted

FEWEST_UNSEEN = 40
"""Groups that must remain once an encoder's own images are left out."""
TIES = {
    HELD_OUT: ("the test image", "a training image"),
    ADDED: ("the added image", "an image of the main data"),
}
"""For each role that must be apart from the others, what a reason calls the two sides."""


def without_leaks(
    dataset: Dataset,
    extractors: Sequence[Extractor | None],
    model: Model | None,
    separate_ids: bool,
) -> Dataset:
    """Leave out of a checked dataset what the saved `model` has seen.

    With no model, leave out the held-out and added images that are tied to the others, and then
    whatever an encoder was adapted on.
    """
    if model:
        return _unseen_by(model, dataset)
    for role in TIES:
        if (dataset.cases["role"] == role).any():
            dataset = _apart(dataset, role, separate_ids)
    return new_to_encoders(dataset, extractors)


def _apart(dataset: Dataset, role: str, separate_ids: bool) -> Dataset:
    """Leave out the rows of this role that are tied to the rows of another."""
    own = (dataset.cases["role"] == role).to_numpy()
    rest, part = dataset.take(np.flatnonzero(~own)), dataset.take(np.flatnonzero(own))
    repeated, shared = np.zeros((2, len(dataset)), dtype=bool)
    repeated[own], shared[own] = repeats(rest, part), shared_with_training(rest, part, separate_ids)
    if role == HELD_OUT and (repeated | shared)[own].all():
        raise CutisError(
            "no test image is left once those that share a patient, lesion or photo with the "
            "training data are left out. If the same ids are other people, add --separate-ids."
        )
    return _without_tied(dataset, role, repeated, shared)


def _without_tied(dataset: Dataset, role: str, repeated: np.ndarray, shared: np.ndarray) -> Dataset:
    one, other = TIES[role]
    dataset = dataset.without(repeated, f"{one} repeats {other}")
    return dataset.without(shared[~repeated], f"{one} shares a patient or lesion with {other}")


def _unseen_by(model: Model, dataset: Dataset) -> Dataset:
    """Leave out the images that the model or its encoder learnt from, with their groups."""
    seen = model.card.has_seen(dataset) | _adapted_on([model.extractor], dataset)
    related = whole_groups(dataset, seen)
    if related.all():
        plain = " with --encoder dinov2-small" if model.extractor and model.extractor.seen() else ""
        raise CutisError(
            f"{model.name} was trained on these images or their groups, so nothing is left to "
            f"test. Use other data, or drop --model to cross-validate{plain}."
        )
    return _without_tied(dataset, HELD_OUT, seen, related)


def new_to_encoders(dataset: Dataset, extractors: Iterable[Extractor | None]) -> Dataset:
    """Leave out the images that an encoder was adapted on, with their groups.

    They are left out of fitting too, as a head would learn to overtrust their features.
    """
    remembered = whole_groups(dataset, _adapted_on(extractors, dataset))
    if not remembered.any():
        return dataset
    if dataset.count_groups(~remembered) < FEWEST_UNSEEN:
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
