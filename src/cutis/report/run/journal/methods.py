"""The methods paragraph."""

from cutis.data.dataset import Dataset
from cutis.evaluation.evaluation import (
    CROSS_VALIDATED,
    FITTED,
    SAVED,
    TESTED,
    TRAINED,
    Evaluation,
    MethodDescription,
)
from cutis.evaluation.intervals import draws_for
from cutis.progress import counted
from cutis.report.run.summary import left_out


def methods_paragraph(evaluation: Evaluation, versions: dict[str, str]) -> str:
    sentences = [
        *_data(evaluation),
        *_uses(evaluation),
        *(_method(name, about) for name, about in evaluation.methods.items()),
        *_protocol(evaluation),
        *_measures(evaluation),
        f"The analysis used cutis {versions['cutis']} on Python {versions['python']}.",
    ]
    return " ".join(sentences)


def _data(evaluation: Evaluation) -> list[str]:
    dataset = evaluation.dataset
    kinds = {kind for links in dataset.cases["links"] for kind in links}
    ids = " or ".join(kind for kind in ("patient", "lesion") if kind in kinds) or "case"
    ties = [f"shared a {ids} identifier"] if kinds - {"file", "image"} else []
    ties += ["were copies of one another"] if "file" in kinds else []
    groups = counted(dataset.count_groups(), "group")
    return [
        f"We used {_described(dataset)}.",
        f"Images that {' or '.join(ties)} formed one group, giving {groups}."
        if ties
        else "Each image was taken as independent.",
        *([f"We left out {'; '.join(left_out(dataset))}."] if dataset.left_out else []),
    ]


def _described(dataset: Dataset) -> str:
    counts = [f"{label} in {(truth == 1).sum():,}" for label, truth in dataset.truth.items()]
    labels = " and ".join(counts) if len(counts) <= 2 else counted(len(counts), "label")
    sources = dataset.name.replace(" + ", " and ")
    return f"{counted(len(dataset), dataset.unit)} from {sources}, with {labels}"


def _uses(evaluation: Evaluation) -> list[str]:
    """Say which data trained and which tested."""
    if evaluation.origin != FITTED:
        trained = [about.training for about in evaluation.methods.values() if about.training]
        unknown = "The predictions were made elsewhere, and their training data was not checked."
        return ["All served for testing, and none for training.", *(trained or [unknown])]
    sets = {use: _described(evaluation.dataset.take(rows)) for use, rows in evaluation.uses.items()}
    if TESTED in sets:
        return [f"Training used {sets[TRAINED]}.", f"Testing used {sets[TESTED]}."]
    how = "was tested by a model that was trained without its fold"
    if len(sets) == 1:
        return [f"Each {evaluation.dataset.unit} {how}; there was no separate test set."]
    only = [f"A further {sets[TRAINED]}, served only for training."] if TRAINED in sets else []
    return [f"Of {sets[CROSS_VALIDATED]}, each {how}.", *only]


def _measures(evaluation: Evaluation) -> list[str]:
    said = [
        "We measured discrimination by AUC, average precision, sensitivity and specificity.",
        f"The 95% intervals come from {draws_for(len(evaluation.tested)):,} bootstrap resamples of "
        "whole groups: Wilson intervals on the effective number of cases for AUCs and proportions, "
        "and Student intervals for differences between methods, which are paired.",
    ]
    if evaluation.dataset.exclusive:
        said.insert(0, "We scored the likeliest diagnosis by balanced accuracy and macro F1.")
    if evaluation.referable:
        said.insert(1, "Referral rested on the summed probability of the referable diagnoses.")
    combined = ["gaps between subgroups"] if evaluation.subgroups_by_column else []
    if evaluation.dataset.job.decides:
        combined.insert(
            0, "predictive values, referrals" if combined else "predictive values and referrals"
        )
        said += [
            "The partial AUC is the area above 80% sensitivity, as in the ISIC 2024 challenge.",
            "The calibration slope, and the intercept with the slope held at 1, come from logistic "
            "regression on the log odds, with sandwich standard errors over groups.",
            "Predictive values, referrals per 1,000 lesions and net benefit were computed for "
            "stated prevalences.",
        ]
    if combined:
        said.append(f"Intervals of {' and '.join(combined)} combine those of their parts (MOVER).")
    return said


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
        if evaluation.dataset.job.decides and len(aims) == 1 and None not in aims:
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
