"""One upload's answer and its explanation, from the code that scores and explains a file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np
from PIL import Image

from cutis.data.images.reading import read_image
from cutis.data.images.scales import ASK, scale_of
from cutis.data.inputs import Input
from cutis.data.labels.policies import refers_on
from cutis.data.labels.terms import SEPARATOR
from cutis.data.tables.cells import as_text, column_key
from cutis.errors import CutisError, UnreadableImage, UnusableImage, check_choice
from cutis.model.annotation import check_section
from cutis.model.heat_maps import features_and_heat
from cutis.model.prediction import FAILED, Score, differentials, likeliest, score_each
from cutis.model.screening import decision, note, pooled, score_photo
from cutis.model.trained import Model
from cutis.parallel.threads import in_parallel
from cutis.report.explain.evidence import Evidence
from cutis.report.explain.evidence_pages import MOST_OVERLAYS, draw_overlay
from cutis.report.explain.heat_maps import draw_heat
from cutis.report.pictures import picture_uri, shrunk
from cutis.report.regions import SIDE
from cutis.web.schema import (
    Annotation,
    CardResult,
    CardSections,
    Explanation,
    Lesion,
    Screened,
    Served,
)

THUMBNAIL = 160
ASK_HERE = "Give its microns per pixel (mpp), and score it again."
HEAT = (
    "Blue areas raise this score, and yellow ones most. Every photo has such areas, even with a "
    "low score. They show what moved the model, not where disease is."
)
REGIONS = (
    "The outline marks what counts most for this term, and green shows other evidence. "
    "There may be an outline even if the term is absent."
)


def ready(model: Model) -> Model:
    """The model with no cache and its networks loaded, so that no request waits for them."""
    if not model.extractor or model.extractor.reads_feature_files:
        raise CutisError(f"{model.name} reads ready-made bags, not images, so it cannot be served.")
    model = model.without_cache()
    noise = read_image(np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8))

    def rehearse(alone: bool) -> None:
        with suppress(UnusableImage):
            model.features(noise, mpp=getattr(model.extractor, "working_mpp", None))
            if model.draws_heat:
                features_and_heat(model, noise)

    list(in_parallel(rehearse, (True, False), alone=bool))
    return model


def is_named(model: Model, name: str) -> bool:
    """Whether this is its name, with or without the `@hash`."""
    return name in (model.name, model.name.rsplit("@", 1)[0])


def described(model: Model) -> Served:
    own = model.triage.plain_thresholds(model.learner) if model.triage else model.learner.thresholds
    thresholds = np.broadcast_to(own, len(model.labels))
    return Served(
        name=model.name,
        job=model.job.name,
        method=model.method,
        thresholds=dict(zip(model.labels, thresholds, strict=True)),
        mpp=getattr(model.extractor, "working_mpp", 0) or None,
        covariates=_covariates(model),
        card=model.card.text(),
        sections=_sections(model),
    )


def _sections(model: Model) -> CardSections:
    card = model.card
    referring = refers_on(model.labels, card.policy) if model.job.decides else []
    return CardSections(
        refers_on=list(compress(model.labels, referring)),
        is_distribution=bool(model.learner.distribution),
        shares=card.prevalence.tolist(),
        cautions=list(card.cautions),
        training=card.training(),
        results=[CardResult(**asdict(result)) for result in card.results],
        credit=card.credit,
    )


def _covariates(model: Model) -> list[str]:
    return [covariate.name for covariate in model.triage.covariates] if model.triage else []


def row_of(model: Model, modality: str | None, covariates: Mapping[str, object]) -> dict[str, str]:
    """Write a request's facts as a table's row. A misspelt name must not pass for a gap."""
    known = _covariates(model)
    if unknown := [name for name in covariates if column_key(name) not in map(column_key, known)]:
        takes = ", ".join(known) or "none"
        raise CutisError(f"{model.name} has no covariate {unknown[0][:80]!a}. It takes: {takes}.")
    cells = {name: as_text(value) for name, value in covariates.items() if value is not None}
    return cells | ({"modality": modality} if modality else {})


def screened_lesion(model: Model, lesion: Lesion) -> Screened:
    """Give one answer for several photos, as `screen --per-lesion` does."""
    names, scores = [f"photo {k + 1}" for k in range(len(lesion.photos))], []
    for name, photo in zip(names, lesion.photos, strict=True):
        cells = row_of(model, photo.modality, lesion.covariates)
        try:
            scores.append(photo_score(model, photo.data, cells))
        except UnreadableImage as error:
            raise UnreadableImage(f"{name}: {error}") from None
    return as_screened(model, pooled(names, scores, refers_on(model.labels, model.card.policy)))


def screened(model: Model, upload: bytes, thumbnail: bool, cells: Mapping[str, str]) -> Screened:
    """`Model.screen` less its data frame, whose cost would show beside one photo's."""
    answer = as_screened(model, photo_score(model, upload, cells))
    answer.thumbnail = _thumbnail(upload) if thumbnail else None
    return answer


