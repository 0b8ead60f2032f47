"""Checking a dataset's files and extracting its features, before anything is fitted."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cutis.data.dataset import SCREENING, Dataset
from cutis.data.groups import Link
from cutis.data.subset import Subset
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extraction import FeatureList, check_images
from cutis.features.extractor import Extractor
from cutis.progress import counted, log

FEWEST_GROUPS = 3
"""Of positives, and of negatives, from which a screening label can be learnt and calibrated."""


def checked(dataset: Dataset, extractors: Sequence[Extractor | None], skip: bool) -> Dataset:
    """The dataset with a `digest` per case, and identical files linked into one group.

    Every unreadable file is listed in one refusal or, with `skip`, left out.
    """
    contents = list(dataset.cases["content"])
    if dataset.has_bags:
        outcomes: list = [hashlib.sha256(bag.tobytes()).hexdigest() for bag in contents]
    else:
        outcomes = check_images(contents, [extractor for extractor in extractors if extractor])
    failed = np.array([isinstance(outcome, UnreadableImage) for outcome in outcomes])
    if failed.any():
        _list_failures(dataset, outcomes, skip and not failed.all())
    pairs = zip(dataset.cases["links"], outcomes, strict=True)
    links = [own | {"file": Link("", "file", str(digest))} for own, digest in pairs]
    cases = dataset.cases.assign(digest=outcomes, links=links)
    return replace(dataset, cases=cases).without(failed, "the image cannot be read")


def _list_failures(dataset: Dataset, outcomes: list, skip: bool) -> None:
    failures = [
        (case, outcome)
        for case, outcome in zip(dataset.cases.itertuples(), outcomes, strict=True)
        if isinstance(outcome, UnreadableImage)
    ]
    lines = "\n".join(f'  {case.place}: "{case.image}": {why}' for case, why in failures)
    if skip:
        log.warning("Skipping %s:\n%s", counted(len(failures), "unreadable image"), lines)
        return
    advice = "Mend them, or add --skip-unreadable to leave them out."
    if all(str(why) == "no such file" for _, why in failures):
        folder = Path(str(failures[0][0].content)).parent
        advice = f"If they are not under {folder}, name their folder with --images. {advice}"
    raise CutisError(f"{counted(len(failures), 'image')} cannot be read:\n{lines}\n{advice}")


def extracted(
    dataset: Dataset, extractors: Sequence[Extractor | None]
) -> tuple[Dataset, list[Sequence]]:
    """Features for each extractor, of the cases that all of them can use."""
    contents, digests = list(dataset.cases["content"]), list(dataset.cases["digest"])
    lists = {e: FeatureList(e, contents, digests) for e in dict.fromkeys(extractors) if e}
    unusable = {row: why for features in lists.values() for row, why in features.unusable.items()}
    for row, why in unusable.items():
        log.warning('Leaving out "%s": %s', dataset.cases["image"][row], why)
    dropped = np.isin(np.arange(len(dataset)), list(unusable))
    if dropped.all():
        raise CutisError("no image is usable.")
    kept = np.flatnonzero(~dropped)
    features: list[Sequence] = [Subset(lists[e] if e else contents, kept) for e in extractors]
    return dataset.without(dropped, "the image is unusable, such as blank or tiny"), features


def learnable(dataset: Dataset, where: str = "the data") -> list[str]:
    """The labels that have enough examples; refuses if none has."""
    fewest = FEWEST_GROUPS if dataset.job == SCREENING else 1

    def groups(label: str, value: int) -> int:
        return len(np.unique(dataset.groups[(dataset.truth[label] == value).to_numpy()]))

    enough = [
        label
        for label in dataset.labels
        if groups(label, 1) >= fewest and (dataset.job != SCREENING or groups(label, 0) >= fewest)
    ]
    if not enough:
        counts = "; ".join(
            f"{label}: {groups(label, 1)} positive, {groups(label, 0)} negative"
            for label in dataset.labels[:5]
        )
        raise CutisError(
            f"too little to learn from in {where}. Counted in patients or lesions, {counts}. "
            f"A label needs at least {fewest} of each."
        )
    return enough
