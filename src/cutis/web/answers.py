"""One upload's answer and its explanation, from the code that scores and explains a file."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np

from cutis.data.evidence_maps import Heat
from cutis.data.images.reading import Source, read_image
from cutis.data.images.scales import ASK, scale_of
from cutis.data.inputs import Input
from cutis.data.labels.terms import SEPARATOR
from cutis.data.tables.cells import as_text, column_key
from cutis.errors import CutisError, UnreadableImage, UnusableImage, check_choice
from cutis.model.annotation import ranked_diagnoses, score_section
from cutis.model.heat_maps import features_and_heat
from cutis.model.judging import decide
from cutis.model.prediction import Score, differentials, likeliest, score_each
from cutis.model.screening import note, pooled, score_photo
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
    "Blue areas raise this score, and yellow ones most. Violet ones lower it. Even a low score can "
    "have blue areas. They show what moved the model, not where disease is."
)
REGIONS = (
    "The outline marks what counts most for this term, and green shows other evidence. "
    "There may be an outline even if the term is absent."
)


def ready(model: Model) -> Model:
    """Copy a model without its cache, and load its networks so that no request waits for them."""
    if not model.extractor or model.extractor.reads_feature_files:
        raise CutisError(f"{model.name} reads ready-made bags, not images, so it cannot be served.")
    model = model.without_cache()
    noise = read_image(np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8))

    def rehearse(alone: bool) -> None:
        with suppress(UnusableImage):
            model.features(noise, mpp=_working_mpp(model))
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
        mpp=_working_mpp(model),
        covariates=_covariates(model),
        card=model.card.text(),
        sections=_sections(model),
    )


def _sections(model: Model) -> CardSections:
    card = model.card
    return CardSections(
        refers_on=list(compress(model.labels, model.referring)),
        is_distribution=bool(model.learner.distribution),
        shares=card.prevalence.tolist(),
        cautions=list(card.cautions),
        training=card.training(),
        results=[CardResult(**asdict(result)) for result in card.results],
        credit=card.credit,
    )


def _working_mpp(model: Model) -> float | None:
    return (model.extractor.working_mpp or None) if model.extractor else None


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
    return as_screened(model, pooled(names, scores, model.referring))


def screened(model: Model, upload: bytes, thumbnail: bool, cells: Mapping[str, str]) -> Screened:
    """Answer for one photo as `Model.screen` does, without the cost of its data frame."""
    answer = as_screened(model, photo_score(model, upload, cells))
    answer.thumbnail = _thumbnail(upload) if thumbnail else None
    return answer


def photo_score(
    model: Model, upload: Path | bytes, cells: Mapping[str, str] | None = None
) -> Score:
    return _scored(model, upload, lambda photo: score_photo(model, photo, cells=cells))


def section_score(
    model: Model, upload: Path | bytes, mpp: float | None, with_evidence: bool = False
) -> Score:
    def score(section: Source) -> Score:
        return score_section(model, section, model.scale_of(Input("", section), mpp), with_evidence)

    return _scored(model, upload, score)


def _scored(model: Model, upload: Path | bytes, score: Callable[[Source], Score]) -> Score:
    """Score an upload. One that is too poor gets a problem, and an unreadable one is refused."""
    (found,) = score_each(model, [Input("", upload)], lambda _, source: score(source))
    if isinstance(found.problem, UnreadableImage):
        raise UnreadableImage(str(found.problem).replace(ASK, ASK_HERE))
    return found


def heat_of(model: Model, photo: Path | bytes) -> Heat:
    """Compute a photo's heat maps, or raise UnusableImage to say why it has none."""
    if not model.draws_heat:
        raise UnusableImage(f"{model.method} draws no heat maps")
    score = score_photo(model, photo, with_heat=True)
    if score.problem:
        raise score.problem
    assert score.heat
    return score.heat


def as_screened(model: Model, score: Score) -> Screened:
    referring = np.array(model.referring)
    (differential,) = differentials(model.learner, [score])
    return Screened(
        model=model.name,
        decision=decide(score, model.referring),  # type: ignore[arg-type]
        probabilities=_by_label(model, score.probabilities),
        thresholds=_by_label(model, np.broadcast_to(score.thresholds, len(model.labels))),
        reasons=np.array(model.labels)[referring & score.called].tolist(),
        urgency=score.probabilities[referring].sum() / max(referring.sum(), 1),
        diagnoses=_listed(likeliest(model.learner.diagnoses, differential)),
        note=note(model, score),
    )


def annotated(model: Model, upload: bytes, mpp: float | None, thumbnail: bool) -> Annotation:
    """Answer for one biopsy image, as `Model.annotate` does."""
    answer = as_annotation(model, section_score(model, upload, mpp), scale_of(upload, {}, mpp))
    answer.thumbnail = _thumbnail(upload) if thumbnail else None
    return answer


def as_annotation(model: Model, score: Score, mpp: float | None) -> Annotation:
    return Annotation(
        model=model.name,
        terms=list(compress(model.labels, score.called)),
        probabilities=_by_label(model, score.probabilities),
        mpp=mpp,
        diagnoses=_listed(*ranked_diagnoses(model, [score], model.diagnoses)),
        note=score.note or score.doubt,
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
            heat = heat_of(model, upload)
            drawn, note = [draw_heat(shown, heat, k) for k in columns], HEAT
        else:
            evidence = evidence_of(model, upload, mpp)
            drawn, note = [draw_overlay(shown, evidence, k) for k in columns], REGIONS
            for k in sorted(evidence.withheld.keys() & columns):
                note += f" No map is drawn for {model.labels[k]}: {evidence.withheld[k]}."
    except UnusableImage as problem:
        drawn, note = [], str(problem)
    overlays = dict(zip(labels, map(picture_uri, drawn), strict=False))
    return Explanation(picture=picture_uri(shown), overlays=overlays, note=note)


def evidence_of(model: Model, section: Path | bytes, mpp: float | None) -> Evidence:
    """Compute a biopsy image's evidence, or raise UnusableImage to say why it has none."""
    score = section_score(model, section, mpp, with_evidence=True)
    if not score.evidence:
        raise UnusableImage(score.note)
    return score.evidence
