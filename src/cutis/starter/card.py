"""The starter's model card: its data, licence and held-out results."""

import numpy as np
import pandas as pd

from cutis.data.dataset import Dataset
from cutis.evaluation.intervals import Bootstrap
from cutis.evaluation.scoring import LabelScores
from cutis.learn.blend import Blend
from cutis.report.pages import number

CREDIT = (
    "Data: subsets of HAM10000 (ViDIR Group, Medical University of Vienna; Tschandl et al. 2018; "
    "CC BY-NC 4.0), MILK10k (MILK study team, doi:10.34970/648456; CC BY-NC) and the ISIC "
    "Archive's UDA-1 (CC0), all enriched in melanoma. The encoder is Meta's DINOv2-S (Apache 2.0). "
    "Licence of the adapted weights and this model: CC BY-NC 4.0, so not for commercial use."
)
METHOD = (
    "Its probabilities and thresholds were set on pooled predictions for each source by a model "
    "trained without that source, to refer 95% of melanomas and of all cancers; it was then "
    "refitted on everything. The results below are "
    "those predictions, not the final model's, and the thresholds were set on the same "
    "predictions. Clinical photos come from MILK10k alone, so the model that scored them had "
    "seen none. Brackets are 95% intervals."
)
DARK_SKIN = (
    "Performance on dark skin is not established. Only MILK10k records skin tone, from 0 (very "
    "dark) to 5 (very light), the reverse of Fitzpatrick's order, and {} lesions are at 0 or 1."
)


def card_notes(
    dataset: Dataset, learner: Blend, outside: np.ndarray, inside: np.ndarray
) -> list[str]:
    """`outside` and `inside` are scores from models not trained on the row, or NaN."""
    modality = dataset.column("image_type").str.split(":").str[0].replace("", "dermoscopic")
    kinds = dataset.cases["source"] + ", " + modality
    tones = dataset.column("skin_tone_class").replace({"0": "0 or 1", "1": "0 or 1"})
    dark = len(np.unique(dataset.lesions[tones == "0 or 1"]))

    def told(held_out: np.ndarray, parts: pd.Series, title: str) -> list[str]:
        scored = parts[(parts != "") & ~np.isnan(held_out[:, 0])]
        return [
            f"{title.format(name)}: {_result(dataset, learner, held_out, rows.index.to_numpy())}."
            for name, rows in scored.groupby(scored)
        ]

    return [
        CREDIT,
        DARK_SKIN.format(dark),
        METHOD,
        *told(outside, kinds, "Source left out, {}"),
        *told(outside, tones, "MILK10k left out, skin tone {}"),
        *told(inside, kinds, "New lesions of a source that was trained on, {}"),
    ]


def _result(dataset: Dataset, learner: Blend, held_out: np.ndarray, rows: np.ndarray) -> str:
    p, y = learner.calibration_(held_out[rows]), dataset.y[rows]
    referred = learner.decide(p).sum(axis=1) > 0
    frame = pd.DataFrame({"truth": y[:, 0], "p": p[:, 0], "called": referred, "fold": 0})
    bootstrap = Bootstrap(dataset.groups[rows], seed=0)
    melanoma = LabelScores(frame, np.arange(len(rows)), bootstrap).discrimination()
    routine = bootstrap.proportion(~referred, np.flatnonzero((y == 0).all(axis=1)))
    others = bootstrap.proportion(referred, np.flatnonzero((y == [0, 1]).all(axis=1)))
    return (
        f"{len(rows):,} images, {melanoma.positives} of melanoma; melanoma AUC "
        f"{number(melanoma.auc)}; melanomas referred {number(melanoma.sensitivity, '.0%')}; other "
        f"cancers referred {number(others, '.0%')}; benign routine {number(routine, '.0%')}"
    )
