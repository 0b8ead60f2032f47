"""Test cases whose patient, lesion or file is also in the training data."""

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.groups import Link


def shared_with_training(train: Dataset, test: Dataset, separate_ids: bool) -> np.ndarray:
    """Marks every row of a test group that any link ties to the training data.

    Two datasets' ids are usually their own, but a split into train/ and test/ keeps one numbering,
    and a missed overlap inflates the result where a false one only costs cases. So the same id
    counts as the same person unless it is a short number, or the user says `separate_ids`.
    """

    def key(link: Link) -> Link:
        own = separate_ids or (
            link.id.replace("/", "").isdigit() and len(link.id.split("/")[0]) <= 4
        )
        return link if own else link._replace(scope="")

    trained = {key(link) for links in train.cases["links"] for link in links.values()}
    tied = [any(key(link) in trained for link in links.values()) for links in test.cases["links"]]
    return whole_groups(test, np.array(tied))


def whole_groups(dataset: Dataset, marked: np.ndarray) -> np.ndarray:
    return np.isin(dataset.groups, dataset.groups[marked])
