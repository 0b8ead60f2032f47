"""Scoring one case's image, by the code of `cutis screen` and `cutis annotate`."""

from copy import copy
from functools import cache
from pathlib import Path

import numpy as np

from cutis.data.inputs import Input
from cutis.model.prediction import scale_for
from cutis.model.trained import Model
from cutis.report.explain.evidence import Evidence
from cutis.web import answers
from cutis.web.workspace.scores import Result


def photo_result(model: Model, photo: Path | bytes) -> Result:
    score = answers.photo_score(model, photo)
    names = model.learner.diagnoses if not score.problem else []
    is_summed = model.learner.distribution and not score.problem
    return Result(
        referable=model.learner.deciding(score.probabilities[None])[0, 0] if is_summed else None,
        **answers.as_screened(model, score).model_dump(),
        differential=dict(zip(names, np.ravel(score.differential).tolist(), strict=False)),
    )


def tissue_result(
    model: Model, image: Path | bytes, mpp: float | None
) -> tuple[Result, Evidence | None]:
    """The terms, and the evidence for each unless the image was declined."""
    model = copy(model)
    model.features = cache(model.features)  # type: ignore[assignment]  # Extracted once.
    answer, served = answers.annotated(model, image, mpp, thumbnail=False), answers.described(model)
    result = Result(**answer.model_dump(), thresholds={**served.thresholds}, working_mpp=served.mpp)
    if not result.probabilities:
        return result, None
    bag = model.features(image, mpp=scale_for(model.extractor, Input("", image), mpp))
    return result, Evidence.of(model.learner, bag, model.labels)
