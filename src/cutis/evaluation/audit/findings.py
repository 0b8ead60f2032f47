"""The faults that an audit looks for among the rows of a checked dataset."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.groups import Link, rows_by_key
from cutis.evaluation.audit.overlap import SAME_PHOTO
from cutis.progress import counted

DUPLICATE, SEVERAL_IDS, CONFLICT = "duplicate", "several_ids", "conflicting_labels"
STRADDLE, UNREADABLE, SHORTCUT = "straddle", "unreadable", "shortcut"
PARTNERS = 4
"""Each copy is paired with the first few before it, so that n copies give no n² findings."""


class Finding(NamedTuple):
    kind: str
    image: str
    other: str
    detail: str
    rows: tuple[int, ...] = ()
    """Of `image` and `other` in the dataset, if they are in it."""


def photos(dataset: Dataset) -> list[list[int]]:
    """List the rows of each photo that is there more than once."""
    return _sets(links["file"] for links in dataset.cases["links"])


def duplicates(dataset: Dataset) -> Iterator[Finding]:
    digests = dataset.cases["digest"].to_numpy()
    for rows in photos(dataset):
        for k, row in enumerate(rows):
            for other in rows[: min(k, PARTNERS)]:
                how = "identical file" if digests[row] == digests[other] else "near duplicate"
                yield _pair(dataset, DUPLICATE, row, other, how)


def several_ids(dataset: Dataset) -> Iterator[Finding]:
    """Find a photo under two ids of a kind, or a lesion under two patients."""
    links = dataset.cases["links"].to_numpy()
    for what, sets in (("photo", photos(dataset)), ("lesion", _sets(dataset.lesions))):
        for rows in sets:
            owners: dict[str, tuple[int, Link]] = {}
            for row in rows:
                ids = [k for k in links[row].values() if k.kind not in SAME_PHOTO]
                for link in ids if what == "photo" else [k for k in ids if k.kind == "patient"]:
                    other, first = owners.setdefault(link.kind, (row, link))
                    if link.id != first.id:
                        detail = f'one {what} has {link.kind} "{link.id}" and "{first.id}"'
                        yield _pair(dataset, SEVERAL_IDS, row, other, detail)
                        break


def conflicts(dataset: Dataset) -> Iterator[Finding]:
    """Find copies, or photos of a lesion, whose labels disagree. Fields of a biopsy may differ."""
    lesions = _sets(dataset.lesions) if dataset.job.labels_from_diagnosis else []
    y, labels = dataset.y, np.array(dataset.labels)
    for what, sets in (("photo", photos(dataset)), ("lesion", lesions)):
        for rows in sets:
            positive, negative = y[rows] == 1, y[rows] == 0
            disputed = positive.any(axis=0) & negative.any(axis=0)
            if disputed.any():
                k = disputed.argmax()
                other, row = sorted([rows[positive[:, k].argmax()], rows[negative[:, k].argmax()]])
                detail = (
                    f"one {what} is both positive and negative for {', '.join(labels[disputed])}"
                )
                yield _pair(dataset, CONFLICT, row, other, detail)


def straddles(dataset: Dataset, groups: np.ndarray, sides: Sequence[str]) -> Iterator[Finding]:
    """Find each group that is on several sides of a split. A blank side is no part of it."""
    for rows in _sets(groups):
        first = {sides[row]: row for row in reversed(rows) if sides[row]}
        if len(first) > 1:
            other, row, *_ = sorted(first.values())
            names = " and ".join(f'"{side}"' for side in sorted(first))
            detail = f"one group of {counted(len(rows), 'image')} is in {names}"
            yield _pair(dataset, STRADDLE, row, other, detail)


def relisted(dataset: Dataset) -> Iterator[Finding]:
    """Find the rows that loading left out because another row names the same image."""
    for image, place, reason in dataset.left_out:
        if "already listed" in reason:
            yield Finding(DUPLICATE, image, image, f"listed again in {place}")
        elif "conflicting labels" in reason:
            yield Finding(CONFLICT, image, image, f"{place} disagrees with another listing")


def _sets(keys: Iterable[Hashable]) -> list[list[int]]:
    return [rows for rows in rows_by_key(keys) if len(rows) > 1]


def _pair(dataset: Dataset, kind: str, row: int, other: int, detail: str) -> Finding:
    image, source = dataset.cases["image"], dataset.cases["source"]
    if source[row] != source[other]:
        detail += f" (image from {source[row]}, other from {source[other]})"
    return Finding(kind, image[row], image[other], detail, (row, other))
