"""From a photo's probabilities to a decision."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from cutis.data.inputs import Input
from cutis.data.policies import refers_on
from cutis.errors import UnusableImage
from cutis.model.scoring import Score, results_frame, score_inputs

if TYPE_CHECKING:
    from cutis.model.trained import Model

REFER, ROUTINE, RETAKE, ERROR = "refer", "routine", "retake", "error"
MELANOMA_ONLY = "this model looks for melanoma only, not for other skin cancers"


def screen(model: "Model", inputs: Sequence[Input]) -> pd.DataFrame:
    scores = score_inputs(model, inputs)
    referring = refers_on(model.labels, model.card.policy)
    decisions = [_decision(score, referring) for score in scores]
    caveat = MELANOMA_ONLY if model.labels == ["melanoma"] else ""
    notes = [score.note or caveat for score in scores]
    return results_frame(model, inputs, scores, {"decision": decisions}, {"note": notes})


def _decision(score: Score, referring: list[bool]) -> str:
    if score.problem:
        return RETAKE if isinstance(score.problem, UnusableImage) else ERROR
    # Written so that a probability that is not a number can never be routine.
    harmless = (score.probabilities >= 0) & ~score.called
    return ROUTINE if harmless[referring].all() else REFER
