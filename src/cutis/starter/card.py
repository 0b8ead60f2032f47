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
from cutis.starter.operating_point import FEWEST_CASES, REFERRED
from cutis.starter.sources import CLASSES, MEANINGS, Sources
from cutis.starter.trial import Trial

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
    "melanomas that it learnt from come from one study, MILK10k, and an earlier network, trained "
    "without that study, missed a quarter of them. Test it on your own cases before you rely on it."
)
METHOD = (
    "A trial network was trained by the same recipe, without three of the sources and a fifth of "
    "the others' lesions. On those photos, and on average over the sources, the thresholds refer "
    f"{REFERRED[DERMOSCOPIC]:.1%} of melanomas and of all cancers in dermoscopic photos, and "
    f"{REFERRED[CLINICAL]:.1%} in clinical ones, allowing for scores that run higher or lower at "
    "another clinic. For melanoma and for any cancer they are {}. "
    "The shipped network was then trained on everything. The results are the trial network's, not "
    "the shipped one's. Brackets are 95% intervals."
)
SEVEN_CLASSES = (
    ["melanoma"], ["nevus"], ["basal cell carcinoma"], ["benign keratosis"], ["dermatofibroma"],
    ["vascular lesion"], ["actinic keratosis", "squamous cell carcinoma"],
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Answers:
    """From a network that was not trained on these rows of the sources."""

    rows: np.ndarray
    differentials: np.ndarray
    decisions: np.ndarray
    shares: np.ndarray
    """Those of CLASSES at which the differentials hold."""

    def of(self, chosen: np.ndarray) -> "Answers":
        return Answers(
            self.rows[chosen], self.differentials[chosen], self.decisions[chosen], self.shares
        )


def starter_card(
    sources: Sources,
    trial: Trial,
    shares: np.ndarray,
    thresholds: Mapping[str, np.ndarray],
    held_out: Answers,
) -> ModelCard:
    """Write the card. `shares` are those of CLASSES in the shipped network's training."""
    photos = sources.photos
    kinds = photos["clinic"] + ", " + photos["modality"]
    tones, types = (photos["skin"] == s for s in ("MILK10k tone 0 or 1", "Fitzpatrick V or VI"))
    dark_melanomas = (photos["diagnosis"][tones | types] == "melanoma").sum()

    def told(answers: Answers, parts: pd.Series, heading: str) -> list[CardResult]:
        own = parts.to_numpy()[answers.rows]
        return [
            CardResult(heading, name, _figures(sources, answers.of(own == name)))
            for name in sorted(set(own) - {""})
        ]

    limits = (f"{m:.3f} and {c:.3f} for {name} photos" for name, (m, c) in thresholds.items())
    notes = [
        SHARES.format(", ".join(f"{c} {p:.1%}" for c, p in zip(CLASSES, shares, strict=True))),
        METHOD.format(", and ".join(limits)),
    ]
    is_outside = np.isin(held_out.rows, trial.outside)
    results = (
        *told(held_out.of(is_outside), kinds, "Source left out"),
        *told(held_out.of(~is_outside), kinds, "New lesions of a source that was trained on"),
        *told(held_out, photos["site"], "Both together, by body site"),
        *told(held_out, photos["skin"], "Both together, by skin tone or type"),
    )
    dark_skin = DARK_SKIN.format(tones=tones.sum(), types=types.sum(), melanomas=dark_melanomas)
    return replace(
        ModelCard.of(sources.dataset, notes),
        prevalence=shares @ MEANINGS,
        cautions=(dark_skin, CLINICAL_PHOTOS),
        results=results,
        credit=CREDIT,
    )


def _figures(sources: Sources, answers: Answers) -> tuple[tuple[str, str], ...]:
    y, bootstrap = (
        sources.dataset.y[answers.rows],
        Bootstrap(sources.dataset.groups[answers.rows], 0),
    )
    figures = {"photos": f"{len(y):,}", "of melanoma": f"{int(y[:, 0].sum()):,}"}
    if y[:, 0].sum() >= FEWEST_CASES:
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
        if chosen.sum() >= FEWEST_CASES:
            share = bootstrap.proportion(answers.decisions == decision, np.flatnonzero(chosen))
            figures[title] = number(share, ".0%")
    figures["retake"] = f"{(answers.decisions == RETAKE).mean():.1%}"
    if accuracy := _balanced_accuracy(sources.allowed[answers.rows], answers):
        figures["seven-class balanced accuracy at equal priors"] = accuracy
    return tuple(figures.items())


def _balanced_accuracy(allowed: np.ndarray, answers: Answers) -> str:
    """Give the mean recall of HAM10000's seven classes, or nothing if one has too few photos."""
    members = np.array([np.isin(CLASSES, names) for names in SEVEN_CLASSES])
    rows = [~allowed[:, ~own].any(axis=1) for own in members]
    if min(map(np.sum, rows)) < FEWEST_CASES:
        return ""
    called = (answers.differentials @ members.T / (members @ answers.shares)).argmax(axis=1)
    return f"{np.mean([(called[own] == k).mean() for k, own in enumerate(rows)]):.2f}"
