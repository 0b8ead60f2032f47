"""The pictures of Zhang et al.'s figures, drawn from a run's own test images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutis.data.bags import TissueBag
from cutis.data.dataset import Dataset
from cutis.data.images.reading import read_image
from cutis.features.regions.extractor import Regions
from cutis.learn.tissue_graph.graph import TissueGraph
from cutis.report.explain.evidence import Evidence, Example
from cutis.report.pictures import picture_uri
from cutis.report.region_anatomy import draw_region_anatomy
from cutis.report.regions import draw_boundaries, draw_terms
from cutis.report.run.curves import Plot

REGION_COUNTS = (3, 5, 7, 11)
SIDE = 520


@dataclass(frozen=True, eq=False)
class Sample:
    image: str
    report: str
    truth: list[float]
    evidence: dict[str, Evidence]
    """By method."""
    pictures: list[Plot]


def samples(dataset: Dataset, examples: Sequence[Example]) -> list[Sample]:
    """Show each example's report, terms on their regions, and probabilities against the truth."""
    by_row: dict[int, dict[str, Evidence]] = {}
    for example in examples:
        by_row.setdefault(example.row, {})[example.method] = example.evidence
    found = []
    for row, evidence in by_row.items():
        case, pictures = dataset.case(row), []
        if not dataset.has_bags:
            picture = read_image(case.content, SIDE)
            caption = next(iter(evidence.values())).caption
            pictures = [Plot(caption, picture_uri(picture, SIDE))] + [
                Plot(
                    f"{method}: terms on their regions",
                    picture_uri(draw_terms(picture, e.regions, e.places), SIDE),
                )
                for method, e in evidence.items()
            ]
        found.append(Sample(case.image, case.report, list(dataset.y[row]), evidence, pictures))
    return found


def anatomy(dataset: Dataset, examples: Sequence[Example]) -> list[Plot]:
    """Draw the example with most terms cut at several k, then a region's clusters and graph."""
    for example in sorted(examples, key=lambda example: -np.nansum(dataset.y[example.row])):
        if isinstance(example.bag, TissueBag) and isinstance(example.describer, TissueGraph):
            picture = read_image(dataset.cases["content"][example.row], Regions().side_needed)
            drawn = [
                (
                    f"Normalized cut, k = {k}",
                    draw_boundaries(picture, Regions(regions=k)(picture).regions),
                )
                for k in REGION_COUNTS
            ]
            drawn += draw_region_anatomy(picture, example.bag, example.describer)
            return [Plot(caption, picture_uri(image, SIDE)) for caption, image in drawn]
    return []
