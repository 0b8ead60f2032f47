"""What a recalibration changes on the clinic's own cases, and what its caution costs."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from cutis.data.decisions import REFER, ROUTINE
from cutis.data.labels.modalities import MODALITIES, has_both_modalities
from cutis.data.labels.policies import REFERABLE
from cutis.learn.calibration import CalibratedLearner, threshold_rank
from cutis.model.lesions.stage import NO_PHOTO
from cutis.model.recalibration.clinic import CONFIDENCE, Aim, Clinic
from cutis.model.triage import Triage
from cutis.progress import counted, decimal, percent

BEFORE, AFTER, UNGUARDED = "before", "after", "no margin"
MOSTLY_REFERRED = 0.5
"""From this share of the harmless cases referred, the user is told of the alternatives."""

Decider = tuple[CalibratedLearner, Triage]


@dataclass(frozen=True)
class Account:
    table: str
    sentences: list[str]
    summary: str
    """For the model's card."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The truth of the clinic's cases, and their decisions under each column of the table."""

    truth: pd.DataFrame
    """A column for each label that has a threshold."""
    groups: np.ndarray
    modalities: np.ndarray
    decisions: pd.DataFrame

    @property
    def harmless(self) -> np.ndarray:
        return (self.truth == 0).all(axis=1).to_numpy()

    def positives(self, modality: str = "") -> pd.Series:
        """Count each label's positive groups, among the cases of a modality or among all."""
        chosen = (self.modalities == modality) | (not modality)
        return (self.truth[chosen] == 1).groupby(self.groups[chosen]).any().sum()

    def counts(self, rows: np.ndarray, decision: str) -> pd.Series:
        return (self.decisions[rows] == decision).sum()


def account(clinic: Clinic, aim: Aim, after: Decider, unguarded: Decider) -> Account:
    """Compare the model before and after, and with thresholds that leave no margin of safety."""
    deciders = {BEFORE: (clinic.learner, clinic.triage), AFTER: after, UNGUARDED: unguarded}
    outcomes = _outcomes(clinic, deciders)
    unit = "lesion" if clinic.triage.stage else "photo"
    routine, harmless = outcomes.counts(outcomes.harmless, ROUTINE), outcomes.harmless.sum()
    positive = (outcomes.truth == 1).any(axis=1).to_numpy()
    referred = outcomes.counts(positive, REFER)
    change = (
        f"Of {counted(positive.sum(), unit)} that should be referred, {referred[BEFORE]:,} were "
        f"before and {referred[AFTER]:,} are now. Of {harmless:,} harmless ones, "
        f"{routine[BEFORE]:,} were routine before and {routine[AFTER]:,} are now."
    )
    sentences = [change, *_on_caution(outcomes, aim), *_on_what_stays(clinic, outcomes, aim, after)]
    if routine[AFTER] < (1 - MOSTLY_REFERRED) * harmless:
        sentences.append(
            "It refers most harmless lesions. If that is too many, ask for a lower "
            "--sensitivity, or train a model on your own photos."
        )
    calibrated = _on_prevalence(aim, positive.mean())
    table = _table(outcomes, deciders, aim.prevalence or positive.mean())
    heading = f"On the same {counted(len(positive), unit)}, which also set the new thresholds:"
    return Account(f"{heading}\n{table}", [*sentences, calibrated], f"{change} {calibrated}")


def _outcomes(clinic: Clinic, deciders: dict[str, Decider]) -> Outcomes:
    first, photos = clinic.first_photos, clinic.photos
    truth = pd.DataFrame(clinic.learner.deciding_truth(photos.y[first]))
    names = [REFERABLE] if clinic.learner.distribution else clinic.dataset.labels
    return Outcomes(
        truth.iloc[:, : len(names)].set_axis(names, axis=1),
        photos.groups[first],
        np.full(len(first), "") if clinic.triage.stage else photos.modalities,
        pd.DataFrame({name: clinic.decisions(*decider) for name, decider in deciders.items()}),
    )


