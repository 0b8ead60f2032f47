"""How well evidence falls on what a mask marks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cutis.data.bags import CellBag, PlacedBag
from cutis.data.dataset import Case, Dataset
from cutis.data.evidence_maps import paint
from cutis.data.images.masks import read_mask
from cutis.errors import CutisError, check_choice
from cutis.evaluation.metrics import auc
from cutis.parallel.threads import in_parallel
from cutis.progress import log

OTHER = "other"
"""Names a mask value that is tissue, but no term."""
LEAST_AGREEMENT = 0.95
MOST_STRETCH = 0.05


@dataclass(frozen=True)
class Localisation:
    """How well one method's evidence for one term matches the masks."""

    method: str
    trial: str
    label: str
    mask_values: list[int]
    images: int
    """Those whose mask holds the term and some other tissue."""
    pixel_auc: float
    """The mean over those images."""


@dataclass(frozen=True)
class MaskKey:
    """What a mask's values mean. A value that it lacks is background, and is never scored."""

    labels: list[str]
    meanings: dict[int, str]

    @classmethod
    def of(cls, dataset: Dataset, given: Mapping[int | str, str] | None) -> Self | None:
        """Read the masks of a checked dataset, refusing a bad one, and settle what values mean."""
        rows = np.flatnonzero(dataset.cases["mask"].notna())
        if given and not len(rows):
            raise CutisError("--mask-value needs annotation data with a mask column.")
        if not len(rows):
            return None
        meanings = _parsed(given or {}, dataset.labels)
        areas = list(in_parallel(_areas, map(dataset.case, rows.tolist())))
        meanings = meanings or _inferred(areas, dataset.y[rows], dataset.labels)
        if not meanings:
            log.warning(
                "No mask value follows a term, so evidence is not scored. Add --mask-value."
            )
            return None
        key = ", ".join(f"{value}={term}" for value, term in sorted(meanings.items()))
        log.info("Mask values: %s; any other is background. --mask-value changes this.", key)
        return cls(dataset.labels, meanings)

    def values_of(self, label: str) -> list[int]:
        return sorted(value for value, term in self.meanings.items() if term == label)

    def pixel_aucs(self, mask: Path, bag: PlacedBag, scores: np.ndarray) -> list[float]:
        """Score one image's evidence for each label; NaN unless it has that and other tissue."""
        values = read_mask(mask)
        tissue, regions = np.isin(values, list(self.meanings)), bag.regions

        def of_label(label: str, own: np.ndarray) -> float:
            marked = np.isin(values[tissue], self.values_of(label))
            if marked.all() or not marked.any():
                return np.nan
            painted = paint(regions, own, values.shape, isinstance(bag, CellBag))
            return auc(marked.astype(float), painted[tissue])

        return list(map(of_label, self.labels, scores.T))

    def summed_up(self, method: str, trial: str, aucs: Sequence[list[float]]) -> list[Localisation]:
        columns = np.reshape(aucs, (-1, len(self.labels))).T
        scored = (column[~np.isnan(column)] for column in columns)
        return [
            Localisation(method, trial, label, self.values_of(label), len(own), _mean(own))
            for label, own in zip(self.labels, scored, strict=True)
            if self.values_of(label)
        ]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else float("nan")


def _parsed(given: Mapping[int | str, str], labels: list[str]) -> dict[int, str]:
    meanings = {}
    for value, term in given.items():
        if not str(value).isdecimal():
            raise CutisError(f'--mask-value "{value}={term}" is not NUMBER=TERM, such as 0=tumor.')
        meanings[int(value)] = " ".join(term.lower().split())
        check_choice("term", meanings[int(value)], [*labels, OTHER])
    return meanings


def _areas(case: Case) -> dict[int, float]:
    """Measure the share of one image's mask that each value covers."""
    assert case.mask
    mask = read_mask(case.mask)
    shapes = sorted(mask.shape), sorted(case.size)
    if abs(np.log(np.divide(*shapes[0]) / np.divide(*shapes[1]))) > MOST_STRETCH:
        raise CutisError(
            f"{case.place}: the mask {case.mask.name} has another shape than its image."
        )
    values, counts = np.unique(mask, return_counts=True)
    return dict(zip(values.tolist(), counts / mask.size, strict=True))


def _inferred(areas: list[dict[int, float]], y: np.ndarray, labels: list[str]) -> dict[int, str]:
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
