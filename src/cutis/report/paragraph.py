"""The methods paragraph of a paper, from what the run did."""

import numpy as np

from cutis.data.dataset import SCREENING
from cutis.evaluation.intervals import draws_for
from cutis.evaluation.results import FITTED, SAVED, Evaluation, MethodDescription
from cutis.progress import counted
from cutis.report.checks import left_out


def methods_paragraph(evaluation: Evaluation, versions: dict[str, str]) -> str:
    sentences = [
        *_data(evaluation),
        *(_method(name, about) for name, about in evaluation.methods.items()),
        *_protocol(evaluation),
        f"The 95% intervals come from {draws_for(len(evaluation.tested)):,} bootstrap resamples of "
        "whole groups: Wilson intervals on the effective number of cases for AUCs and proportions, "
        "and Student intervals for differences, which are paired.",
        f"The analysis used cutis {versions['cutis']} on Python {versions['python']}.",
    ]
    return " ".join(sentences)


def _data(evaluation: Evaluation) -> list[str]:
    dataset = evaluation.dataset
    counts = [f"{label} in {(truth == 1).sum():,}" for label, truth in dataset.truth.items()]
    labels = " and ".join(counts) if len(counts) <= 2 else counted(len(counts), "label")
    kinds = {kind for links in dataset.cases["links"] for kind in links}
    ids = " or ".join(kind for kind in ("patient", "lesion") if kind in kinds) or "case"
    ties = [f"shared a {ids} identifier"] if kinds - {"file", "image"} else []
    ties += ["were copies of one another"] if "file" in kinds else []
    groups = counted(len(np.unique(dataset.groups)), "group")
    cases = counted(len(dataset), dataset.unit)
    return [
        f"We used {cases} from {dataset.name.replace(' + ', ' and ')}, with {labels}.",
        f"Images that {' or '.join(ties)} formed one group, giving {groups}."
        if ties
        else "Each image was taken as independent.",
        *([f"We left out {'; '.join(left_out(dataset))}."] if dataset.left_out else []),
    ]


def _method(name: str, about: MethodDescription) -> str:
    steps = [f"The method “{name}” ran these steps: {'; '.join(about.steps)}."]
    return " ".join([*(steps if about.steps else []), *about.notes]) or f"We tested “{name}”."


def _protocol(evaluation: Evaluation) -> list[str]:
    trials = [trial for trial in evaluation.trials if trial.name in evaluation.main_trials]
    said = [
        f"Evaluation{f' on {trial.name}' if len(trials) > 1 else ''} used {trial.description}."
        for trial in trials
    ]
    if evaluation.is_learning_curve:
        said.append("Smaller, nested training sets gave the learning curve.")
    if evaluation.origin == FITTED:
        said.append(
            "No group was in both training and test, and every fitted step, calibration included, "
            "saw training images only."
        )
        aims = {about.settings.get("sensitivity") for about in evaluation.methods.values()}
        if evaluation.dataset.job == SCREENING and len(aims) == 1 and None not in aims:
            said.append(
                f"Thresholds were set for {aims.pop():.0%} sensitivity on out-of-fold scores "
                "within the training data."
            )
    if evaluation.origin == SAVED:
        said.append("Copies of the model's training images were excluded, with their groups.")
    return said + [
        f"The test set {ledger.name} was sealed on {ledger.sealed_on}, and this was evaluation "
        f"number {len(ledger.entries)} against it."
        for ledger in evaluation.ledgers
    ]
