"""Facts about a lesion or its patient, such as age and site, as numbers for a learner.

A model file keeps a covariate's name and averages. It keeps no cell's text.
"""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.layouts import known
from cutis.data.tables.cells import column_key, fold, is_blank, yes_or_no
from cutis.data.tables.table import Table
from cutis.errors import CutisError
from cutis.evaluation.subgroups import identifies
from cutis.storage.archive import Stored

FEWEST_GROUPS = 5
"""The patients or lesions that must share a category before it is learnt."""
MOST_CATEGORIES = 30
FURTHEST, IMPLAUSIBLE = 3, 10
"""In deviations from the mean: where a number's effect ends, and where it is taken for a slip."""
NUMBER = re.compile(r"[<>≤≥~]?=? ?(-?\d*[.,]?\d+(?:e[-+]?\d+)?) ?(?:\+|y|yrs?|years?|mm)?")
"""Also as 85+, <5 or 40 years."""
AMBIGUOUS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
"""1,200 may have a decimal comma, or one for thousands."""
SYNONYMS = {"f": "female", "w": "female", "woman": "female", "m": "male", "man": "male"}
ABSENT = ("none", "nil")
"""Elsewhere these stand for a blank. Among categories they are an answer, as in "symptoms"."""
AFTER_DIAGNOSIS = re.compile(
    r"(diagnosis|iddx)(\d|full)|mel(thickmm|class|type|ulcer|mitoticindex)|nevustype|melanocytic"
    r"|biopsed|concomitantbiopsy|management|" + "|".join(known.PROVENANCE)
)
"""The public datasets' columns that are filled in once the diagnosis is known."""


@dataclass(frozen=True, eq=False)
class Quantity(Stored, kind="Quantity"):
    """A covariate of numbers, which it standardises."""

    name: str
    mean: float
    deviation: float
    signed: bool
    """Whether it can be negative. If not, -1 is somebody's mark for a gap."""
    width = 1

    @classmethod
    def fit(cls, name: str, numbers: np.ndarray) -> Self:
        usual = np.clip(numbers, *np.quantile(numbers, [0.025, 0.975]))
        usual = usual if np.ptp(usual) else numbers
        mean, deviation = (float(f"{value:.3g}") for value in (usual.mean(), usual.std() or 1))
        return cls(name, mean, deviation, bool((numbers < -1).any() or (numbers < 0).mean() > 0.25))

    def encode(self, cell: str) -> np.ndarray:
        number = _number(cell)
        standard = (number - self.mean) / self.deviation
        usable = abs(standard) < IMPLAUSIBLE and (self.signed or number >= 0)
        return np.clip([standard if usable else np.nan], -FURTHEST, FURTHEST)


@dataclass(frozen=True, eq=False)
class Categories(Stored, kind="Categories"):
    """A covariate of names, each marked in a column of its own.

    The marks are centred on the lesions that have a value. So a gap, which counts as 0, is the
    average, and a learner cannot read anything into whether a form was filled in.
    """

    name: str
    digests: list[str]
    """Of each category's text."""
    shares: np.ndarray

    @classmethod
    def fit(cls, name: str, cells: pd.Series, groups: np.ndarray) -> Self:
        digests = cells.map({cell: _digest(cell) for cell in cells.unique()}).to_numpy()
        sharers = pd.Series(groups).groupby(digests).nunique().drop("", errors="ignore")
        common = list(sharers[sharers >= FEWEST_GROUPS].nlargest(MOST_CATEGORIES).index)
        counts = pd.Series(digests).value_counts()[common].to_numpy()
        return cls(name, common, counts / max(counts.sum(), 1))

    @property
    def width(self) -> int:
        return len(self.digests)

    def encode(self, cell: str) -> np.ndarray:
        marks = np.array(self.digests, dtype=str) == _digest(cell)
        return marks - self.shares if marks.any() else np.full(self.width, np.nan)


Covariate = Quantity | Categories


def learn_covariates(dataset: Dataset, names: Sequence[str]) -> list[Covariate]:
    """Learn how to read each of these columns, from the training data."""
    columns = {str(cells.name): cells for cells in map(dataset.column, names)}
    return [_learnt(name, cells, dataset.groups) for name, cells in columns.items()]


