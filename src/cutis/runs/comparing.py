"""Saved runs side by side, with paired tests."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cutis.data.groups import connect
from cutis.errors import CutisError
from cutis.evaluation.intervals import Bootstrap
from cutis.evaluation.label_scores import AucDraws, LabelScores, macro, paired_gap
from cutis.evaluation.scorer import MACRO
from cutis.progress import counted
from cutis.runs.saved import AnyRun, SavedRun

COLUMNS = [
    "run", "method", "other_run", "other_method", "label", "images", "auc", "other_auc",
    "difference", "low", "high", "p_value", "note",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Entrant:
    """One method in one trial of one run."""

    run: SavedRun
    method: str
    trial: str
    answers: pd.DataFrame

    @property
    def name(self) -> str:
        return f"{self.method} ({self.trial})" if self.trial else self.method

    def keys(self, by: str) -> pd.MultiIndex:
        """Identify the answers by a column, numbering repeats, as a file may have two names."""
        values = self.run.images[by].iloc[self.answers["row"]]
        return pd.MultiIndex.from_arrays([values, values.groupby(values).cumcount()])

    def column(self, name: str, at: np.ndarray) -> np.ndarray:
        return self.run.images[name].to_numpy()[self.answers["row"].to_numpy()[at]]

    def truth(self, labels: list[str], at: np.ndarray) -> np.ndarray:
        return self.run.truth[labels].to_numpy()[self.answers["row"].to_numpy()[at]]

    def probabilities(self, labels: list[str], at: np.ndarray) -> np.ndarray:
        return self.answers[[f"p_{label}" for label in labels]].to_numpy()[at]

    def unscored(self, labels: list[str], at: np.ndarray) -> np.ndarray:
        return np.isnan(self.probabilities(labels, at)).all(axis=1)

    def draws(self, labels: list[str], at: np.ndarray, y: np.ndarray, draw: Bootstrap) -> AucDraws:
        p = self.probabilities(labels, at)
        frames = (
            pd.DataFrame(
                {"truth": truth, "p": scores, "called": np.nan, "fold": 0, "retake": False}
            )
            for truth, scores in zip(y.T, p.T, strict=True)
        )
        return macro([LabelScores(frame, np.arange(len(at)), draw) for frame in frames])


def compare(*runs: AnyRun, seed: int = 0) -> pd.DataFrame:
    """Test the differences between the methods of saved runs.

    The result has a row for each two methods of different runs, and each label: both pooled AUCs
    and their difference. Both are scored on the test images that they share, under the same
    resamples of groups. Runs that share no image get their own AUCs and no test.

    Parameters:
        runs: Two or more run folders, or results of `evaluate`.
        seed: Seeds the resamples.

    Example:
        >>> differences = cutis.compare("run", "again")[["difference", "p_value"]]
    """
    if len(runs) < 2:
        raise CutisError("give at least two runs to compare.")
    rows = []
    for earlier, later in combinations(map(SavedRun.open, runs), 2):
        questions = _questions(later, earlier)
        trials = set(earlier.predictions["trial"]) & set(later.predictions["trial"])
        for one in _entrants(later, trials):
            for other in _entrants(earlier, {one.trial} & trials):
                names = [later.name, one.name, earlier.name, other.name]
                paired = _paired(one, other, questions.values(), seed)
                for label, figures in zip(questions, paired, strict=True):
                    rows.append(dict(zip(COLUMNS, [*names, label], strict=False)) | figures)
    return pd.DataFrame(rows, columns=COLUMNS)


def _questions(one: SavedRun, other: SavedRun) -> dict[str, list[str]]:
    labels = [label for label in one.record["labels"] if label in other.record["labels"]]
    if one.job != other.job or not labels:
        raise CutisError(f"{one.name} and {other.name} have no label in common to compare on.")
    for whole, parts in ((one, other), (other, one)):
        if _splits_lesions(parts, whole):
            raise CutisError(
                f"{whole.name} answers for whole lesions, and {parts.name} for their single "
                f"photos. Evaluate {parts.name}'s method again with --per-lesion."
            )
    return {MACRO: labels} if one.job.averages_labels else {name: [name] for name in labels}


def _splits_lesions(run: SavedRun, other: SavedRun) -> bool:
    """Whether the run has a case for each photo of a lesion that is one case in the other."""
    names = set(run.images["image"])
    joined = (name.split(";") for name in other.images["image"] if ";" in name)
    return run.job.decides and any(map(names.issuperset, joined))


def _entrants(run: SavedRun, trials: set[str]) -> list[Entrant]:
    """List a run's methods in the given trials, or in all if none is given."""
    return [
        Entrant(run, str(method), str(trial), answers)
        for (trial, method), answers in run.predictions.groupby(["trial", "method"], sort=False)
        if trial in trials or not trials
    ]


def _paired(
    one: Entrant, other: Entrant, questions: Iterable[list[str]], seed: int
) -> list[dict[str, Any]]:
    hashed = all(e.run.images["sha256"].ne("").all() for e in (one, other))
    alike = one.run.hashes_first_images == other.run.hashes_first_images
    by = "sha256" if hashed and alike else "image"
    theirs = other.keys(by).get_indexer(one.keys(by))
    mine, theirs = np.flatnonzero(theirs >= 0), theirs[theirs >= 0]
    if not len(mine):
        return [_unpaired(one, other, labels) for labels in questions]
    groups = zip(one.column("group", mine), other.column("group", theirs), strict=True)
    bootstrap = Bootstrap(connect([tuple(enumerate(pair)) for pair in groups]), seed)
    return [_test(one, other, mine, theirs, labels, bootstrap) for labels in questions]


def _test(
    one: Entrant,
    other: Entrant,
    mine: np.ndarray,
    theirs: np.ndarray,
    labels: list[str],
    bootstrap: Bootstrap,
) -> dict[str, Any]:
    """Test the difference in AUC on the shared images, which are at `mine` and `theirs`."""
    y, other_y = one.truth(labels, mine), other.truth(labels, theirs)
    retaken = one.unscored(labels, mine) | other.unscored(labels, theirs)
    agreed = np.where((y == other_y) & ~retaken[:, None], y, np.nan)
    first = one.draws(labels, mine, agreed, bootstrap)
    second = other.draws(labels, theirs, agreed, bootstrap)
    gap, _, p = paired_gap(first, second)
    omitted = {
        "tested by only one run": len(one.answers) + len(other.answers) - 2 * len(mine),
        "that a run did not score, such as a retake": int(retaken.sum()),
        "whose truth differs": int((y + other_y == 1).any(axis=1).sum()),
    }
    notes = [f"without {counted(n, 'image')} {why}" for why, n in omitted.items() if n]
    figures = [len(mine), first.pooled[0], second.pooled[0], gap.value, gap.low, gap.high, p]
    return dict(zip(COLUMNS[5:], [*figures, "; ".join(notes)], strict=True))


def _unpaired(one: Entrant, other: Entrant, labels: list[str]) -> dict[str, Any]:
    aucs = {"auc": _own_auc(one, labels), "other_auc": _own_auc(other, labels)}
    return aucs | {"images": 0, "note": "no test image in common, so there is no paired test"}


def _own_auc(entrant: Entrant, labels: list[str]) -> float:
    at = np.arange(len(entrant.answers))
    bootstrap = Bootstrap(entrant.column("group", at), seed=0)
    return entrant.draws(labels, at, entrant.truth(labels, at), bootstrap).pooled[0]
