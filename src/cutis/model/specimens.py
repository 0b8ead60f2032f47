"""One row of terms for a specimen's several images."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from cutis.data.groups import group_columns, read_links
from cutis.data.inputs import Input, joined, table_of
from cutis.data.specimens import Specimen, rows_by_specimen, specimen_names
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.features.extractor import Features
from cutis.model.scoring import Score

if TYPE_CHECKING:
    from cutis.model.trained import Model

Members = tuple[str, list[int]]
"""A specimen's name, and its inputs' positions."""


def specimens_of(inputs: Sequence[Input], column: str, patient_column: str | None) -> list[Members]:
    table = table_of(inputs)
    if table.cells.empty:
        raise CutisError(f'--bag-column needs a table with the columns image and "{column}".')
    columns = group_columns(table, patient_column, specimen=column, pooling=True)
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
        doubts = [notes and f"passed over {notes}", *(scores[row].doubt for row in usable)]
        doubt = "; ".join(dict.fromkeys(filter(None, doubts)))
        return Score(probabilities[0], model.learner.decide(probabilities)[0], doubt=doubt)

    named = [_named(name, joined([inputs[row] for row in rows])) for name, rows in specimens]
    return named, [pooled(rows) for _, rows in specimens]


def _named(name: str, images: Input) -> Input:
    """An image with no specimen id keeps its own name."""
    return Input(name or images.name, images.source, {"images": images.name} | images.columns)
