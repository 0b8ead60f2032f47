"""Test cases whose patient, lesion or file is also in the training data.

The two parts must have been `checked` as one dataset, which links the copies of a photo.
"""

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.groups import Link

SAME_PHOTO = ("file", "image")
"""The kinds of link that join copies of one photo."""


def shared_with_training(train: Dataset, test: Dataset, separate_ids: bool) -> np.ndarray:
    """Mark every row of a test group that any link ties to the training data.

    Two datasets' ids are usually their own, but a split into train/ and test/ keeps one numbering,
    and a missed overlap inflates the result where a false one only costs cases. So the same id
    counts as the same person unless it is a short number, or the user says `separate_ids`.
    """

    def key(link: Link) -> Link:
        return link if separate_ids else across_datasets(link)

    trained = {key(link) for links in train.cases["links"] for link in links.values()}
    tied = [any(key(link) in trained for link in links.values()) for links in test.cases["links"]]
    return whole_groups(test, np.array(tied, dtype=bool))


def across_datasets(link: Link) -> Link:
    """Give the link as another dataset would write it. A short number stays its dataset's own."""
    short = link.id.replace("/", "").isdigit() and len(link.id.split("/")[0]) <= 4
    return link if short else link._replace(scope="")


def whole_groups(dataset: Dataset, marked: np.ndarray) -> np.ndarray:
    return np.isin(dataset.groups, dataset.groups[marked])


def repeats(train: Dataset, test: Dataset) -> np.ndarray:
    """Mark the test rows whose very photo is in the training data."""
    photos = {k for links in train.cases["links"] for k in links.values() if k.kind in SAME_PHOTO}
    named = [not photos.isdisjoint(links.values()) for links in test.cases["links"]]
    return np.array(named, dtype=bool)
