"""Training a model on all of a dataset."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache, partial

import numpy as np

from cutis.data.dataset import Dataset
from cutis.data.labels.classes import classes_for
from cutis.data.labels.policies import refers_on
from cutis.data.labels.taxonomy import TAXONOMY
from cutis.data.loading import as_dataset
from cutis.data.tables.free_text import remarks_in_target, without_remarks
from cutis.errors import CutisError
from cutis.evaluation.mask_key import MaskKey
from cutis.evaluation.seals import refuse_sealed
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.distribution import Distribution, class_shares
from cutis.learn.learner import Learner
from cutis.methods import Pipeline, build_pipelines, reading_for
from cutis.model.annotation import is_h_and_e, warn_of_rare_terms
from cutis.model.biopsies.drawn_regions import check_can_learn_from_masks, lessons_from
from cutis.model.biopsies.term_rates import stored_rates
from cutis.model.card import ModelCard
from cutis.model.lesions.covariates import check_lesion_options
from cutis.model.preparation import prepare
from cutis.model.trained import Model
from cutis.model.training_request import TrainRequest
from cutis.model.triage import TriageData, quality_limits
from cutis.options import with_keywords
from cutis.parallel.cluster import on_cluster
from cutis.progress import counted, log


@with_keywords(TrainRequest)
def train(request: TrainRequest) -> Model:
    """Fit a method on all of the data, and return the model.

    Parameters:
        data: A `Dataset`, or whatever `load_dataset` reads.

    Example:
        >>> model = cutis.train("lesions", sensitivity=0.9)
        >>> model.save("lesions.cutis")
    """
    names = [request.method] if request.method else []
    reading = reading_for(names, request.data, request.reading)
    given = without_remarks(as_dataset(request.data, reading))
    _check_target_can_be_stored(given)
    check_lesion_options(given, request.lesion_columns)
    dataset = with_learnable_labels(given)
    (pipeline,) = build_pipelines(names, dataset, request.method_settings, request.seed)
    pipeline.check_size(len(dataset))
    _check_mask_options(request, dataset, pipeline)
    vetted = cache(partial(_vetted_masks, request, given.labels))
    with on_cluster(request.scheduler):
        images, cases, (features,), _ = prepare(
            dataset, [pipeline.extractor], request.skip_unreadable, vet=vetted
        )

    log.info("Fitting %s", pipeline.method.name)
    dataset = with_learnable_labels(images)
    learner = fitting(pipeline, features, cases.only(dataset.labels), vetted(cases))()
    for note in learner.notes():
        log.info("%s", note)
    for label, why in learner.withheld_maps().items():
        log.info("No map will be drawn for %s: %s.", dataset.labels[label], why)
    model = assembled(pipeline, learner, dataset, request.lesion_columns)
    if not dataset.job.labels_from_diagnosis:
        model.unlearnt = tuple(label for label in given.labels if label not in model.labels)
        warn_of_rare_terms(dataset)
    return model


def assembled(
    pipeline: Pipeline,
    learner: Learner,
    dataset: Dataset,
    lesion_columns: Sequence[str] | None = None,
) -> Model:
    """Make a model of a fitted learner, with its card and what else its job needs."""
    extractor = pipeline.extractor
    if extractor:
        extractor, learner = learner.for_scoring(extractor)
    notes, triage = [*(extractor.notes() if extractor else []), *learner.notes()], None
    if extractor and isinstance(learner, CalibratedLearner) and dataset.job.decides:
        limits = quality_limits(dataset, extractor.side_needed)
        triage = TriageData.of(dataset, limits, lesion_columns).triage(learner)
        for note in triage.notes(learner, dataset.labels):
            log.info("%s", note)
            notes.append(note)
    card = ModelCard.of(dataset, notes)
    h_and_e = bool(dataset.has_pictures and dataset.job.reads_tissue and is_h_and_e(dataset))
    return Model(
        pipeline.method.name, extractor, learner, card, stored_rates(dataset), triage, h_and_e
    )


def fitting(
    pipeline: Pipeline, X: Sequence, dataset: Dataset, masks: MaskKey | None = None
) -> Callable[[], Learner]:
    """Set up a fit, to be called later. It holds no id or report, so it can go to a cluster."""
    learner = deepcopy(pipeline.learner)
    if dataset.exclusive and learner.learns_distribution:
        learner.distribution = _distribution_of(dataset)
    more: dict = {"diagnoses": fine_diagnoses(dataset)} if learner.learns_diagnoses else {}
    if masks and learner.learns_from_masks:
        more["lessons"] = lessons_from(masks, dataset, X)
    return partial(learner.fit, X, dataset.y, dataset.groups, **more)


def _distribution_of(dataset: Dataset) -> Distribution:
    referable = np.array(refers_on(dataset.labels, dataset.policy)) if dataset.job.decides else None
    return Distribution(dataset.labels, class_shares(dataset.y), referable)


def fine_diagnoses(dataset: Dataset) -> np.ndarray:
    """Give each case's name in the taxonomy, or a blank where its truth is coarse."""
    fine = [name for name, diagnosis in TAXONOMY.items() if not diagnosis.coarse]
    diagnoses = dataset.cases["diagnosis"]
    return diagnoses.where(diagnoses.isin(fine), "").to_numpy(dtype=str)


