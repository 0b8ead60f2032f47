"""Scoring one case's image, by the code of `cutis screen` and `cutis annotate`."""

from contextlib import suppress
from copy import copy
from functools import cache
from pathlib import Path

import numpy as np

from cutis.data.inputs import Input
from cutis.errors import UnreadableImage
from cutis.model.judging import together
from cutis.model.prediction import Score, scale_for
from cutis.model.trained import Model
from cutis.report.explain.evidence import Evidence
from cutis.web import answers
from cutis.web.workspace.basis import basis_of, digest_of
from cutis.web.workspace.images import CaseImages
from cutis.web.workspace.scores import Result
from cutis.web.workspace.store import NoSuchCase
from cutis.web.workspace.worklist import one_case


def photo_result(model: Model, images: CaseImages, case: int) -> Result:
    """A model of whole lesions is given the usable photos of the visit, if this one is usable."""
    workspace = images.workspace
    photo = one_case(workspace, case)
    basis = basis_of(workspace, model, photo)

    def score_of(one: int) -> Score:
        return answers.photo_score(model, images.source(workspace.case(one)), basis[one])

    score, others = score_of(case), []
    for other in basis.keys() - {case} if not score.problem else ():
        with suppress(UnreadableImage, NoSuchCase):  # Its own case says so.
            others.append(score_of(other))
    if usable := [other for other in others if not other.problem]:
        score = together([score, *usable])
    names = model.learner.diagnoses if not score.problem else []
    return Result(
        **answers.as_screened(model, score).model_dump(),
        differential=dict(zip(names, np.ravel(score.differential).tolist(), strict=False)),
        referable=score.met[0] if model.learner.distribution and not score.problem else None,
        photos=1 + len(usable),
        basis=digest_of(basis),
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
    if model.learner.distribution:
        result.thresholds, result.diagnoses = {}, []
        result.differential = {name: p for name, p in result.probabilities.items() if p is not None}
    bag = model.features(image, mpp=scale_for(model.extractor, Input("", image), mpp))
    return result, Evidence.of(model.learner, bag, model.labels)
