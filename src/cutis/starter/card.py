"""The starter's model card: its data, licence and held-out results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cutis.data.decisions import REFER, RETAKE, ROUTINE
from cutis.data.labels.modalities import CLINICAL, DERMOSCOPIC
from cutis.evaluation.intervals import Bootstrap
from cutis.evaluation.label_scores import LabelScores
from cutis.model.card import CardResult, ModelCard
from cutis.report.pages import number
from cutis.starter.operating_point import REFERRED
from cutis.starter.sources import CLASSES, MEANINGS, Sources

CREDIT = (
    "Data: HAM10000 and its masks (ViDIR Group, Medical University of Vienna; Tschandl et al. 2018 "
    "and 2020; CC BY-NC 4.0), MILK10k (MILK study team, doi:10.34970/648456; CC BY-NC), the ISIC "
    "Archive's acral photos (CC0, CC BY or CC BY-NC), UDA-1 and part of the 2017 challenge (CC0), "
    "and part of PAD-UFES-20 (Pacheco et al. 2020; CC BY 4.0). The network began as Meta's "
    "DINOv2-S (Apache 2.0). Licence of this model: CC BY-NC 4.0, so not for commercial use."
)
DARK_SKIN = (
    "Performance on dark skin is not established. Of the photos that record skin, {tones} are at "
    "MILK10k's two darkest tones (0 and 1, the reverse of Fitzpatrick's order) and {types} at "
    "Fitzpatrick V or VI, with {melanomas} of melanoma among them all. Photos were darkened in "
    "training, which is no substitute for real ones."
)
SHARES = (
    "Those shares are as the photos were shown in training, where rare diagnoses were shown more "
    "often. Its differential holds at the same shares: {}."
)
CLINICAL_PHOTOS = (
    "It is less sure of clinical photos than of dermoscopic ones. Nine in ten of the clinical "
    "melanomas that it learnt from come from one study, MILK10k, and a network trained without "
    "that study missed many of them. Test it on your own cases before you rely on it."
)
METHOD = (
    "Three networks were trained with some sources left out. The dermoscopic thresholds refer "
    f"{REFERRED[DERMOSCOPIC]:.0%} of melanomas and of all cancers, on average over the sources "
    f"that those never saw. The clinical ones refer {REFERRED[CLINICAL]:.0%}, on average over "
    "PAD-UFES-20, which was left out, and new lesions of MILK10k, which was not. For melanoma and "
    "for any cancer they are {}. The shipped network was then trained on everything. The results "
    "are those of the three networks, not the shipped one's. Brackets are 95% intervals."
)
FEWEST_TO_REPORT = 10
SEVEN_CLASSES = (
    ["melanoma"], ["nevus"], ["basal cell carcinoma"], ["benign keratosis"], ["dermatofibroma"],
    ["vascular lesion"], ["actinic keratosis", "squamous cell carcinoma"],
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Answers:
    """From networks that were not trained on these rows of the sources."""

    rows: np.ndarray
    differentials: np.ndarray
    decisions: np.ndarray

    def of(self, chosen: np.ndarray) -> "Answers":
        return Answers(self.rows[chosen], self.differentials[chosen], self.decisions[chosen])


def starter_card(
    sources: Sources,
    shares: np.ndarray,
    thresholds: Mapping[str, np.ndarray],
    outside: Answers,
    inside: Answers,
) -> ModelCard:
    """`shares` are those of CLASSES in training."""
    photos = sources.photos
    kinds = photos["clinic"] + ", " + photos["modality"]
    tones, types = (photos["skin"] == s for s in ("MILK10k tone 0 or 1", "Fitzpatrick V or VI"))
    dark_melanomas = (photos["diagnosis"][tones | types] == "melanoma").sum()

    def told(answers: Answers, parts: pd.Series, trial: str) -> list[CardResult]:
        own = parts.to_numpy()[answers.rows]
        return [
            CardResult(trial, name, _figures(sources, answers.of(own == name), shares))
            for name in sorted(set(own) - {""})
        ]

    limits = (f"{m:.3f} and {c:.3f} for {name} photos" for name, (m, c) in thresholds.items())
    notes = [
        SHARES.format(", ".join(f"{c} {p:.1%}" for c, p in zip(CLASSES, shares, strict=True))),
        METHOD.format(", and ".join(limits)),
    ]
    results = (
        *told(outside, kinds, "Source left out"),
        *told(outside, photos["site"], "Source left out, by body site"),
        *told(outside, photos["skin"], "Source left out, by skin tone or type"),
        *told(inside, kinds, "New lesions of a source that was trained on"),
    )
    dark_skin = DARK_SKIN.format(tones=tones.sum(), types=types.sum(), melanomas=dark_melanomas)
    return replace(
        ModelCard.of(sources.dataset, notes),
        prevalence=shares @ MEANINGS,
        cautions=(dark_skin, CLINICAL_PHOTOS),
        results=results,
        credit=CREDIT,
    )


def _figures(sources: Sources, answers: Answers, shares: np.ndarray) -> tuple[tuple[str, str], ...]:
    y, bootstrap = (
        sources.dataset.y[answers.rows],
        Bootstrap(sources.dataset.groups[answers.rows], 0),
    )
    figures = {"photos": f"{len(y):,}", "of melanoma": f"{int(y[:, 0].sum()):,}"}
    if y[:, 0].sum() >= FEWEST_TO_REPORT:
        p = answers.differentials[:, CLASSES.index("melanoma")]
        frame = pd.DataFrame(
            {"truth": y[:, 0], "p": p, "called": False, "retake": False, "fold": 0}
        )
        auc = LabelScores(frame, np.arange(len(y)), bootstrap).discrimination().auc
        figures["melanoma AUC"] = number(auc)
    for title, decision, chosen in (
        ("melanomas referred", REFER, y[:, 0] == 1),
        ("other cancers referred", REFER, (y == [0, 1]).all(axis=1)),
        ("benign routine", ROUTINE, (y == 0).all(axis=1)),
    ):
        if chosen.sum() >= FEWEST_TO_REPORT:
            share = bootstrap.proportion(answers.decisions == decision, np.flatnonzero(chosen))
            figures[title] = number(share, ".0%")
    figures["retake"] = f"{(answers.decisions == RETAKE).mean():.1%}"
    recalls = _seven_recalls(sources.allowed[answers.rows], answers.differentials, shares)
    if not np.isnan(recalls).any():
        figures["seven-class balanced accuracy at equal priors"] = f"{recalls.mean():.2f}"
    return tuple(figures.items())


def _seven_recalls(
    allowed: np.ndarray, differentials: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """For each of HAM10000's classes, the share of its photos called so; NaN if it has too few."""
    members = np.array([np.isin(CLASSES, names) for names in SEVEN_CLASSES])
    called = (differentials @ members.T / (members @ shares)).argmax(axis=1)
    rows = [~allowed[:, ~own].any(axis=1) for own in members]
    return np.array(
        [
            (called[r] == k).mean() if r.sum() >= FEWEST_TO_REPORT else np.nan
            for k, r in enumerate(rows)
        ]
    )
