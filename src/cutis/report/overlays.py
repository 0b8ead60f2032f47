"""One term's evidence drawn over its picture."""

from PIL import Image

from cutis.data.evidence_maps import paint
from cutis.learn.calibration import sigmoid
from cutis.report.examples import Evidence
from cutis.report.regions import OUTLINE, STRONGEST_SHADE, canvas, draw_evidence, tint, trace

HALF_SHADE = 1.0
"""Log odds above a term's cut at which its shade is half the strongest."""


def draw_overlay(picture: Image.Image, evidence: Evidence, term: int) -> Image.Image:
    """Log odds are shaded on one scale for every picture; other scores only rank its regions."""
    scores = evidence.scores[:, term]
    if evidence.cuts is None:
        return draw_evidence(picture, evidence.regions, scores)
    pixels, regions = canvas(picture, evidence.regions, [int(scores.argmax())])
    margin = paint(evidence.regions, scores - evidence.cuts[term], pixels.shape, smooth=True)
    pixels = tint(pixels, STRONGEST_SHADE * sigmoid(margin - HALF_SHADE) * (regions >= 0))
    if evidence.called[term]:
        trace(pixels, ((margin >= 0) & (regions >= 0)) | (regions == scores.argmax()), OUTLINE)
    return Image.fromarray(pixels)
