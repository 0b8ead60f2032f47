"""Scoring inputs one at a time, so that one failure or neighbour changes no other row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from cutis.data.evidence_maps import Heat
from cutis.data.images.reading import Source
from cutis.data.inputs import Input
from cutis.data.slides.slide import is_slide
from cutis.data.tables.writing import made_distinct
from cutis.errors import UnreadableImage, UnusableImage
from cutis.learn.learner import Learner
from cutis.model.fitted import FittedModel
from cutis.model.lesions.stage import Sighting
from cutis.parallel.threads import in_parallel, one_blas_thread
from cutis.progress import track
from cutis.report.explain.evidence import Evidence

FAILED = "error: "
"""Starts the note of an input that could not be read."""


@dataclass(frozen=True, eq=False)
class Score:
    """What a model makes of one image or lesion, before any decision."""

    probabilities: np.ndarray
    """(labels,), NaN if there is a problem."""
    called: np.ndarray
    problem: UnreadableImage | UnusableImage | None = None
    doubt: str = ""
    """Why the probabilities are not to be trusted."""
    heat: Heat | None = None
    evidence: Evidence | None = None
    """For a section, as `heat` is for a photo: only where it was asked for."""
    thresholds: np.ndarray | float = np.nan
    """In screening, those that gave `called`."""
    lesion_thresholds: np.ndarray | float = np.nan
    """Those for a mean over such photos of one lesion; NaN where there is none."""
    differential: np.ndarray | float = np.nan
    """(diagnoses,) probabilities, from a learner that gives them."""
    deciding: np.ndarray | None = None
    """What met each label's threshold, if not its own probability. See `Learner.deciding`."""
    modality: str = ""
    """The photo's, where that chose its thresholds."""
    sighting: Sighting | None = None
    """What a model of whole lesions needs, to score this photo together with others."""
    lacking: Sequence[str] = ()
    """The model's covariates that it was scored without."""

    @classmethod
    def failed(cls, problem: UnreadableImage | UnusableImage, labels: int) -> Self:
        return cls(np.full(labels, np.nan), np.zeros(labels, dtype=bool), problem)

    @property
    def met(self) -> np.ndarray:
        """What met each label's threshold."""
        return self.probabilities if self.deciding is None else self.deciding

    @property
    def note(self) -> str:
        prefix = FAILED if isinstance(self.problem, UnreadableImage) else ""
        return f"{prefix}{self.problem or ''}"


def differentials(learner: Learner, scores: Sequence[Score]) -> np.ndarray:
    """Stack the scores' (inputs, diagnoses) probabilities, with NaN for an input that failed."""
    return np.array([np.broadcast_to(s.differential, len(learner.diagnoses)) for s in scores])


def likeliest(names: Sequence[str], probabilities: np.ndarray, shown: int = 3) -> str:
    """Write the likeliest few diagnoses, as in `psoriasis (0.81);lichen planus (0.12)`."""
    order = np.argsort(-probabilities, kind="stable")[:shown]
    known = (k for k in order if not np.isnan(probabilities[k]))
    return ";".join(f"{names[k]} ({probabilities[k]:.2f})" for k in known)


def attempt(model: FittedModel, item: Input, score: Callable[[Source], Score]) -> Score:
    """Score an input. One that cannot be read or used gets its problem, and no probabilities."""
    try:
        if isinstance(item.source, UnreadableImage):
            raise item.source
        return score(item.source)
    except (UnreadableImage, UnusableImage) as error:
        # A fresh error, as the raised one's traceback holds the file's bytes.
        return Score.failed(type(error)(str(error)), len(model.labels))


def score_each(
    model: FittedModel, inputs: Sequence[Input], score: Callable[[int, Source], Score]
) -> list[Score]:
    """Score every input, on this machine."""
    scores = in_parallel(
        lambda row: attempt(model, inputs[row], partial(score, row)),
        range(len(inputs)),
        lambda row: len(inputs) == 1 or is_slide(inputs[row].source),
        model.extractor.threads if model.extractor else None,
    )
    with one_blas_thread:  # Its idle threads would spin against those of a lone image.
        return list(track(scores, "Scoring", len(inputs)))


def results_frame(
    model: FittedModel,
    inputs: Sequence[Input],
    scores: Sequence[Score],
    before: dict[str, Any],
    after: dict[str, Any],
) -> pd.DataFrame:
    """The table of results, with a row for each input.

    Its columns are `image`, those in `before`, the probabilities, those in `after`, `model`, and
    the input table's own.
    """
    probabilities = np.array([score.probabilities for score in scores], dtype=float).T
    results = pd.DataFrame(
        {"image": [item.name for item in inputs]}
        | before
        | {f"p_{label}": p for label, p in zip(model.labels, probabilities, strict=True)}
        | after
        | {"model": model.name}
    )
    carried = pd.DataFrame([item.columns for item in inputs]).fillna("")
    return results.join(made_distinct(carried, list(results.columns)))
