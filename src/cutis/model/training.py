"""Training a model on all of a dataset."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.labels.taxonomy import TAXONOMY
from cutis.data.loading import Data, load_dataset
from cutis.data.specimens import by_case, by_specimen
from cutis.data.tables.free_text import names_a_class, remarks_in_target, without_remarks
from cutis.errors import CutisError
from cutis.evaluation.seals import refuse_sealed
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.diagnosis_ranking import DiagnosisRates
from cutis.learn.learner import Learner
from cutis.methods import Pipeline, build_pipelines
from cutis.model.annotation import is_h_and_e, warn_of_rare_terms
from cutis.model.card import ModelCard
from cutis.model.preparation import checked, extracted, learnable, new_to_encoders
from cutis.model.trained import Model
from cutis.model.training_request import TrainRequest
from cutis.model.triage import Triage
from cutis.options import with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.progress import counted, log


@with_keywords(TrainRequest)
def train(request: TrainRequest) -> Model:
    """Fit a method on a dataset, or on paths read with the options of `load_dataset`."""
    given = without_remarks(as_dataset(request.data, request.reading))
    _check_target_can_be_stored(given)
    dataset = with_learnable_labels(given)
    names = [request.method] if request.method else []
    (pipeline,) = build_pipelines(names, dataset, request.method_settings, request.seed)
    pipeline.check_size(len(dataset))
    told = len(dataset.left_out)
    with on_cluster(request.scheduler):
        dataset = checked(dataset, request.skip_unreadable)
        refuse_sealed(dataset)
        dataset = new_to_encoders(dataset, [pipeline.extractor])
        dataset, (features,) = extracted(dataset, [pipeline.extractor])
    for line in dataset.describe_left_out(since=told):
        log.info("%s", line)
    log.info("Fitting %s", pipeline.method.name)
    dataset = with_learnable_labels(dataset)
    cases = by_specimen(dataset)
    learner = fitting(pipeline, by_case(cases, features), cases)()
    for note in learner.notes():
        log.info("%s", note)
    model = assembled(pipeline, learner, dataset)
    if not dataset.job.labels_from_diagnosis:
        model.unlearnt = tuple(label for label in given.labels if label not in model.labels)
        warn_of_rare_terms(dataset)
    return model


def assembled(pipeline: Pipeline, learner: Learner, dataset: Dataset) -> Model:
    extractor = pipeline.extractor
    if extractor:
        extractor, learner = learner.for_scoring(extractor)
    card = ModelCard.of(dataset, [*(extractor.notes() if extractor else []), *learner.notes()])
    triage = None
    if extractor and isinstance(learner, CalibratedLearner) and dataset.job.decides:
        triage = Triage.fit(dataset, learner.held_out, learner.sensitivity, extractor.side_needed)
    h_and_e = bool(extractor and dataset.job.reads_tissue and is_h_and_e(dataset))
    return Model(
        pipeline.method.name, extractor, learner, card, _term_rates(dataset), triage, h_and_e
    )


def fitting(pipeline: Pipeline, X: Sequence, dataset: Dataset) -> Callable[[], Learner]:
    """The fit, ready to run. It holds no id or report, so it can be sent to a cluster."""
    learner = deepcopy(pipeline.learner)
    more = {"diagnoses": fine_diagnoses(dataset)} if learner.learns_diagnoses else {}
    return partial(learner.fit, X, dataset.y, dataset.groups, **more)


def fine_diagnoses(dataset: Dataset) -> np.ndarray:
    """Names in the taxonomy; blank where the truth is coarse."""
    fine = [name for name, diagnosis in TAXONOMY.items() if not diagnosis.coarse]
    diagnoses = dataset.cases["diagnosis"]
    return diagnoses.where(diagnoses.isin(fine), "").to_numpy(dtype=str)


def as_dataset(data: Dataset | Data, options: dict[str, Any]) -> Dataset:
    if isinstance(data, Dataset) and options:
        raise CutisError(f"give {', '.join(options)} to load_dataset, as the data is already read.")
    dataset = data if isinstance(data, Dataset) else load_dataset(data, **options)
    log.info("%r", dataset)
    return dataset


def with_learnable_labels(dataset: Dataset) -> Dataset:
    labels = learnable(dataset)
    if rare := [label for label in dataset.labels if label not in labels]:
        log.warning("Too few examples to learn, so not in the model: %s", ", ".join(rare))
    return dataset.with_labels(labels, dataset.policy) if rare else dataset


def _check_target_can_be_stored(dataset: Dataset) -> None:
    if remarks := remarks_in_target(dataset):
        raise CutisError(
            f'the model would store --target "{remarks[0]}", which could be free text about a '
            "patient. Write a plain diagnosis on those rows, and name that instead."
        )


def _term_rates(dataset: Dataset) -> DiagnosisRates | None:
    """Counted once per group and diagnosis, as a patient's images repeat one report."""
    diagnoses = dataset.cases["diagnosis"]
    if dataset.job.labels_from_diagnosis or len(set(diagnoses) - {""}) < 2:
        return None
    rows = diagnoses.groupby(diagnoses).indices
    kept = [name for name in rows if name and names_a_class(name, dataset, rows[name])]
    if others := len(rows.keys() - {"", *kept}):
        log.warning(
            "Not in the model, as free text about a patient could look the same: %s in few "
            "patients or unfamiliar words. To rank them, give annotate a table of rates with "
            "--diagnoses.",
            counted(others, "diagnosis", "diagnoses"),
        )
    if len(kept) < 2:
        return None
    learnt = diagnoses.where(diagnoses.isin(kept), "").to_numpy()
    cases = dataset.truth.groupby([dataset.groups, learnt]).max()
    return DiagnosisRates.learn(cases.to_numpy(), list(cases.index.get_level_values(1)))
