"""All the images of an evaluation as one dataset, with no test image known to training."""

from dataclasses import replace

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.free_text import without_remarks
from cutis.data.loading import combine, labelled_like, without_unlabelled
from cutis.errors import CutisError
from cutis.evaluation.overlap import repeats, shared_with_training
from cutis.model.memory import unseen_by
from cutis.model.trained import Model
from cutis.model.training import as_dataset
from cutis.runs.designs import ADDED, HELD_OUT, MAIN, ROLE, relevant
from cutis.runs.request import Request

SHARED_OPTIONS = ("mapping", "vocabulary")
"""Those that also apply to added data, whose columns and folders are its own."""


def gather_cohort(request: Request, model: Model | None) -> Dataset:
    """No image is opened yet."""
    options = request.options
    if model and not isinstance(request.data, Dataset):
        options = options | labelled_like(model.job, model.labels, model.card.policy)
    elif request.on_atlas and not isinstance(request.data, Dataset):
        options = {"target": "melanoma"} | options
    main = relevant(as_dataset(request.data, options), request)
    if model:
        return _labelled(main, model.job, model.labels, model.card.policy, HELD_OUT)
    main = without_remarks(main)
    shared = {name: value for name, value in options.items() if name in SHARED_OPTIONS}
    options = options | labelled_like(main.job, main.labels, main.policy)
    parts = [_marked(main, MAIN)]
    for data, own, role in ((request.test, options, HELD_OUT), (request.also_train, shared, ADDED)):
        if data is not None:
            other = as_dataset(data, {} if isinstance(data, Dataset) else own)
            parts.append(_labelled(other, main.job, main.labels, main.policy, role))
    return combine(parts)


def without_overlap(dataset: Dataset, request: Request, model: Model | None) -> Dataset:
    """Takes a checked cohort, in which the copies of a photo are linked."""
    if model:
        return unseen_by(model, dataset)
    if request.test is not None:
        dataset = _apart(dataset, HELD_OUT, request.separate_ids, "a training image")
        if not (dataset.cases[ROLE] == HELD_OUT).any():
            raise CutisError(
                "no test image is left once those that share a patient, lesion or photo with the "
                "training data are left out. If the same ids are other people, add --separate-ids."
            )
    if request.also_train is not None:
        dataset = _apart(dataset, ADDED, request.separate_ids, "an image of the main data")
    return dataset


def _apart(dataset: Dataset, role: str, separate_ids: bool, other: str) -> Dataset:
    """Less the rows of this role that are tied to the rows of another."""
    own = (dataset.cases[ROLE] == role).to_numpy()
    rest, part = dataset.take(np.flatnonzero(~own)), dataset.take(np.flatnonzero(own))
    repeated, shared = np.zeros((2, len(dataset)), dtype=bool)
    repeated[own], shared[own] = repeats(rest, part), shared_with_training(rest, part, separate_ids)
    what = "the test image" if role == HELD_OUT else "the added image"
    dataset = dataset.without(repeated, f"{what} repeats {other}")
    return dataset.without(shared[~repeated], f"{what} shares a patient or lesion with {other}")


def _labelled(dataset: Dataset, job: str, labels: list[str], policy: str, role: str) -> Dataset:
    if dataset.job != job:
        raise CutisError(f"{dataset.name} is data for {dataset.job}, but this run is of {job}.")
    labelled = without_unlabelled(dataset.with_labels(labels, policy))
    if not len(labelled):
        raise CutisError(f"no image of {dataset.name} is labelled for {', '.join(labels)}.")
    return _marked(labelled, role)


def _marked(dataset: Dataset, role: str) -> Dataset:
    return replace(dataset, cases=dataset.cases.assign(**{ROLE: role}))
