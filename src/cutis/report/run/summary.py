"""The report's opening, in plain language: the results, and what the checks of the data found."""

import re
from collections import Counter
from math import isnan

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.results import SAVED, SUBMITTED, Evaluation, Fit, Referral, Result
from cutis.evaluation.seals import Ledger
from cutis.learn.sparse_miml.learner import NIL_GAIN
from cutis.progress import counted
from cutis.report.pages import number

SMALL_STUDY = 1000
"""Fornaciali et al. distrust results on fewer images."""


def findings(evaluation: Evaluation) -> list[str]:
    """A paragraph on each method; of a screening comparison, only on each trial's best."""
    if evaluation.dataset.job.averages_labels:
        return [_annotation(evaluation, result) for result in evaluation.main_results]
    paragraphs = []
    for trial in evaluation.main_trials:
        results = [result for result in evaluation.results if result.trial == trial]
        label = evaluation.dataset.labels[0]
        best = max(results, key=lambda result: np.nan_to_num(result.labels[label].auc.value))
        paragraphs.append(_screening(evaluation, best) + _rivals(evaluation, best, results, label))
    return paragraphs


def cautions(evaluation: Evaluation) -> list[str]:
    dataset, result = evaluation.dataset, max(evaluation.results, key=lambda r: r.images)
    said = []
    if evaluation.origin == SUBMITTED:
        said.append("The predictions were made elsewhere. What they were trained on is unchecked.")
    if evaluation.origin == SAVED:
        said.append(
            "A model knows its training images, but holds no ids. Other photos of its training "
            "patients are left out only where this data also has one that it was trained on."
        )
    if result.images < SMALL_STUDY:
        said.append(
            f"These results rest on {counted(result.images, dataset.unit)}. Those on fewer than "
            f"{SMALL_STUDY:,} are fragile: read the intervals, not the single figures."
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
    return said


def _opening(evaluation: Evaluation, result: Result) -> str:
    where = f"{result.trial}. " if result.trial else ""
    images = counted(result.images, evaluation.dataset.unit)
    if evaluation.origin == SUBMITTED:
        return f"“{result.method}” was scored on {images}."
    what = "saved model" if evaluation.origin == SAVED else "method"
    return (
        f"{where}The {what} “{result.method}” was tested on {images} that it had not learnt from."
    )


def _screening(evaluation: Evaluation, result: Result) -> str:
    assert result.referral
    label, scores = next(iter(result.labels.items()))
    said = [_opening(evaluation, result)]
    if isnan(scores.auc.value):
        said.append(f"Its AUC for {label} is not estimable.")
    else:
        said.append(
            f"Shown one {label} image and one other, it ranks them correctly "
            f"{scores.auc.value:.0%} of the time: AUC {number(scores.auc)}, where chance is 0.5."
        )
    sources = [s for s in result.subgroups if s.column == "source"]
    if len(sources) > 1:
        each = (f"{s.value}, {number(s.labels[label].auc.value)}" for s in sources)
        said.append(f"Within each source: {'; '.join(each)}.")
    referred, routine = result.referral.referred[label], result.referral.routine
    if not isnan(referred.value):
        said.append(
            f"It referred {number(referred, '.0%')} of the {scores.positives:,} {label} images."
        )
    if not isnan(routine.value):
        negative = "the others" if len(result.labels) == 1 else "those negative for every label"
        said.append(f"Of {negative}, it left {number(routine, '.0%')} as routine.")
    if result.referral.negatives:
        said.append(_retakes(result.referral))
    return " ".join(said)


def _retakes(referral: Referral) -> str:
    if not referral.retakes:
        return "It asked for no retake."
    return (
        f"It asked for {counted(referral.retakes, 'retake')}, {referral.cancer_retakes:,} of them "
        "of a cancer. A retake counts as neither referred nor routine, and has no part in the AUC."
    )


def _rivals(evaluation: Evaluation, best: Result, results: list[Result], label: str) -> str:
    clear = {
        frozenset([d.method, d.other])
        for d in evaluation.differences
        if (d.trial, d.label) == (best.trial, label) and d.p_value < 0.05
    }
    rivals = [
        f"“{r.method}”, {number(r.labels[label].auc.value)}, "
        + ("clearly lower" if {best.method, r.method} in clear else "not clearly different")
        for r in results
        if r is not best
    ]
    return f" Beside it, by AUC: {'; '.join(rivals)}." if rivals else ""


def _annotation(evaluation: Evaluation, result: Result) -> str:
    labels = [s for s in result.labels.values() if not isnan(s.accuracy.value)]
    text = (
        f"{_opening(evaluation, result)} "
        f"Its AUC averaged over terms is {number(result.macro_auc)}, where chance is 0.5."
    )
    fits = [f for f in evaluation.fits if (f.method, f.trial) == (result.method, result.trial)]
    if not labels:
        return text
    accuracy = np.mean([scores.accuracy.value for scores in labels])
    baseline = np.mean([scores.always_absent_accuracy for scores in labels])
    better = sum(scores.accuracy.value > scores.majority_accuracy for scores in labels)
    return (
        f"{text} It decides {accuracy:.1%} of terms correctly, against {baseline:.1%} for always "
        f"answering “absent”, and beats the commoner answer on {better} of {len(labels)} terms."
    ) + _ensemble(fits)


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


def checks(evaluation: Evaluation) -> list[str]:
    said = list(evaluation.audit)
    if evaluation.dataset.left_out:
        said.append(f"Left out: {'; '.join(left_out(evaluation.dataset))}.")
    return said + [_on_ledger(ledger) for ledger in evaluation.ledgers]


def _on_ledger(ledger: Ledger) -> str:
    entry = ledger.entries[-1]
    text = (
        f"The test set {ledger.name} was sealed on {ledger.sealed_on}. This is evaluation number "
        f"{len(ledger.entries)} against it"
    )
    if entry.images < ledger.images:
        return f"{text}, and scores only {entry.images:,} of its {ledger.images:,} images."
    return text + (
        "." if entry.labels_unchanged is not False else ". Its labels have changed since."
    )


def left_out(dataset: Dataset) -> list[str]:
    reasons = Counter(shareable_reason(row.reason) for row in dataset.left_out)
    return [f"{counted(count, 'row')} ({reason})" for reason, count in reasons.items()]


def shareable_reason(reason: str) -> str:
    """The reason for a row that `--where` dropped quotes the filter, whose values may be ids."""
    match = re.match(r"not (.+?)!?=", reason)
    return f"filtered by {match[1]}" if match else reason