def encoded(covariates: Sequence[Covariate], cells: pd.DataFrame) -> np.ndarray:
    """Give a table's (rows, widths) values: NaN where one is missing or was not learnt."""
    table, blocks = Table(Path(), cells), [np.zeros((len(cells), 0))]
    for covariate in covariates:
        name = table.find([covariate.name])
        rows, distinct = pd.factorize(cells[name] if name else np.full(len(cells), ""))
        values = np.array(list(map(covariate.encode, distinct)))
        blocks.append(values.reshape(len(distinct), covariate.width)[rows])
    return np.hstack(blocks)


def lacking(covariates: Sequence[Covariate], values: np.ndarray) -> list[str]:
    """Name the covariates that one row of `encoded` has no value for."""
    # A covariate's values are missing all together, so its last one tells.
    ends = accumulate(covariate.width for covariate in covariates)
    pairs = zip(covariates, ends, strict=True)
    return [own.name for own, end in pairs if own.width and math.isnan(values[end - 1])]


def check_lesion_options(dataset: Dataset, names: Sequence[str] | None) -> None:
    """Refuse data without lesions, and a covariate that gives away the truth or is of no use."""
    if names is None:
        return
    if not dataset.job.decides:
        raise CutisError(
            "--per-lesion and --covariate are for lesion photos. To join the images of a biopsy, "
            "give --bag-column."
        )
    if not names and not any("lesion" in links for links in dataset.cases["links"]):
        raise CutisError(f"--per-lesion needs the column lesion_id, which {dataset.name} lacks.")
    for name in names:
        if problem := _problem(dataset, dataset.column(name)):
            raise CutisError(f"--covariate {name}: {problem}")


def _problem(dataset: Dataset, cells: pd.Series) -> str:
    name, given = str(cells.name), cells[~cells.map(is_blank)]
    if _states_truth(dataset, cells):
        return "that column holds the diagnosis, or is known only after it. A new lesion has none."
    if identifies(dataset, name):
        return "that column identifies cases. Give facts that many share, such as age or site."
    if given.empty:
        return "that column is empty."
    covariate = _learnt(name, cells, dataset.groups)
    if isinstance(covariate, Quantity):
        if len(text := given[given.map(_number).isna()]):
            return (
                f"it holds numbers, but {dataset.cases['place'][text.index[0]]} has "
                f'"{text.iloc[0]}". Write a number there, or leave it blank.'
            )
        return "it has only one value." if given.map(_number).nunique() < 2 else ""
    if covariate.width < 2 or given.map(_digest).isin(covariate.digests).mean() < 0.5:
        return (
            f"it needs two or more categories that {FEWEST_GROUPS} patients or lesions share, and "
            "most rows in those. In place of free text or dates, add a column of broad categories."
        )
    return ""


def _states_truth(dataset: Dataset, cells: pd.Series) -> bool:
    layout = known.layout_of(Table(Path(), dataset.table))
    truth = map(column_key, chain(known.TRUTH, layout.one_hot, *layout.truth))
    key = column_key(str(cells.name))
    named = key in truth or AFTER_DIAGNOSIS.fullmatch(key)
    return bool(named) or bool((cells == dataset.cases["written"]).mean() > 0.5)


def _learnt(name: str, cells: pd.Series, groups: np.ndarray) -> Covariate:
    given = {cell: _number(cell) for cell in cells.unique() if not is_blank(cell)}
    numbers = np.array([given[cell] for cell in cells.tolist() if cell in given], dtype=float)
    if np.isfinite(numbers).sum() > len(numbers) / 2:
        return Quantity.fit(name, numbers[np.isfinite(numbers)])
    return Categories.fit(name, cells, groups)


@lru_cache(maxsize=1024)
def _number(cell: str) -> float:
    """Read a number, with yes as 1 and no as 0. Anything else is NaN."""
    if match := NUMBER.fullmatch(fold(cell).strip()):
        return np.nan if AMBIGUOUS.fullmatch(match[1]) else float(match[1].replace(",", "."))
    answer = yes_or_no(cell.strip())
    return np.nan if answer is None else float(answer)


@lru_cache(maxsize=1024)
def _digest(cell: str) -> str:
    """Hash a category, however it is capitalised or spaced. A blank gives ""."""
    if is_blank(cell) and fold(cell) not in ABSENT:
        return ""
    text = " ".join(re.sub(r"_|(?<=\w)[-/](?=\w)", " ", fold(cell)).split())
    return hashlib.sha256(SYNONYMS.get(text, text).encode(errors="replace")).hexdigest()[:12]
