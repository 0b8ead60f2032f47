"""From photos to decisions: one for each photo, or one for a lesion at one visit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.decisions import REFER
from cutis.data.groups import connect, group_columns, read_links, rows_by_key
from cutis.data.images.reading import Source, read_photo
from cutis.data.inputs import Input, gather, joined, table_of
from cutis.data.labels.modalities import stated_modality
from cutis.data.visits import split_by_visit
from cutis.errors import CutisError, UnusableImage, check_choice
from cutis.features.extractor import Features
from cutis.features.photos.frozen_blocks import TURNS, turned
from cutis.features.photos.quality import Quality
from cutis.jobs import SCREENING
from cutis.model.fitted import FittedModel
from cutis.model.heat_maps import HeatMaps, features_and_heat
from cutis.model.judging import decide, judge, together
from cutis.model.lesions.covariates import encoded
from cutis.model.lesions.stage import evidence_of
from cutis.model.prediction import (
    Score,
    attempt,
    differentials,
    likeliest,
    results_frame,
    score_each,
)
from cutis.model.scoring_request import ScreenRequest
from cutis.parallel.cluster import anywhere, on_cluster
from cutis.progress import log, track

LACKING = "scored without {} (missing, or no value that the model learnt)"
MELANOMA_ONLY = "this model looks for melanoma only, not for other skin cancers"
NO_CANCER = "this model knows harmless diagnoses only, and looks for no cancer"


def screen(model: FittedModel, request: ScreenRequest) -> pd.DataFrame:
    """Score and decide each photo, or each lesion, and write any heat maps."""
    model.check_job(SCREENING)
    if request.differential or request.submission:
        model.check_differential()
    inputs = gather(request.inputs, request.reading)
    lesions = lesions_of(inputs, request.group_column) if request.per_lesion else None
    if model.stage and not (lesions or request.submission) and len(inputs) > 1:
        log.info("This model can answer for a lesion's photos together: add --per-lesion.")
    if request.scheduler and not request.explain:
        model.prefetch(inputs, None, request.scheduler)
    if request.submission:
        return submission(model, inputs, request)
    maps = HeatMaps(model, Path(request.explain), inputs) if request.explain else None

    score = partial(_score_input, model, request.turns, bool(maps))
    if maps and request.scheduler:  # Cells are not cached, so the workers do all of the scoring.
        with on_cluster(request.scheduler):
            scored = anywhere(lambda item: attempt(model, item, partial(score, item)), inputs)
            scores = list(track(scored, "Scoring", len(inputs)))
    else:
        scores = score_each(model, inputs, lambda row, source: score(inputs[row], source))
    if maps:
        maps.write(scores, _results(model, inputs, scores))
    if lesions:
        taken = [_photos_taken(model, inputs, rows) for rows in lesions]
        scores = [
            pooled(
                [inputs[row].name for row in rows], [scores[row] for row in rows], model.referring
            )
            for rows in taken
        ]
        inputs = [joined([inputs[row] for row in rows]) for rows in lesions]
    return _results(model, inputs, scores, request.differential)


def submission(model: FittedModel, inputs: Sequence[Input], request: ScreenRequest) -> pd.DataFrame:
    """Make a challenge's table. It must answer for every photo, so none is a retake."""
    from cutis.data.layouts.challenges import CHALLENGES

    check_choice("challenge", name := str(request.submission).lower(), CHALLENGES)
    challenge, learner = CHALLENGES[name], model.learner
    if request.per_lesion and not challenge.per_lesion:
        raise CutisError(f"{name} takes a row for each image. Drop --per-lesion.")
    ids = challenge.ids(inputs)

    def score(_: int, source: Source) -> Score:
        assert model.extractor
        photo = read_photo(source, model.extractor.side_needed)
        views = [model.features(source, photo), *_turned_views(model, photo, request.turns)]
        p = learner.differential(views).mean(axis=0)
        return Score(p, np.zeros(len(p), bool))

    scores = score_each(model, inputs, score)
    pairs = zip(inputs, scores, strict=True)
    if failed := [f'  "{item.name}": {score.problem}' for item, score in pairs if score.problem]:
        raise CutisError(
            f"a submission needs every photo, and {len(failed):,} cannot be scored:\n"
            + "\n".join(failed)
        )
    p = np.array([score.probabilities for score in scores])
    if model.stage and learner.distribution:
        p = model.stage.answers(evidence_of(learner, p), table_of(inputs).cells, ids)
    return challenge.table(ids, learner.diagnoses, p, learner.diagnosis_shares)


