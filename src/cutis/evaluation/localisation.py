"""How well evidence falls on what a mask marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutis.data.bags import CellBag, PlacedBag
from cutis.data.dataset import Case
from cutis.data.evidence_maps import paint
from cutis.evaluation.mask_key import MaskKey
from cutis.evaluation.metrics import auc


@dataclass(frozen=True)
class Localisation:
    """How well one method's evidence for one term matches the masks."""

    method: str
    trial: str
    label: str
    mask_values: list[int | str]
    images: int
    """Those whose mask holds the term and some other tissue."""
    pixel_auc: float
    """The mean over those images."""
    folds_withheld: int = 0
    """The folds whose model would not draw this map, as its score does not rest on it."""


def pixel_aucs(key: MaskKey, image: Case, bag: PlacedBag, scores: np.ndarray) -> np.ndarray:
    """Score one image's evidence for each label; NaN unless it has that and other tissue."""
    regions, aucs = bag.regions, np.full(len(key.labels), np.nan)
    tissue, terms = key.marks(image, regions)
    for label, marked in terms.items():
        if not marked[tissue].all():
            painted = paint(regions, scores[:, label], tissue.shape, isinstance(bag, CellBag))
            aucs[label] = auc(marked[tissue].astype(float), painted[tissue])
    return aucs


def localisations(
    key: MaskKey, method: str, trial: str, aucs: Sequence[np.ndarray], withheld: Sequence[int]
) -> list[Localisation]:
    """Average the images' `aucs` by label. `withheld` lists a label's number once for each fold."""
    scored = (column[~np.isnan(column)] for column in np.transpose(aucs))
    return [
        Localisation(method, trial, label, values, len(own), _mean(own), withheld.count(number))
        for number, (label, own) in enumerate(zip(key.labels, scored, strict=True))
        if (values := key.values_of(label))
    ]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else float("nan")