def photo_score(
    model: Model, upload: Path | bytes, cells: Mapping[str, str] | None = None
) -> Score:
    """A photo that is too poor to score gets a problem, and an unreadable one is refused."""
    (score,) = score_each(
        model, [Input("", upload)], lambda _, photo: score_photo(model, photo, cells=cells)
    )
    if isinstance(score.problem, UnreadableImage):
        raise UnreadableImage(str(score.problem))
    return score


def as_screened(model: Model, score: Score) -> Screened:
    referring = np.array(refers_on(model.labels, model.card.policy))
    (differential,) = differentials(model.learner, [score])
    return Screened(
        model=model.name,
        decision=decision(model, score),  # type: ignore[arg-type]
        probabilities=_by_label(model, score.probabilities),
        thresholds=_by_label(model, np.broadcast_to(score.thresholds, len(model.labels))),
        reasons=np.array(model.labels)[referring & score.called].tolist(),
        urgency=score.probabilities[referring].sum() / max(referring.sum(), 1),
        diagnoses=_listed(likeliest(model.learner.diagnoses, differential)),
        note=note(model, score),
    )


def annotated(model: Model, upload: Path | bytes, mpp: float | None, thumbnail: bool) -> Annotation:
    (row,) = model.annotate(upload, mpp=mpp).to_dict("records")
    if row["note"].startswith(FAILED):
        raise UnreadableImage(row["note"].removeprefix(FAILED).replace(ASK, ASK_HERE))
    return Annotation(
        model=model.name,
        terms=_listed(row["terms"]),
        probabilities=_by_label(model, np.array([row[f"p_{term}"] for term in model.labels])),
        mpp=scale_of(upload, {}, mpp),
        diagnoses=_listed(row.get("diagnoses", "")),
        note=row["note"],
        thumbnail=_thumbnail(upload) if thumbnail else None,
    )


def _by_label(model: Model, probabilities: np.ndarray) -> dict[str, float | None]:
    scored = not np.isnan(probabilities).all()
    return dict(zip(model.labels, probabilities.tolist(), strict=True)) if scored else {}


def _listed(cell: str) -> list[str]:
    return cell.split(SEPARATOR) if cell else []


def _thumbnail(upload: Path | bytes) -> str:
    return picture_uri(read_image(upload, THUMBNAIL), THUMBNAIL)


def explained(model: Model, upload: bytes, mpp: float | None, labels: list[str]) -> Explanation:
    for label in labels:
        check_choice("label", label, model.labels)
    labels = labels or model.labels[:MOST_OVERLAYS]
    columns = list(map(model.labels.index, labels))
    shown = shrunk(read_image(upload, SIDE), SIDE)
    try:
        if model.job.decides:
            drawn, note = _heat_maps(model, upload, shown, columns), HEAT
        else:
            evidence = _evidence(model, upload, mpp)
            drawn, note = [draw_overlay(shown, evidence, k) for k in columns], REGIONS
            for k in sorted(evidence.withheld.keys() & columns):
                note += f" No map is drawn for {model.labels[k]}: {evidence.withheld[k]}."
    except UnusableImage as problem:
        drawn, note = [], str(problem)
    overlays = dict(zip(labels, map(picture_uri, drawn), strict=False))
    return Explanation(picture=picture_uri(shown), overlays=overlays, note=note)


def _heat_maps(
    model: Model, upload: bytes, shown: Image.Image, columns: list[int]
) -> list[Image.Image]:
    """Computed on the photo as it is decoded for scoring, and drawn on the one that is shown."""
    assert model.extractor
    if not model.draws_heat:
        raise UnusableImage(f"{model.method} draws no heat maps")
    score = score_photo(model, upload, with_heat=True)
    if score.problem:
        raise score.problem
    assert score.heat
    return [draw_heat(shown, score.heat, k) for k in columns]


def _evidence(model: Model, upload: bytes, mpp: float | None) -> Evidence:
    check_section(model, upload)
    bag = model.features(upload, mpp=scale_of(upload, {}, mpp))
    return Evidence.of(model.learner, bag, model.labels)
