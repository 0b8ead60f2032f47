"""Diagnoses as the classes of one distribution, where a wide diagnosis is a set of classes."""

from collections.abc import Collection, Sequence

import numpy as np

from cutis.data.labels.taxonomy import TAXONOMY

POOLED = "actinic keratosis or carcinoma in situ"
NARROW = [name for name, diagnosis in TAXONOMY.items() if not diagnosis.coarse and name != POOLED]
MEMBERS = {name: {name} for name in NARROW} | {
    POOLED: {"actinic keratosis", "squamous cell carcinoma"},
    "malignant": {name for name in NARROW if TAXONOMY[name].malignant},
    "benign": {name for name in NARROW if not TAXONOMY[name].referable},
    "non-melanoma": set(NARROW) - {"melanoma"},
    "indeterminate": set(NARROW),
}
"""The narrow diagnoses that each name of the taxonomy may be."""
COMMONEST = {
    POOLED: "actinic keratosis",
    "malignant": "melanoma",
    "benign": "nevus",
    "non-melanoma": "nevus",
}


def classes_for(diagnoses: Collection[str]) -> list[str]:
    """Choose the classes for data with these diagnoses, in the taxonomy's order.

    A wide diagnosis is a class of its own only where no class takes in its commonest member.
    Otherwise a few dermatofibromas would lend their name to every lesion written as "benign".
    """
    classes = [name for name in NARROW if name in diagnoses]
    for wide, commonest in COMMONEST.items():
        if wide in diagnoses and class_of(commonest, classes) is None:
            classes.append(wide)
    return classes


def class_of(diagnosis: str, classes: Sequence[str]) -> str | None:
    """Find the narrowest class that takes in all of a diagnosis, if any does."""
    hosts = [name for name in classes if MEMBERS[diagnosis] <= MEMBERS[name]]
    return min(hosts, key=lambda name: len(MEMBERS[name]), default=None)


def class_truth(diagnosis: str, classes: Sequence[str]) -> np.ndarray:
    """Give 1 at a diagnosis's class or, if it has none, NaN at each that it may be; else 0."""
    if own := class_of(diagnosis, classes):
        return np.array([name == own for name in classes], dtype=float)
    return np.array([np.nan if MEMBERS[diagnosis] & MEMBERS[name] else 0.0 for name in classes])


def classes_in_common(given: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Name each of a model's classes as the data does, where a class of the data takes it in."""
    names = {class_of(name, wanted) or name for name in given}
    return [name for name in TAXONOMY if name in names]


def merging(given: Sequence[str], merged: Sequence[str]) -> np.ndarray:
    """Make the (given, merged) matrix that sums probabilities into `classes_in_common`."""
    return np.array([class_truth(name, merged) == 1 for name in given], dtype=float)