def _photos_taken(model: FittedModel, inputs: Sequence[Input], rows: list[int]) -> list[int]:
    """Keep a lesion's rows that name an image, if the model can answer without the others."""
    named = [row for row in rows if inputs[row].name]
    return named if named and model.stage else rows


def _score_input(
    model: FittedModel, turns: bool, with_heat: bool, item: Input, source: Source
) -> Score:
    return score_photo(model, source, turns, with_heat, item.columns)


def score_photo(
    model: FittedModel,
    source: Source,
    turns: bool = False,
    with_heat: bool = False,
    cells: Mapping[str, str] | None = None,
) -> Score:
    """Score one photo. With `turns`, take the mean over its eight flips and quarter turns.

    `cells` is its row in a table, which may state its modality and the model's covariates.
    """
    assert model.extractor
    assert model.triage
    photo = read_photo(source, model.extractor.side_needed)
    quality = Quality.of(photo)
    plain, heat = (
        features_and_heat(model, photo, source)
        if with_heat
        else (model.features(source, photo), None)
    )
    flipped = [[view] for view in _turned_views(model, photo, turns)]
    stated, covariates = [stated_modality(cells or {})], model.triage.covariates
    values = encoded(covariates, pd.DataFrame([cells or {}])) if covariates else np.zeros((1, 0))
    (score,) = judge(model.learner, model.triage, [[plain], *flipped], [quality], stated, values)
    return replace(score, heat=heat)


def _turned_views(model: FittedModel, photo: Image.Image, turns: bool) -> list[Features]:
    return [model.features(turned(photo, turn)) for turn in TURNS[1:]] if turns else []


def note(model: FittedModel, score: Score) -> str:
    """The results' `note`: the photo's problem or doubt, and any limit of the model."""
    gaps = LACKING.format(", ".join(score.lacking)) if score.lacking else ""
    caveat = "" if score.problem else _caveat(model)
    return "; ".join(filter(None, [score.note, score.doubt, gaps, caveat]))


def _caveat(model: FittedModel) -> str:
    if model.learner.distribution and not any(model.referring):
        return NO_CANCER
    return MELANOMA_ONLY if model.labels in (["melanoma"], ["melanoma", "non-melanoma"]) else ""


def _results(
    model: FittedModel, inputs: Sequence[Input], scores: Sequence[Score], differential: bool = False
) -> pd.DataFrame:
    notes, referring = [note(model, score) for score in scores], model.referring
    decisions = [decide(score, referring) for score in scores]
    names, rows = model.learner.diagnoses, differentials(model.learner, scores)
    after = {f"d_{name}": p for name, p in zip(names, rows.T, strict=True) if differential}
    after["note"] = notes
    if names:
        after["diagnoses"] = [likeliest(names, row) for row in rows]
    return results_frame(model, inputs, scores, {"decision": decisions}, after)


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
    return rows_by_key(split_by_visit(lesions, table.cells))


def pooled(names: Sequence[str], scores: Sequence[Score], referring: Sequence[bool]) -> Score:
    """Score a lesion from its usable photos. With a failed photo it is never routine."""
    usable = [score for score in scores if not score.problem]
    failed = [(name, s.problem) for name, s in zip(names, scores, strict=True) if s.problem]
    if not failed:
        return together(usable)
    worst = min(failed, key=lambda photo: isinstance(photo[1], UnusableImage))[1]
    problem = type(worst)("; ".join(f"{name}: {why}" for name, why in failed))
    if usable and decide(others := together(usable), referring) == REFER:
        return replace(others, problem=problem)
    return Score.failed(problem, len(referring))
