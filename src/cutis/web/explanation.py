"""An upload's heat maps or regions, from the code that `--explain` draws them with."""

from PIL import Image

from cutis.data.dataset import SCREENING
from cutis.data.images import read_image
from cutis.data.scales import scale_of
from cutis.errors import UnusableImage, check_choice
from cutis.model.annotation import check_section
from cutis.model.heat import EXPLAINED
from cutis.model.screening import score_photo
from cutis.model.trained import Model
from cutis.report.evidence import MOST_OVERLAYS
from cutis.report.examples import Evidence
from cutis.report.figures import picture_uri
from cutis.report.heat import draw_heat
from cutis.report.overlays import draw_overlay
from cutis.report.regions import SIDE
from cutis.web.schema import Explanation

HEAT = (
    "Blue areas raise this score, and yellow ones most. Every photo has such areas, even with a "
    "low score. They show what moved the model, not where disease is."
)
REGIONS = (
    "The outline marks what counts most for this term, and green shows other evidence. "
    "There may be an outline even if the term is absent."
)


def explained(model: Model, upload: bytes, mpp: float | None, labels: list[str]) -> Explanation:
    for label in labels:
        check_choice("label", label, model.labels)
    labels = labels or model.labels[:MOST_OVERLAYS]
    columns = list(map(model.labels.index, labels))
    shown = read_image(upload, SIDE)
    shown.thumbnail((SIDE, SIDE))
    try:
        if model.job == SCREENING:
            drawn, note = _heat_maps(model, upload, shown, columns), HEAT
        else:
            evidence = _evidence(model, upload, mpp)
            drawn, note = [draw_overlay(shown, evidence, k) for k in columns], REGIONS
    except UnusableImage as problem:
        drawn, note = [], str(problem)
    overlays = dict(zip(labels, map(picture_uri, drawn), strict=False))
    return Explanation(picture=picture_uri(shown), overlays=overlays, note=note)


def _heat_maps(
    model: Model, upload: bytes, shown: Image.Image, columns: list[int]
) -> list[Image.Image]:
    """Computed on the photo as it is decoded for scoring, and drawn on the one that is shown."""
    assert model.extractor
    if model.method not in EXPLAINED:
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
