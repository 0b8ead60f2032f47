"""From a photo to a decision."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cutis.data.images import Source, read_photo
from cutis.data.inputs import Input, joined
from cutis.data.modalities import stated_modality
from cutis.data.policies import refers_on
from cutis.features.quality import Quality
from cutis.features.views import TURNS, turned
from cutis.model.heat import HeatMaps, features_and_heat
from cutis.model.judging import decide, judge
from cutis.model.lesions import pooled
from cutis.model.scoring import Score, results_frame, score_each

if TYPE_CHECKING:
    from cutis.model.trained import Model

MELANOMA_ONLY = "this model looks for melanoma only, not for other skin cancers"


def screen(
    model: "Model",
    inputs: Sequence[Input],
    lesions: list[list[int]] | None,
    turns: bool,
    explain: Path | None,
    differential: bool = False,
) -> pd.DataFrame:
    """`lesions` are the positions of each lesion's photos, if those are to be decided together."""
    if explain:
        maps = HeatMaps(model, explain, inputs)

    def score(row: int, source: Source) -> Score:
        return score_photo(
            model, source, turns, bool(explain), stated_modality(inputs[row].columns)
        )

    scores = score_each(model, inputs, score)
    if explain:
        maps.write(scores, _results(model, inputs, scores))
    if lesions:
        referring = refers_on(model.labels, model.card.policy)
        scores = [
            pooled([inputs[row].name for row in rows], [scores[row] for row in rows], referring)
            for rows in lesions
        ]
        inputs = [joined([inputs[row] for row in rows]) for rows in lesions]
    return _results(model, inputs, scores, differential)


def score_photo(
    model: "Model", source: Source, turns: bool = False, with_heat: bool = False, modality: str = ""
) -> Score:
    """With `turns`, the mean over the photo's eight flips and quarter turns."""
    assert model.extractor
    assert model.triage
    photo = read_photo(source, model.extractor.side_needed)
    quality = Quality.of(photo)
    plain, heat = (
        features_and_heat(model, photo, source)
        if with_heat
        else (model.features(source, photo), None)
    )
    flipped = [[model.features(turned(photo, turn))] for turn in TURNS[1:]] if turns else []
    (score,) = judge(model.learner, model.triage, [[plain], *flipped], [quality], [modality])
    return replace(score, heat=heat)


def decision(model: "Model", score: Score) -> str:
    return decide(score, refers_on(model.labels, model.card.policy))


def note(model: "Model", score: Score) -> str:
    caveat = MELANOMA_ONLY if model.labels == ["melanoma"] and not score.problem else ""
    return "; ".join(filter(None, [score.note, score.doubt, caveat]))


def _results(
    model: "Model", inputs: Sequence[Input], scores: Sequence[Score], differential: bool = False
) -> pd.DataFrame:
    notes = [note(model, score) for score in scores]
    decisions = [decision(model, score) for score in scores]
    columns = {}
    if differential:
        names = [f"d_{name}" for name in model.learner.diagnoses]
        rows = [np.broadcast_to(score.differential, len(names)) for score in scores]
        columns = dict(zip(names, np.transpose(rows), strict=True))
    return results_frame(model, inputs, scores, {"decision": decisions}, columns | {"note": notes})
