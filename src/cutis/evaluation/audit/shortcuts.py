"""How well a label is predicted by things that say nothing of the tissue."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.evaluation.intervals import Bootstrap, Estimate, auc_estimate
from cutis.evaluation.metrics import coarse_ranks, weighted_auc
from cutis.evaluation.splits import Split, inner_splits

FOLDS = 5
FEWEST_GROUPS = 5
"""Of positives, and of negatives."""
PRIOR_IMAGES = 5
"""How strongly a cell's rate is pulled towards the overall one."""
NOTABLE = 0.55
"""The AUC that a whole interval must exceed, with a margin as many cues and labels are tried."""


class Shortcut(NamedTuple):
    cue: str
    label: str
    auc: Estimate

    @property
    def notable(self) -> bool:
        return self.auc.low > NOTABLE

    def __str__(self) -> str:
        auc = f"{self.auc.value:.2f} ({self.auc.low:.2f} to {self.auc.high:.2f})"
        return f"{self.cue} alone predicts {self.label} with AUC {auc}"


def shortcuts_of(dataset: Dataset, seed: int = 0) -> list[Shortcut]:
    """Measure how well each cue that varies predicts each label, as an AUC on grouped folds.

    A cue sorts images into cells, and an image scores the label's rate in its cell among the other
    folds. So simple a rule gives a lower bound on what a model could learn from the cue.
    """
    if dataset.count_groups() < 2:
        return []
    splits = inner_splits(dataset.y, dataset.groups, FOLDS, seed)
    bootstrap = Bootstrap(dataset.groups, seed)
    return [
        Shortcut(cue, label, _auc(cells, truth, splits, bootstrap))
        for cue, cells in _cues(dataset).items()
        if cells.any()
        for label, truth in zip(dataset.labels, dataset.y.T, strict=True)
    ]


def _cues(dataset: Dataset) -> dict[str, np.ndarray]:
    """Sort the images into numbered cells by each cue. No label helps to draw the cells."""
    cases = dataset.cases
    cues = {"source": pd.factorize(cases["source"])[0]}
    if not dataset.has_bags:
        width, height = np.stack(list(cases["size"])).astype(float).T
        cues["image size"] = _cells(width * height, width / height)
    if dataset.has_pictures:
        red, green, blue = np.stack(list(cases["border"])).astype(float).T
        cues["black frame"] = _cells(cases["frame"].to_numpy())
        cues["border colour"] = _cells(red + green + blue, red - green, green - blue)
    return cues | {"number of images per case": _cells(np.bincount(dataset.groups)[dataset.groups])}


def _cells(*measures: np.ndarray) -> np.ndarray:
    """Cut measures into a grid of quantiles, about 20 images a cell. A common value is a band."""
    bands = int(np.clip((len(measures[0]) / 20) ** (1 / len(measures)), 2, 20))
    ranks = [pd.Series(measure).rank() - 0.5 for measure in measures]
    grid = np.column_stack(ranks) * bands // len(measures[0])
    return np.unique(grid, axis=0, return_inverse=True)[1].ravel()


def _auc(
    cells: np.ndarray, truth: np.ndarray, splits: list[Split], bootstrap: Bootstrap
) -> Estimate:
    rarer = min(bootstrap.count_groups(np.flatnonzero(truth == value)) for value in (0, 1))
    if rarer < FEWEST_GROUPS:
        return Estimate()
    known, scores = ~np.isnan(truth), np.zeros(len(truth))
    for train, test in splits:
        train = train[known[train]]
        count = partial(np.bincount, cells[train], minlength=cells.max() + 1)
        # Scoring the excess over each fold's own rate lets the folds be pooled.
        excess = count(weights=truth[train] - truth[train].mean()) / (count() + PRIOR_IMAGES)
        scores[test] = excess[cells[test]].round(9)
    draws = bootstrap.draws(weighted_auc, np.flatnonzero(known), truth, coarse_ranks(truth, scores))
    return auc_estimate(draws, rarer)
