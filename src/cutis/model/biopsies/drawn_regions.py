"""Masks as lessons for a learner: what share of each instance they give to each term."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutis.data.bags import PlacedBag, stretch
from cutis.data.dataset import Case, Dataset
from cutis.data.specimens import images_of
from cutis.errors import CutisError
from cutis.evaluation.mask_key import MaskKey
from cutis.learn.deep_miml.drawn_cells import MOST_CELLS, Lesson
from cutis.learn.learner import Learner
from cutis.parallel.threads import in_parallel


def check_can_learn_from_masks(learners: Sequence[Learner]) -> None:
    if not any(learner.learns_from_masks for learner in learners):
        raise CutisError("only deep-miml can --learn-from-masks. Use it, or drop the option.")


def masked_images(cases: Dataset, row: int, X: Sequence) -> Iterator[tuple[int, Case, PlacedBag]]:
    """Yield each of a case's images that has a mask: its number in the case, itself and its bag."""
    for number, member in enumerate(cases.cases["members"][row] or [row]):
        image = (cases.images or cases).case(member)
        if image.mask and isinstance(bag := images_of(X[row])[number], PlacedBag):
            yield number, image, bag


def lessons_from(key: MaskKey, cases: Dataset, X: Sequence) -> list[Lesson]:
    """Turn the masks of these training cases, and no others, into lessons."""
    images = cases.images_of(np.arange(len(cases)))
    each = MOST_CELLS // max(images.cases["mask"].count(), 1) + 1
    columns, y = [key.labels.index(label) for label in cases.labels], cases.y

    def of_case(row: int) -> list[Lesson]:
        return [
            Lesson.of(row, number, *_shares(key, image, bag.regions, columns, y[row]), each)
            for number, image, bag in masked_images(cases, row, X)
        ]

    return [lesson for own in in_parallel(of_case, range(len(cases))) for lesson in own]


def _shares(
    key: MaskKey, image: Case, regions: np.ndarray, columns: list[int], truth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each instance that is each term, and that is other tissue: (instances, terms).

    A term that the case may have, but that nobody drew, could be anywhere. It gets neither.
    """
    tissue, terms = key.marks(image, regions)
    instances = stretch(regions, tissue.shape) + 1

    def area(pixels: np.ndarray) -> np.ndarray:
        return np.bincount(instances[pixels].ravel(), minlength=regions.max() + 2)[1:]

    whole, marked = area(np.ones_like(tissue)).clip(1), area(tissue)
    inside, outside = np.zeros((2, len(whole), len(columns)), dtype=np.float32)
    for term, column in enumerate(columns):
        if column in terms:
            inside[:, term] = area(terms[column]) / whole
        if column in terms or truth[term] == 0:
            outside[:, term] = (marked / whole - inside[:, term]).clip(0)
    return inside, outside
