"""Scoring one case's image, by the code of `cutis screen` and `cutis annotate`."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from cutis.data.images.scales import scale_of
from cutis.errors import UnreadableImage
from cutis.model.judging import together
from cutis.model.prediction import Score
from cutis.model.trained import Model
from cutis.report.explain.evidence import Evidence
from cutis.web import answers
from cutis.web.workspace.basis import basis_of, digest_of
from cutis.web.workspace.images import CaseImages
from cutis.web.workspace.scores import Result
from cutis.web.workspace.store import NoSuchCase
from cutis.web.workspace.worklist import one_case


def photo_result(model: Model, images: CaseImages, case: int) -> Result:
    """Score a photo. A model of whole lesions is given its visit's usable photos too."""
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
    """Give a biopsy image's terms, and the evidence for each unless the image was declined."""
    score = answers.section_score(model, image, mpp, with_evidence=True)
    answer = answers.as_annotation(model, score, scale_of(image, {}, mpp))
    served = answers.described(model)
    result = Result(**answer.model_dump(), thresholds={**served.thresholds}, working_mpp=served.mpp)
    if model.learner.distribution and not score.problem:
        result.thresholds, result.diagnoses = {}, []
        result.differential = dict(zip(model.labels, score.probabilities.tolist(), strict=True))
    return result, score.evidence
