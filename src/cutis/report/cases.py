"""cases.html: the private galleries, with photos, ids and report text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutis.data.dataset import SCREENING, Dataset
from cutis.data.images import read_image
from cutis.errors import UnreadableImage
from cutis.evaluation.results import Evaluation, Predictions
from cutis.progress import decimal
from cutis.report.examples import Example
from cutis.report.figures import picture_uri
from cutis.report.pages import render

SHOWN = 12
THUMBNAIL = 260
CALLS = {1.0: " · above threshold", 0.0: " · below threshold"}


@dataclass(frozen=True)
class Tile:
    uri: str
    image: str
    caption: str


def cases_page(evaluation: Evaluation, examples: Sequence[Example]) -> str:
    dataset = evaluation.dataset
    last = [p for p in evaluation.predictions if p.trial == evaluation.trials[-1].name]
    values: dict = {"samples": [], "anatomy": []}
    if dataset.job == SCREENING:
        galleries = {t: tiles for p in last for t, tiles in _worst_errors(dataset, p).items()}
        galleries |= _typical(dataset)
    else:
        from cutis.report.biopsy_cases import anatomy, samples

        galleries = {f"{p.method}: the worst errors": _worst_terms(dataset, p) for p in last}
        values = {"samples": samples(dataset, examples), "anatomy": anatomy(dataset, examples)}
    return render("cases.html", dataset=dataset, galleries=galleries, **values)


def _worst_errors(dataset: Dataset, predictions: Predictions) -> dict[str, list[Tile]]:
    label = dataset.labels[0]
    truth, p = dataset.y[predictions.rows, 0], predictions.probabilities[:, 0]
    truth = np.where(np.isnan(p), np.nan, truth)

    def tiles(order: np.ndarray) -> list[Tile]:
        return [
            tile_of(
                dataset,
                predictions.rows[k],
                f"{dataset.cases['written'][predictions.rows[k]]} · p({label}) {decimal(p[k])}"
                + CALLS.get(float(predictions.called[k, 0]), ""),
            )
            for k in order[:SHOWN]
        ]

    rising = np.argsort(p, kind="stable")
    return {
        f"{predictions.method}: {label} with the lowest scores": tiles(rising[truth[rising] == 1]),
        f"{predictions.method}: others with the highest scores": tiles(
            rising[truth[rising] == 0][::-1]
        ),
    }


def _typical(dataset: Dataset) -> dict[str, list[Tile]]:
    label, truth = dataset.labels[0], dataset.truth.iloc[:, 0]

    def tiles(rows: pd.Series) -> list[Tile]:
        chosen = rows.sample(min(len(rows), SHOWN // 2), random_state=0).index
        return [tile_of(dataset, row, dataset.cases["written"][row]) for row in chosen]

    return {
        f"A random sample: {label}": tiles(truth[truth == 1]),
        f"A random sample: not {label}": tiles(truth[truth == 0]),
    }


def _worst_terms(dataset: Dataset, predictions: Predictions) -> list[Tile]:
    y = dataset.y[predictions.rows]
    error = np.nan_to_num(np.abs(y - predictions.probabilities))
    tiles = []
    for k in np.argsort(-error.max(axis=1), kind="stable")[:SHOWN]:
        term = error[k].argmax()
        truth = "present" if y[k, term] == 1 else "absent"
        caption = (
            f"{dataset.labels[term]}: {truth}, but p {decimal(predictions.probabilities[k, term])}"
        )
        tiles.append(tile_of(dataset, predictions.rows[k], caption))
    return tiles


def tile_of(dataset: Dataset, row: int, caption: str) -> Tile:
    content, uri = dataset.cases["content"][row], ""
    try:
        if not dataset.has_bags:
            uri = picture_uri(read_image(content, THUMBNAIL // 2), THUMBNAIL)
    except UnreadableImage as error:  # Moved since it was scored; the run is still worth saving.
        caption += f" ({error})"
    return Tile(uri, dataset.cases["image"][row], caption)
