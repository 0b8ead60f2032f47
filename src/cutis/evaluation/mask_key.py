"""Which term each number or class in a dataset's masks stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cutis.data.bags import stretch
from cutis.data.dataset import Case, Dataset
from cutis.data.images.drawings import UNDRAWN, Drawing
from cutis.data.images.masks import read_mask
from cutis.data.tables.cells import column_key, value_key
from cutis.errors import CutisError, check_choice
from cutis.evaluation.metrics import auc
from cutis.parallel.threads import in_parallel
from cutis.progress import log

OTHER, BACKGROUND = "other", "background"
"""The meanings of a value that is tissue but no term, and of one that is to be left out."""
LEAST_AGREEMENT = 0.95
Meanings = dict[int | str, str]


class Marks(NamedTuple):
    """What one image's mask says, pixel by pixel."""

    tissue: np.ndarray
    """(height, width): the pixels that are no background."""
    terms: dict[int, np.ndarray]
    """For each label that the mask shows, by its number, its pixels."""


@dataclass(frozen=True)
class MaskKey:
    """What masks' values mean. A value that it lacks is background, and is left out."""

    labels: list[str]
    meanings: Meanings

    @classmethod
    def of(
        cls, dataset: Dataset, given: Mapping[int | str, str] | None, needed: bool = False
    ) -> Self | None:
        """Read the masks of a checked dataset, refusing a bad one, and settle what values mean.

        Where no mask shows a term, it gives None or, if the masks are `needed`, refuses.
        """
        rows = np.flatnonzero(dataset.cases["mask"].notna())
        if (given or needed) and not len(rows):
            option = "--learn-from-masks" if needed else "--mask-value"
            raise CutisError(f"{option} needs annotation data with a mask column.")
        if not len(rows):
            return None
        contents = list(in_parallel(_contents, map(dataset.case, rows.tolist())))
        drawn = [own for own in contents if isinstance(own, set)]
        areas = {row: own for row, own in zip(rows, contents, strict=True) if isinstance(own, dict)}
        meanings = _parsed(given or {}, dataset.labels, set().union(*drawn), bool(areas))
        if areas and not any(isinstance(value, int) for value in meanings):
            meanings |= _inferred([*areas.values()], dataset.y[[*areas]], dataset.labels)
        meanings = _of_classes(drawn, dataset.labels, meanings) | meanings
        meanings = {value: term for value, term in meanings.items() if term != BACKGROUND}
        if set(meanings.values()).isdisjoint(dataset.labels):
            if needed:
                raise CutisError("no mask value follows a term. Name them with --mask-value.")
            log.warning(
                "No mask value follows a term, so evidence is not scored. Add --mask-value."
            )
            return None
        key = ", ".join(sorted(f"{value}={term}" for value, term in meanings.items()))
        log.info("Mask values: %s; any other is background. --mask-value changes this.", key)
        return cls(dataset.labels, meanings)

    def values_of(self, label: str) -> list[int | str]:
        own = (value for value, term in self.meanings.items() if term == label)
        return sorted(own, key=lambda value: (isinstance(value, str), value))

    def marks(self, image: Case, regions: np.ndarray) -> Marks:
        """Read an image's mask. `regions` is its bag's, and tells undrawn tissue from glass."""
        mask = read_mask(image)
        tissue = mask.where(self.meanings)
        if isinstance(mask, Drawing):
            tissue &= (stretch(regions, tissue.shape) >= 0) | mask.where(mask.edges)
        values = {k: own for k, label in enumerate(self.labels) if (own := self.values_of(label))}
        terms = ((k, mask.where(own) & tissue) for k, own in values.items())
        return Marks(tissue, {k: pixels for k, pixels in terms if pixels.any()})


def _contents(image: Case) -> set[str] | dict[int, float]:
    """A drawing's classes, or the area of each number in a label image."""
    mask = read_mask(image)
    return set(mask.edges) if isinstance(mask, Drawing) else mask.areas()


def _parsed(
    given: Mapping[int | str, str], labels: list[str], classes: set[str], has_numbers: bool
) -> Meanings:
    meanings: Meanings = {}
    for value, term in given.items():
        meaning, name = " ".join(term.lower().split()), value_key(str(value))
        check_choice("term", meaning, [*labels, OTHER, BACKGROUND])
        if name in classes or (classes and name == UNDRAWN):
            meanings[name] = meaning
        elif not has_numbers:
            check_choice("class in --mask-value", name, [*sorted(classes), UNDRAWN])
        elif not name.isdecimal():
            raise CutisError(f'--mask-value "{value}={term}" is not NUMBER=TERM, such as 0=tumor.')
        if has_numbers and name.isdecimal():
            meanings[int(name)] = meaning
    return meanings


def _of_classes(drawn: list[set[str]], labels: list[str], given: Meanings) -> Meanings:
    """Match drawings' classes to the terms by name.

    Where most drawings have one class, as outlines of a tumour do, the rest is other tissue.
    """
    known = {column_key(term): term for term in (OTHER, *labels)}
    classes = sorted(set().union(*drawn) - given.keys())
    meanings: Meanings = {c: known[column_key(c)] for c in classes if column_key(c) in known}
    if unknown := [name for name in classes if name not in meanings]:
        log.warning(
            'Drawn classes that are no term, and so left out: %s. Add --mask-value "%s=TERM".',
            ", ".join(unknown[:12]),
            unknown[0],
        )
    compared = sum(len(own & {*meanings, *given} - {UNDRAWN}) > 1 for own in drawn)
    return meanings | ({UNDRAWN: OTHER} if 2 * compared < sum(map(bool, drawn)) else {})


def _inferred(areas: list[dict[int, float]], y: np.ndarray, labels: list[str]) -> Meanings:
    """Guess each term's mask value: the one whose area tells which images have the term."""
    values = sorted(set().union(*areas))[:256]
    shares = np.array([[own.get(value, 0.0) for own in areas] for value in values])
    agreement = np.nan_to_num([[auc(truth, share) for truth in y.T] for share in shares])
    return {
        values[row]: label
        for column, label in enumerate(labels)
        if agreement[row := agreement[:, column].argmax(), column] >= LEAST_AGREEMENT
        and agreement[row].argmax() == column
    }