def _table(outcomes: Outcomes, deciders: dict[str, Decider], prevalence: float) -> str:
    rows: dict[str, list[str]] = {}
    kinds = MODALITIES if has_both_modalities(outcomes.modalities) else [""]
    wanted = {f"{name}, referred": (own == 1, REFER) for name, own in outcomes.truth.items()}
    wanted["harmless, routine"] = (outcomes.harmless, ROUTINE)
    for title, (chosen, decision) in wanted.items():
        for kind in kinds:
            own = np.asarray(chosen) & ((outcomes.modalities == kind) | (not kind))
            if own.any():
                counts = outcomes.counts(own, decision)
                rows[title + (kind and f" ({kind})")] = [f"{n:,} of {own.sum():,}" for n in counts]
    positive, referred = (outcomes.truth == 1).any(axis=1), outcomes.decisions == REFER
    caught, needless = referred[positive].mean(), referred[outcomes.harmless].mean()
    referrals = 1000 * (prevalence * caught + (1 - prevalence) * needless)
    rows[f"referred per 1,000, at {100 * prevalence:.3g}%"] = [f"{n:,.0f}" for n in referrals]
    for k, label in enumerate(outcomes.truth):
        if not deciders[AFTER][1].stage:  # A stage has one for each view of a lesion.
            rows[f"threshold, {label}"] = [_threshold(*d, k, outcomes) for d in deciders.values()]
    return pd.DataFrame.from_dict(rows, "index", columns=list(deciders)).to_string(col_space=14)


def _threshold(learner: CalibratedLearner, triage: Triage, k: int, outcomes: Outcomes) -> str:
    """Write a label's threshold, or those of the modalities that the cases have."""
    if triage.modality_thresholds is None:
        return decimal(learner.thresholds[k])
    kinds = [kind for kind in MODALITIES if kind in outcomes.modalities] or [""]
    return " / ".join(decimal(triage.thresholds_for(kind)[k]) for kind in kinds)


def _on_caution(outcomes: Outcomes, aim: Aim) -> list[str]:
    """Say what the margin of safety costs, and how many more positives would narrow it."""
    routine = outcomes.counts(outcomes.harmless, ROUTINE)
    sizes = [
        (cases, label)
        for kind in ("", *MODALITIES)
        for label, cases in outcomes.positives(kind).items()
        if cases >= aim.fewest_positives
    ]
    cases, label = min(sizes)

    def missed(n: int) -> float:
        """The share of future positives below a threshold that was set on n of them."""
        return threshold_rank(n, aim.sensitivity, CONFIDENCE) / (n + 1)

    now, allowed = missed(cases), 1 - aim.sensitivity
    step = max(cases // 100, 1)
    better = next(n for n in count(cases + 1, step) if missed(n) > now)
    halved = next(n for n in count(better, step) if missed(n) >= (now + allowed) / 2)
    return [
        f"Caution costs {counted(max(routine[UNGUARDED] - routine[AFTER], 0), 'more referral')} "
        f"among these {outcomes.harmless.sum():,} harmless cases. To reach "
        f"{percent(aim.sensitivity)} sensitivity with {CONFIDENCE:.0%} confidence from "
        f"{cases:,} {label} patients or lesions, the threshold aims at {1 - now:.1%}. With no "
        "margin it would fall short in up to half of such clinics.",
        f"More cases would help: with {better - cases:,} more {label} patients or lesions it could "
        f"aim at {1 - missed(better):.1%}"
        + (f", and {halved - cases:,} more would halve the margin" if halved > better else "")
        + ". More harmless ones do not move it.",
    ]


def _on_what_stays(clinic: Clinic, outcomes: Outcomes, aim: Aim, after: Decider) -> list[str]:
    """Name what these cases were too few to recalibrate, or could not be used for."""
    said, triage = [], after[1]
    if clinic.retakes:
        said.append(
            f"Not counted, as the model asks for a retake: {counted(clinic.retakes, 'photo')}."
        )
    for kind in MODALITIES if triage.modality_thresholds is not None else ():
        groups = outcomes.positives(kind)
        if (groups < aim.fewest_positives).any():
            said.append(
                f"The sensitivity is not assured for {kind} photos alone: that takes "
                f"{aim.fewest_positives} positive patients or lesions with such photos, and these "
                f"cases have {groups.min():,}."
            )
    if triage.stage and clinic.triage.stage:
        views = zip(triage.stage.views, clinic.triage.stage.views, strict=True)
        if kept := [new.title for new, old in views if new is old and new.name != NO_PHOTO]:
            said.append(f"Too few cases, so unchanged for lesions with: {'; '.join(kept)}.")
    return said


def _on_prevalence(aim: Aim, share: float) -> str:
    if aim.prevalence:
        return (
            f"Probabilities are set for a clinic where {percent(aim.prevalence)} of lesions should "
            "be referred."
        )
    return (
        f"Probabilities are set for a clinic where {share:.0%} of lesions should be referred, as "
        "among these cases. For another share, give --prevalence."
    )
