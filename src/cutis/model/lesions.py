"""One decision for a lesion's several photos."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cutis.data.groups import group_columns, read_links
from cutis.data.inputs import Input, joined, table_of
from cutis.errors import CutisError, UnusableImage
from cutis.model.scoring import Score
from cutis.model.screening import REFER, decision

if TYPE_CHECKING:
    from cutis.model.trained import Model


def lesions_of(inputs: Sequence[Input], patient_column: str | None) -> list[list[int]]:
    """The inputs' positions, by lesion. A photo with no lesion id is its own lesion."""
    table = table_of(inputs)
    columns = group_columns(table, patient_column)
    if not columns.lesion:
        raise CutisError("--per-lesion needs a table with the columns image and lesion_id.")
    members: dict[object, list[int]] = {}
    for row, links in enumerate(read_links(table, columns, scope="input")):
        lesion = links.get("lesion")
        members.setdefault((inputs[row].origin, lesion) if lesion else row, []).append(row)
    return list(members.values())


def pool_lesions(
    model: "Model", inputs: Sequence[Input], scores: Sequence[Score], lesions: list[list[int]]
) -> tuple[list[Input], list[Score]]:
    photos = [([inputs[row] for row in rows], [scores[row] for row in rows]) for rows in lesions]
    return [joined(items) for items, _ in photos], [_pooled(model, *lesion) for lesion in photos]


def _pooled(model: "Model", items: list[Input], scores: list[Score]) -> Score:
    """The mean of the usable photos. A failed one stays a problem, so it never gives routine."""
    assert model.triage
    failed = [(item.name, s.problem) for item, s in zip(items, scores, strict=True) if s.problem]
    problem = None
    if failed:
        worst = min(failed, key=lambda photo: isinstance(photo[1], UnusableImage))[1]
        problem = type(worst)("; ".join(f"{name}: {why}" for name, why in failed))
    usable = [score for score in scores if not score.problem]
    if not usable:
        return Score(scores[0].probabilities, scores[0].called, problem)
    mean = np.mean([score.probabilities for score in usable], axis=0)
    called = np.any([score.called for score in usable], axis=0)
    if len(usable) > 1:  # With no threshold for a mean, any photo that is referred decides.
        thresholds = model.triage.lesion_thresholds
        called = np.where(np.isnan(thresholds), called, mean >= thresholds)
    pooled = Score(mean, called, problem, max(score.doubt for score in usable))
    if problem and decision(model, pooled) != REFER:
        return Score(np.full_like(mean, np.nan), called, problem)
    return pooled
