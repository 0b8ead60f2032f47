"""One row of terms for a specimen's several images."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cutis.data.groups import group_columns, read_links
from cutis.data.inputs import Input
from cutis.data.specimens import Specimen, rows_by_specimen, specimen_names
from cutis.data.tables import Table
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.features.extractor import Features
from cutis.model.scoring import Score

if TYPE_CHECKING:
    from cutis.model.trained import Model

Members = tuple[str, list[int]]
"""A specimen's name, and its inputs' positions."""


def specimens_of(inputs: Sequence[Input], column: str) -> list[Members]:
    cells = pd.DataFrame([item.columns for item in inputs]).fillna("")
    if cells.empty:
        raise CutisError(f'--bag-column needs a table with the columns image and "{column}".')
    table = Table(Path("the input"), cells)
    columns = group_columns(table, "none", specimen=column)
    links = read_links(table, columns, "")
    names = specimen_names(table, columns, links)
    members = rows_by_specimen(links, [item.origin for item in inputs])
    return [(names[rows[0]], rows.tolist()) for rows in members]


def pool_specimens(
    model: "Model",
    inputs: Sequence[Input],
    scores: Sequence[Score],
    specimens: list[Members],
    features: Callable[[int], Features],
) -> tuple[list[Input], list[Score]]:
    """A blank image is passed over. An unreadable one might hold a term, so the row is an error."""

    def pooled(rows: list[int]) -> Score:
        failed = [row for row in rows if scores[row].problem]
        usable = [row for row in rows if row not in failed]
        notes = "; ".join(f"{inputs[row].name}: {scores[row].problem}" for row in failed)
        worst = [r for r in failed if isinstance(scores[r].problem, UnreadableImage)]
        if worst or not usable:
            first = scores[(worst or failed)[0]]
            return Score(
                first.probabilities,
                first.called,
                (UnreadableImage if worst else UnusableImage)(notes),
            )
        probabilities = model.learner.predict_proba([Specimen([*map(features, usable)])])
        doubt = f"passed over {notes}" if failed else scores[usable[0]].doubt
        return Score(probabilities[0], model.learner.decide(probabilities)[0], doubt=doubt)

    joined = [_joined(name, [inputs[row] for row in rows]) for name, rows in specimens]
    return joined, [pooled(rows) for _, rows in specimens]


def _joined(name: str, items: list[Input]) -> Input:
    """Cells that differ between the images are listed, as their names are."""
    columns = {"images": ";".join(item.name for item in items)} | {
        column: ";".join(dict.fromkeys(filter(None, (item.columns[column] for item in items))))
        for column in items[0].columns
    }
    return Input(name or items[0].name, items[0].source, columns)
