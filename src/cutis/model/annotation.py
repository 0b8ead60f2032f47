"""From a biopsy image's probabilities to terms, diagnoses and evidence."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.data.images import Source, read_image, read_with_size
from cutis.data.inputs import Input
from cutis.data.options import DataOptions
from cutis.data.rates import read_rates
from cutis.data.scales import scale_of
from cutis.data.slides import is_slide
from cutis.data.staining import SIDE, UNSTAINED, why_not_a_section
from cutis.data.terms import SEPARATOR
from cutis.errors import CutisError, UnusableImage
from cutis.features.extractor import Features
from cutis.learn.diagnosis import DiagnosisRates
from cutis.model.scoring import Score, results_frame, score_each
from cutis.model.specimens import pool_specimens, specimens_of

if TYPE_CHECKING:
    from cutis.model.trained import Model

DIAGNOSES_SHOWN = 5
STAIN_SAMPLE = 24


def annotate(
    model: "Model",
    inputs: Sequence[Input],
    rates_table: str | PathLike[str] | None,
    explain: str | PathLike[str] | None,
    options: DataOptions,
) -> pd.DataFrame:
    rates = model.diagnoses
    if rates_table:
        rates = DiagnosisRates(*read_rates(Path(rates_table), model.labels))
    specimens = specimens_of(inputs, options.bag_column) if options.bag_column else None
    folder = None
    if explain:
        from cutis.report.evidence import EvidenceFolder
        from cutis.report.examples import Evidence

        if not model.extractor:
            raise CutisError("ready-made bags have no picture to show evidence on. Drop --explain.")
        folder = EvidenceFolder(Path(explain), model.name, [item.name for item in inputs])

    def features(row: int) -> Features:
        return model.features(inputs[row].source, mpp=_scale(model, inputs[row], options))  # type: ignore[arg-type]

    def score(row: int, source: Source) -> Score:
        check_section(model, source)
        bag = features(row)
        probabilities = model.learner.predict_proba([bag])
        doubt = _doubt(model, _scale(model, inputs[row], options))
        result = Score(probabilities[0], model.learner.decide(probabilities)[0], doubt=doubt)
        if folder:
            evidence = Evidence.of(model.learner, bag, model.labels)
            (ranked,) = _ranked(rates, model, [result]) if rates else [""]
            folder.write_page(row, *read_with_size(source, side_needed=600), evidence, ranked)
        return result

    scores = score_each(model, inputs, score)
    if folder:
        folder.write_index(_results(model, inputs, scores, None))
    if specimens:
        inputs, scores = pool_specimens(model, inputs, scores, specimens, features)
    return _results(model, inputs, scores, rates)


def check_section(model: "Model", source: Source) -> None:
    """A scanner's slide can only be blank, which its extractor finds."""
    judged = model.extractor and not is_slide(source)
    if judged and (why := why_not_a_section(read_image(source, SIDE), model.h_and_e)):
        raise UnusableImage(why)


def is_h_and_e(dataset: Dataset) -> bool:
    """Whether the training images pass for H&E. If not, a model cannot demand it of others."""
    sample = dataset.cases["content"].sample(min(len(dataset), STAIN_SAMPLE), random_state=0)
    fields = (read_image(source, SIDE) for source in sample if not is_slide(source))
    return sum(why_not_a_section(field) == UNSTAINED for field in fields) <= len(sample) / 5


def _scale(model: "Model", item: Input, options: DataOptions) -> float | None:
    scaled = model.extractor and model.extractor.keeps_scale
    return scale_of(item.source, item.columns, options.mpp) if scaled else None


def _doubt(model: "Model", mpp: float | None) -> str:
    if not mpp or getattr(model.extractor, "working_mpp", None):
        return ""
    return (
        f"read unchanged at {mpp:g} microns per pixel, as the scale of the model's training "
        "images was not given. If theirs differs, train again with --mpp"
    )


def _results(
    model: "Model", inputs: Sequence[Input], scores: list[Score], rates: DiagnosisRates | None
) -> pd.DataFrame:
    terms = [SEPARATOR.join(np.array(model.labels)[score.called]) for score in scores]
    after = {"note": [score.note or score.doubt for score in scores]}
    if rates:
        after["diagnoses"] = _ranked(rates, model, scores)
    return results_frame(model, inputs, scores, {"terms": terms}, after)


def _ranked(rates: DiagnosisRates, model: "Model", scores: list[Score]) -> list[str]:
    """Such as `psoriasis (0.81);lichen planus (0.12)`, likeliest first."""
    probabilities = np.array([score.probabilities for score in scores])
    return [
        SEPARATOR.join(
            f"{rates.diagnoses[d]} ({row[d]:.2f})"
            for d in np.argsort(-row, kind="stable")[:DIAGNOSES_SHOWN]
            if not np.isnan(row[d])
        )
        for row in rates.posterior(probabilities, model.card.prevalence)
    ]
