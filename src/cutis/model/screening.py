"""From a photo to a decision."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cutis.data.images import Source, read_image
from cutis.data.inputs import Input
from cutis.data.policies import refers_on
from cutis.errors import UnusableImage
from cutis.features.views import TURNS, turned
from cutis.model.heat import HeatMaps, features_and_heat
from cutis.model.scoring import Score, results_frame, score_each

if TYPE_CHECKING:
    from cutis.model.trained import Model

REFER, ROUTINE, RETAKE, ERROR = "refer", "routine", "retake", "error"
MELANOMA_ONLY = "this model looks for melanoma only, not for other skin cancers"
UNUSUAL = "unlike the photos that the model learnt from, so referred whatever its score"
NO_LESION = "does not look like a close photo of a skin lesion"


def screen(
    model: "Model",
    inputs: Sequence[Input],
    lesions: list[list[int]] | None,
    turns: bool,
    explain: Path | None,
) -> pd.DataFrame:
    """`lesions` are the positions of each lesion's photos, if those are to be decided together."""
    if explain:
        maps = HeatMaps(model, explain, inputs)
    scores = score_each(
        model, inputs, lambda _, source: score_photo(model, source, turns, bool(explain))
    )
    if explain:
        maps.write(scores, _results(model, inputs, scores))
    if lesions:
        from cutis.model.lesions import pool_lesions

        inputs, scores = pool_lesions(model, inputs, scores, lesions)
    return _results(model, inputs, scores)


def score_photo(
    model: "Model", source: Source, turns: bool = False, with_heat: bool = False
) -> Score:
    """With `turns`, the mean over the photo's eight flips and quarter turns."""
    assert model.extractor
    assert model.triage
    photo = read_image(source, model.extractor.side_needed)
    model.triage.limits.check(photo)
    plain, heat = (
        features_and_heat(model, photo) if with_heat else (model.features(source, photo), None)
    )
    views = [plain]
    novelty = model.learner.novelty(views)[0]
    if 0 < model.triage.retake_novelty <= novelty:
        raise UnusableImage(NO_LESION)
    views += [model.features(turned(photo, turn)) for turn in TURNS[1:]] if turns else []
    probabilities = model.learner.predict_proba(views).mean(axis=0, keepdims=True)
    score = Score(probabilities[0], model.learner.decide(probabilities)[0], heat=heat)
    return replace(score, doubt=UNUSUAL) if novelty > 1 else score


def decision(model: "Model", score: Score) -> str:
    # Written so that a probability that is not a number can never be routine.
    referring = refers_on(model.labels, model.card.policy)
    if score.called[referring].any() or score.doubt:
        return REFER
    if score.problem:
        return RETAKE if isinstance(score.problem, UnusableImage) else ERROR
    return REFER if np.isnan(score.probabilities).any() else ROUTINE


def note(model: "Model", score: Score) -> str:
    caveat = MELANOMA_ONLY if model.labels == ["melanoma"] and not score.problem else ""
    return "; ".join(filter(None, [score.note, score.doubt, caveat]))


def _results(model: "Model", inputs: Sequence[Input], scores: Sequence[Score]) -> pd.DataFrame:
    notes = [note(model, score) for score in scores]
    decisions = [decision(model, score) for score in scores]
    return results_frame(model, inputs, scores, {"decision": decisions}, {"note": notes})
