"""cases.html: the private galleries, with photos, ids and report text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.images.reading import read_image
from cutis.data.labels.policies import refers_on
from cutis.errors import UnreadableImage
from cutis.evaluation.results import Evaluation, Predictions
from cutis.progress import decimal
from cutis.report.explain.evidence import Example
from cutis.report.figures import picture_uri
from cutis.report.pages import render

SHOWN = 12
LABELS_SHOWN = 3
THUMBNAIL = 260


@dataclass(frozen=True)
class Tile:
    uri: str
    image: str
    caption: str


def cases_page(evaluation: Evaluation, examples: Sequence[Example]) -> str:
    dataset = evaluation.dataset
    last = [p for p in evaluation.predictions if p.trial == evaluation.trials[-1].name]
    values: dict = {"samples": [], "anatomy": []}
    if dataset.job.decides:
        galleries = {t: tiles for p in last for t, tiles in _lesion_galleries(dataset, p).items()}
        galleries |= _typical(dataset)
    else:
        from cutis.report.run.biopsy_cases import anatomy, samples

        galleries = dict(_worst_terms(dataset, p) for p in last)
        values = {"samples": samples(dataset, examples), "anatomy": anatomy(dataset, examples)}
    return render("cases.html", dataset=dataset, galleries=galleries, **values)


def _lesion_galleries(dataset: Dataset, predictions: Predictions) -> dict[str, list[Tile]]:
    """The wrong decisions, worst first, and the retakes. Without decisions, the extreme scores."""
    referring = refers_on(dataset.labels, dataset.policy)
    y, p = dataset.y[predictions.rows][:, referring], predictions.probabilities[:, referring]
    labels = list(compress(dataset.labels, referring))
    positive, negative = (y == 1).any(axis=1), (y == 0).all(axis=1)
    urgency, decisions = p.sum(axis=1), predictions.decisions

    def tile(k: int) -> Tile:
        row = predictions.rows[k]
        scored = zip(labels[:LABELS_SHOWN], p[k], strict=False)
        caption = [dataset.cases["written"][row]]
        caption += [f"p({label}) {decimal(value)}" for label, value in scored if value == value]
        return tile_of(
            dataset, row, " · ".join(filter(None, [*caption, *predictions.notes[k : k + 1]]))
        )

    def gallery(chosen: np.ndarray, rank: np.ndarray) -> list[Tile]:
        order = np.argsort(rank, kind="stable")
        return list(map(tile, order[chosen[order]][:SHOWN]))

    if decisions is None:
        galleries = {
            "positives with the lowest scores": gallery(positive, urgency),
            "negatives with the highest scores": gallery(negative, -urgency),
        }
    else:
        galleries = {
            "positive, but routine": gallery(positive & (decisions == ROUTINE), urgency),
            "negative, but referred": gallery(negative & (decisions == REFER), -urgency),
            "retakes, positives first": gallery(decisions == RETAKE, ~positive),
        }
    return {f"{predictions.method}: {title}": tiles for title, tiles in galleries.items()}


def _typical(dataset: Dataset) -> dict[str, list[Tile]]:
    label, truth = dataset.labels[0], dataset.truth.iloc[:, 0]

    def tiles(rows: pd.Series) -> list[Tile]:
        chosen = rows.sample(min(len(rows), SHOWN // 2), random_state=0).index
        return [tile_of(dataset, row, dataset.cases["written"][row]) for row in chosen]

    return {
        f"A random sample: {label}": tiles(truth[truth == 1]),
        f"A random sample: not {label}": tiles(truth[truth == 0]),
    }


def _worst_terms(dataset: Dataset, predictions: Predictions) -> tuple[str, list[Tile]]:
    """A gallery's title and tiles: each image's wrong call that is furthest from the truth."""
    y, p, called = dataset.y[predictions.rows], predictions.probabilities, predictions.called
    has_calls = not np.isnan(called).all()
    listed = ~np.isnan(y + p) & (called != y)
    error = np.where(listed, np.abs(y - p), -1)
    order = np.argsort(-error.max(axis=1), kind="stable")
    tiles = []
    for k in order[listed.any(axis=1)[order]][:SHOWN]:
        term = error[k].argmax()
        truth = "present" if y[k, term] == 1 else "absent"
        call = (", but called" if called[k, term] else ", but not called") if has_calls else ""
        caption = f"{dataset.labels[term]}: {truth}{call}; p {decimal(p[k, term])}"
        tiles.append(tile_of(dataset, predictions.rows[k], caption))
    title = "the worst errors" if has_calls else "the scores furthest from the truth"
    return f"{predictions.method}: {title}", tiles


def tile_of(dataset: Dataset, row: int, caption: str) -> Tile:
    content, uri = dataset.cases["content"][row], ""
    try:
        if not dataset.has_bags:
            uri = picture_uri(read_image(content, THUMBNAIL // 2), THUMBNAIL)
    except UnreadableImage as error:  # Moved since it was scored; the run is still worth saving.
        caption += f" ({error})"
    return Tile(uri, dataset.cases["image"][row], caption)
