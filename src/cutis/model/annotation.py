"""From a biopsy image's probabilities to terms, diagnoses and evidence."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cutis.data.bags import RegionBag
from cutis.data.images import read_image
from cutis.data.inputs import Input
from cutis.data.rates import read_rates
from cutis.data.terms import SEPARATOR
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extractor import Features
from cutis.learn.diagnosis import DiagnosisRates
from cutis.model.scoring import Score, results_frame, score_inputs

if TYPE_CHECKING:
    from cutis.model.trained import Model

DIAGNOSES_SHOWN = 5


def annotate(
    model: "Model",
    inputs: Sequence[Input],
    rates_table: str | PathLike[str] | None,
    explain: str | PathLike[str] | None,
) -> pd.DataFrame:
    rates = model.diagnoses
    if rates_table:
        rates = DiagnosisRates(*read_rates(Path(rates_table), model.labels))
    if not explain:
        return _results(model, inputs, score_inputs(model, inputs), rates)
    if not model.extractor:
        raise CutisError("ready-made bags have no picture to show evidence on. Drop --explain.")
    from cutis.report.evidence import EvidenceFolder
    from cutis.report.examples import Evidence

    folder = EvidenceFolder(Path(explain), model.name, [item.name for item in inputs])

    def write_page(row: int, bag: Features, score: Score) -> None:
        source = inputs[row].source
        assert isinstance(bag, RegionBag)
        assert not isinstance(source, UnreadableImage)
        (instance_scores,) = model.learner.explain([bag])
        evidence = Evidence(
            model.labels, score.probabilities, score.called, bag.regions, instance_scores
        )
        (ranked,) = _ranked(rates, model, [score]) if rates else [""]
        folder.write_page(row, read_image(source, side_needed=600), evidence, ranked)

    results = _results(model, inputs, score_inputs(model, inputs, write_page), rates)
    folder.write_index(results)
    return results


def _results(
    model: "Model", inputs: Sequence[Input], scores: list[Score], rates: DiagnosisRates | None
) -> pd.DataFrame:
    terms = [SEPARATOR.join(np.array(model.labels)[score.called]) for score in scores]
    after = {"note": [score.note for score in scores]}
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
