"""The report's opening, in plain language."""

from collections import Counter
from math import isnan

import numpy as np

from cutis.data.dataset import SCREENING
from cutis.evaluation.results import Evaluation, Fit, Result
from cutis.progress import counted
from cutis.report.pages import number

SMALL_STUDY = 1000
"""Fornaciali et al. distrust results on fewer images."""
NIL_GAIN = 0.002


def findings(evaluation: Evaluation) -> list[str]:
    """Of a learning curve, only the largest training set is told in words."""
    curve = "train_fraction" in evaluation.trials[0].columns
    told = [trial.name for trial in evaluation.trials[-1 if curve else 0 :]]
    sentences = []
    for result in (result for result in evaluation.results if result.trial in told):
        name = f"{result.method} on {result.trial}" if result.trial else result.method
        tell = _screening if evaluation.dataset.job == SCREENING else _annotation
        fits = [f for f in evaluation.fits if (f.method, f.trial) == (result.method, result.trial)]
        sentences.append(tell(name, result) + _ensemble(fits))
    return sentences


def cautions(evaluation: Evaluation) -> list[str]:
    dataset, result = evaluation.dataset, max(evaluation.results, key=lambda r: r.images)
    said = []
    if result.images < SMALL_STUDY:
        said.append(
            f"Only {counted(result.images, 'image')} were scored. Results on fewer than "
            f"{SMALL_STUDY:,} are fragile: read the intervals, not the single figures."
        )
    if len(np.unique(dataset.groups)) == len(dataset) and not dataset.has_bags:
        said.append(
            "Each image was taken as its own patient. If some patients gave several images, "
            "these results are too good."
        )
    if len({s.value for s in result.subgroups if s.column == "source"}) > 1:
        said.append(
            "Several sources are pooled, and recognising the camera can earn pooled AUC. "
            "Trust the results per source."
        )
    if dataset.labels == ["melanoma"]:
        said.append("Only melanoma was looked for. Other skin cancers count as negative.")
    if lacking := [name for name, scores in result.labels.items() if isnan(scores.auc.value)]:
        said.append(f"Too few positives or negatives for an AUC: {', '.join(lacking)}.")
    if dataset.left_out:
        said.append(f"Left out: {'; '.join(left_out(evaluation))}.")
    return said


def left_out(evaluation: Evaluation) -> list[str]:
    reasons = Counter(row.reason for row in evaluation.dataset.left_out)
    return [f"{counted(count, 'row')} ({reason})" for reason, count in reasons.items()]


def _screening(name: str, result: Result) -> str:
    assert result.referral
    label, scores = next(iter(result.labels.items()))
    text = (
        f"{name} was tested on {counted(result.images, 'image')} that it had not been fitted on. "
    )
    if isnan(scores.auc.value):
        text += f"Its AUC for {label} is not estimable. "
    else:
        text += (
            f"Shown one {label} image and one other, it ranks them correctly "
            f"{scores.auc.value:.0%} of the time: AUC {number(scores.auc)}, where chance is 0.5. "
        )
    referred, routine = result.referral.referred[label], result.referral.routine
    if not isnan(referred.value):
        text += (
            f"It referred {number(referred, '.0%')} of the {scores.positives:,} {label} images. "
        )
    if not isnan(routine.value):
        text += (
            f"Of the images negative for every label, it left {number(routine, '.0%')} as routine."
        )
    return text.strip()


def _annotation(name: str, result: Result) -> str:
    labels = [s for s in result.labels.values() if not isnan(s.accuracy.value)]
    text = (
        f"{name} was tested on {counted(result.images, 'image')} that it had not been fitted on. "
        f"Its AUC averaged over terms is {number(result.macro_auc)}, where chance is 0.5."
    )
    if not labels:
        return text
    accuracy = np.mean([scores.accuracy.value for scores in labels])
    baseline = np.mean([scores.always_absent_accuracy for scores in labels])
    better = sum(scores.accuracy.value > scores.majority_accuracy for scores in labels)
    return (
        f"{text} It decides {accuracy:.1%} of terms correctly, against {baseline:.1%} for always "
        f"answering “absent”, and beats the commoner answer on {better} of {len(labels)} terms."
    )


def _ensemble(fits: list[Fit]) -> str:
    facts = [fit.facts for fit in fits if "survivors" in fit.facts]
    if not facts:
        return ""
    survivors, learners, gain = (
        np.mean([fold[name] for fold in facts])
        for name in ("survivors", "learners", "ensemble_gain")
    )
    verdict = "" if gain >= NIL_GAIN else ", so the gain is nil"
    return (
        f" On average {survivors:.0f} of its {learners:.0f} learners survive. Inside the training "
        f"folds the ensemble changes macro AUC by {number(float(gain), '+.4f')} over one "
        f"learner{verdict}."
    )
