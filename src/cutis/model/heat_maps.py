"""Where in a lesion photo its score comes from."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.evidence_maps import Heat
from cutis.data.images.reading import Source, read_image
from cutis.data.inputs import Input
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extractor import Features
from cutis.features.frames import frame_box
from cutis.features.lesion_network.looks import LesionLooks
from cutis.methods import METHODS
from cutis.model.fitted import FittedModel
from cutis.model.prediction import Score
from cutis.parallel.threads import in_parallel
from cutis.progress import track


def features_and_heat(
    model: FittedModel, photo: Image.Image, source: Source | None = None
) -> tuple[Features, Heat]:
    """Give a photo's features and its heat map, from one pass of the network."""
    assert model.extractor
    features: Features
    cells: Features
    box, outline = frame_box(photo), None
    if isinstance(model.extractor, LesionLooks):
        seen = model.extractor.inspect(photo, source)
        features, cells, box, outline = seen.features, seen.cells, seen.box, seen.close.outline
    else:
        features, cells = model.extractor.with_cells(photo)
    (scores,) = model.learner.explain([cells])
    grid = scores.reshape(math.isqrt(len(scores)), -1, scores.shape[1])
    return features, Heat(grid, np.divide(box, np.tile(photo.size, 2)), outline)


class HeatMaps:
    """The folder that `screen --explain` writes."""

    def __init__(self, model: FittedModel, folder: Path, inputs: Sequence[Input]) -> None:
        from cutis.report.explain.heat_maps import HeatFolder

        if not model.draws_heat:
            others = ", ".join(method.name for method in METHODS.values() if method.draws_heat)
            raise CutisError(f"{model.method} draws no heat maps; {others} do.")
        self.model, self.inputs = model, inputs
        self.folder = HeatFolder(folder, model.name, [item.name for item in inputs])

    def write(self, scores: Sequence[Score], results: pd.DataFrame) -> None:
        def write_page(row: int) -> None:
            source, model, heat = self.inputs[row].source, self.model, scores[row].heat
            assert heat is not None
            assert model.extractor
            assert not isinstance(source, UnreadableImage)
            photo = read_image(source, model.extractor.side_needed)
            self.folder.write_heat(row, photo, heat, model.labels, results.iloc[row])

        rows = [row for row, score in enumerate(scores) if not score.problem]
        list(track(in_parallel(write_page, rows), "Drawing heat maps", len(rows)))
        self.folder.write_index(results)
