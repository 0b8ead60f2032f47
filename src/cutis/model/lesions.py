"""One decision for the photos of a lesion at one visit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutis.data.decisions import REFER
from cutis.data.groups import connect, group_columns, read_links
from cutis.data.inputs import Input, table_of
from cutis.data.visits import rows_by_number, split_by_visit
from cutis.errors import CutisError, UnusableImage
from cutis.model.judging import decide
from cutis.model.scoring import Score


def lesions_of(inputs: Sequence[Input], patient_column: str | None) -> list[list[int]]:
    """The inputs' positions, by lesion and visit. A photo with no lesion id is its own lesion."""
    table = table_of(inputs)
    columns = group_columns(table, patient_column, pooling=True)
    if not columns.lesion:
        raise CutisError("--per-lesion needs a table with the columns image and lesion_id.")
    rows = zip(inputs, read_links(table, columns, scope="input"), strict=True)
    lesions = connect(
        [[(i.origin, links["lesion"])] if "lesion" in links else [] for i, links in rows]
    )
    return rows_by_number(split_by_visit(lesions, table.cells))


def pooled(names: Sequence[str], scores: Sequence[Score], referring: Sequence[bool]) -> Score:
    """The mean of the usable photos. A failed one stays a problem, so it never gives routine."""
    usable = [score for score in scores if not score.problem]
    failed = [(name, s.problem) for name, s in zip(names, scores, strict=True) if s.problem]
    if not failed:
        return _mean(usable)
    worst = min(failed, key=lambda photo: isinstance(photo[1], UnusableImage))[1]
    problem = type(worst)("; ".join(f"{name}: {why}" for name, why in failed))
    if usable and decide(others := _mean(usable), referring) == REFER:
        return replace(others, problem=problem)
    return Score.failed(problem, len(referring))


def _mean(scores: Sequence[Score]) -> Score:
    if len(scores) == 1:
        return scores[0]
    mean = np.mean([score.probabilities for score in scores], axis=0)
    own = [np.broadcast_to(score.lesion_thresholds, mean.shape) for score in scores]
    thresholds = np.mean(own, axis=0)
    # With no threshold for a mean, any photo that is called decides.
    by_any = np.any([score.called for score in scores], axis=0)
    called = np.where(np.isnan(thresholds), by_any, mean >= thresholds)
    doubt = max(score.doubt for score in scores)
    differential = np.array([score.differential for score in scores]).mean(axis=0)
    return Score(mean, called, doubt=doubt, thresholds=thresholds, differential=differential)