def learnable(dataset: Dataset, where: str = "the data") -> list[str]:
    """List the labels that have enough examples, and refuse if none has."""
    job, sizes = dataset.job, {label: dataset.class_sizes(label) for label in dataset.labels}
    enough = [
        label
        for label, (positive, negative) in sizes.items()
        if positive >= job.fewest_positives and negative >= job.fewest_negatives
    ]
    if not enough:
        counts = "; ".join(
            f"{label}: {positive} positive, {negative} negative"
            for label, (positive, negative) in list(sizes.items())[:5]
        )
        raise CutisError(
            f"too little to learn from in {where}. Counted in patients or lesions, {counts}. "
            f"A label needs at least {job.fewest_positives} of each."
        )
    return enough


def with_learnable_labels(dataset: Dataset) -> Dataset:
    """Drop the labels that have too few examples, with a warning."""
    labels = learnable(dataset)
    if rare := [label for label in dataset.labels if label not in labels]:
        log.warning("Too few examples to learn, so not in the model: %s", ", ".join(rare))
    if rare and dataset.exclusive and dataset.job.labels_from_diagnosis:
        # Without its nevi, say, "benign" is no longer a set of classes, but one of them.
        labels = learnable(dataset.only(classes_for(set(dataset.cases["diagnosis"]) - set(rare))))
    if dataset.exclusive and len(labels) < 2:
        raise CutisError(
            f"only {labels[0]} has enough examples, and a differential takes two diagnoses. "
            f"Each needs {dataset.job.fewest_positives} or more patients or lesions."
        )
    return dataset.only(labels)


def _check_mask_options(request: TrainRequest, dataset: Dataset, pipeline: Pipeline) -> None:
    if request.learn_from_masks:
        check_can_learn_from_masks([pipeline.learner])
    elif request.mask_values:
        raise CutisError("in train, --mask-value goes with --learn-from-masks.")
    elif masks := dataset.cases["mask"].count():
        log.warning(
            "Not learning from %s. To do so, add --learn-from-masks.", counted(masks, "mask")
        )


def _vetted_masks(request: TrainRequest, labels: list[str], cases: Dataset) -> MaskKey | None:
    """Refuse sealed cases, and read the masks if they are to be learnt from."""
    refuse_sealed(cases)
    if not request.learn_from_masks:
        return None
    images = (cases.images or cases).with_labels(labels, cases.policy)
    return MaskKey.of(images, request.mask_values, needed=True)


def _check_target_can_be_stored(dataset: Dataset) -> None:
    if remarks := remarks_in_target(dataset):
        raise CutisError(
            f'the model would store --target "{remarks[0]}", which could be free text about a '
            "patient. Write a plain diagnosis on those rows, and name that instead."
        )
