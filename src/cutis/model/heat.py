"""Where in a lesion photo its score comes from."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from cutis.data.images import read_image
from cutis.data.inputs import Input
from cutis.errors import CutisError, UnreadableImage
from cutis.features.encoder import Encoder
from cutis.features.extractor import Features
from cutis.features.frames import frame_box
from cutis.model.scoring import Score
from cutis.progress import track
from cutis.workers import in_parallel

if TYPE_CHECKING:
    from cutis.model.trained import Model

EXPLAINED = ("encoder", "finetune")


def features_and_heat(model: "Model", photo: Image.Image) -> tuple[Features, np.ndarray]:
    """One pass of the network gives both. The heat is as in `Score`."""
    features: Features
    cells: Features
    if isinstance(model.extractor, Encoder):
        features, cells = model.extractor.with_cells(photo)
    else:
        features = cells = model.features(photo)
    (scores,) = model.learner.explain([cells])
    return features, scores.reshape(math.isqrt(len(scores)), -1, scores.shape[1])


class HeatMaps:
    """The folder that `screen --explain` writes."""

    def __init__(self, model: "Model", folder: Path, inputs: Sequence[Input]) -> None:
        from cutis.report.heat import HeatFolder

        if model.method not in EXPLAINED:
            raise CutisError(f"{model.method} draws no heat maps; {' and '.join(EXPLAINED)} do.")
        self.model, self.inputs = model, inputs
        self.folder = HeatFolder(folder, model.name, [item.name for item in inputs])

    def write(self, scores: Sequence[Score], results: pd.DataFrame) -> None:
        def write_page(row: int) -> None:
            source, model, heat = self.inputs[row].source, self.model, scores[row].heat
            assert heat is not None
            assert model.extractor
            assert not isinstance(source, UnreadableImage)
            photo = read_image(source, model.extractor.side_needed)
            maps = dict(zip(model.labels, heat.transpose(2, 0, 1), strict=True))
            self.folder.write_heat(row, photo, frame_box(photo), maps, results.iloc[row])

        rows = [row for row, score in enumerate(scores) if not score.problem]
        list(track(in_parallel(write_page, rows), "Drawing heat maps", len(rows)))
        self.folder.write_index(results)
