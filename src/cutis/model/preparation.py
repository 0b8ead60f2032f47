"""Checking a dataset's files and extracting its features, before anything is fitted."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cutis.data.bags import Subset
from cutis.data.dataset import Dataset
from cutis.data.duplicates.survey import RECORD, originals, survey
from cutis.data.groups import Link
from cutis.data.images.scales import scales_of
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.evaluation.audit.overlap import whole_groups
from cutis.features.extraction import FeatureList
from cutis.features.extractor import Extractor
from cutis.features.photos.quality import Measured, Quality, QualityMeter
from cutis.progress import counted, log

if TYPE_CHECKING:
    from cutis.model.trained import Model

UNREADABLE = "the image cannot be read"
FEWEST_UNSEEN = 40
"""Groups that must remain once an encoder's own images are left out."""


def checked(dataset: Dataset, skip: bool = False) -> Dataset:
    """The dataset `surveyed`. Unreadable files are refused together or, with `skip`, left out."""
    readable, failures = surveyed(dataset)
    report_unreadable(dataset, failures, skip)
    return readable


def surveyed(dataset: Dataset) -> tuple[Dataset, dict[int, str]]:
    """The readable cases, and what is wrong with each other row.

    Cases gain a `digest` and a "file" link, which all copies of one photo share, so that they are
    one group. Images also gain a column per field of the survey's RECORD, such as `fingerprint`.
    """
    contents = list(dataset.cases["content"])
    if dataset.has_bags:
        digests = [hashlib.sha256(bag.tobytes()).hexdigest() for bag in contents]
        return _linked(dataset, digests, digests), {}
    outcomes = survey(contents)
    failures = {row: str(o) for row, o in enumerate(outcomes) if isinstance(o, UnreadableImage)}
    dataset = dataset.without(np.isin(np.arange(len(dataset)), list(failures)), UNREADABLE)
    readable = [outcome for outcome in outcomes if not isinstance(outcome, UnreadableImage)]
    digests = [image.digest for image in readable]
    records = np.frombuffer(b"".join(image.record for image in readable), RECORD)
    photos = [digests[row] for row in originals(digests, records["fingerprint"])]
    columns = {name: list(records[name]) for name in RECORD.names or ()}
    return _linked(dataset, digests, photos, **columns), failures


def _linked(dataset: Dataset, digests: list[str], photos: list[str], **columns: list) -> Dataset:
    pairs = zip(dataset.cases["links"], photos, strict=True)
    links = [own | {"file": Link("", "file", photo)} for own, photo in pairs]
    return replace(dataset.with_fields(digest=digests, links=links, **columns), is_checked=True)


def report_unreadable(dataset: Dataset, failures: dict[int, str], skip: bool) -> None:
    """Refuse the files that cannot be read or, with `skip` and others to go on with, list them."""
    if not failures:
        return
    cases = dataset.cases.iloc[list(failures)]
    lines = "\n".join(f'  {c.place}: "{c.image}": {failures[c.Index]}' for c in cases.itertuples())
    if skip and len(failures) < len(dataset):
        log.warning("Skipping %s:\n%s", counted(len(failures), "unreadable image"), lines)
        return
    advice = "Mend them, or add --skip-unreadable to leave them out."
    if set(failures.values()) == {"no such file"}:
        folder = Path(str(cases["content"].iloc[0])).parent
        advice = f"If they are not under {folder}, name their folder with --images. {advice}"
    raise CutisError(f"{counted(len(failures), 'image')} cannot be read:\n{lines}\n{advice}")


def extracted(
    dataset: Dataset, extractors: Sequence[Extractor | None]
) -> tuple[Dataset, list[Sequence]]:
    """Features for each extractor, of the cases that all of them can use."""
    lists = _feature_lists(dataset, extractors)
    unusable = {row: why for features in lists.values() for row, why in features.unusable.items()}
    for row, why in unusable.items():
        log.warning('Leaving out "%s": %s', dataset.cases["image"][row], why)
    dropped = np.isin(np.arange(len(dataset)), list(unusable))
    if dropped.all():
        raise CutisError("no image is usable.")
    kept, contents = np.flatnonzero(~dropped), list(dataset.cases["content"])
    features: list[Sequence] = [Subset(lists[e] if e else contents, kept) for e in extractors]
    return dataset.without(dropped, "the image is unusable, such as blank or tiny"), features


def extracted_and_measured(
    dataset: Dataset, extractors: Sequence[Extractor | None]
) -> tuple[list[Sequence], list[list[Measured]]]:
    """For each extractor, every photo's features and quality. No photo is left out.

    One that is unusable has the reason in place of its quality, and no features to be read.
    """
    meters = [QualityMeter(e.side_needed if e else None) for e in extractors]
    lists = _feature_lists(dataset, [*extractors, *meters])

    def qualities(extractor: Extractor | None, meter: QualityMeter) -> list[Measured]:
        unusable = (lists[extractor].unusable if extractor else {}) | lists[meter].unusable
        if len(unusable) == len(dataset):
            raise CutisError(f"no image is usable. The first is {unusable[0]}.")
        return [
            UnusableImage(unusable[row])
            if row in unusable
            else Quality(*lists[meter][row].tolist())
            for row in range(len(dataset))
        ]

    features: list[Sequence] = [lists[e] if e else () for e in extractors]
    return features, list(map(qualities, extractors, meters))


def _feature_lists(
    dataset: Dataset, extractors: Sequence[Extractor | None]
) -> dict[Extractor, FeatureList]:
    contents, digests = list(dataset.cases["content"]), list(dataset.cases["digest"])
    scales = scales_of(dataset) if any(e and e.keeps_scale for e in extractors) else None
    distinct = [extractor for extractor in dict.fromkeys(extractors) if extractor]
    for later in distinct[1:]:  # Bad settings or weights show now, not after the others' work.
        FeatureList(later, contents[:1], digests[:1], scales)
    return {e: FeatureList(e, contents, digests, scales) for e in distinct}


def learnable(dataset: Dataset, where: str = "the data") -> list[str]:
    """The labels that have enough examples; refuses if none has."""
    job = dataset.job

    def groups(label: str, value: int) -> int:
        return len(np.unique(dataset.groups[(dataset.truth[label] == value).to_numpy()]))

    enough = [
        label
        for label in dataset.labels
        if groups(label, 1) >= job.fewest_positives and groups(label, 0) >= job.fewest_negatives
    ]
    if not enough:
        counts = "; ".join(
            f"{label}: {groups(label, 1)} positive, {groups(label, 0)} negative"
            for label in dataset.labels[:5]
        )
        raise CutisError(
            f"too little to learn from in {where}. Counted in patients or lesions, {counts}. "
            f"A label needs at least {job.fewest_positives} of each."
        )
    return enough


def unseen_by(model: "Model", dataset: Dataset) -> Dataset:
    """Takes a checked dataset."""
    seen = model.card.has_seen(dataset) | _adapted_on([model.extractor], dataset)
    related = whole_groups(dataset, seen)
    if related.all():
        plain = " with --encoder dinov2-small" if model.extractor and model.extractor.seen() else ""
        raise CutisError(
            f"{model.name} was trained on these images or their groups, so nothing is left to "
            f"test. Use other data, or drop --model to cross-validate{plain}."
        )
    dataset = dataset.without(seen, "the test image repeats a training image")
    reason = "the test image shares a patient or lesion with a training image"
    return dataset.without(related[~seen], reason)


def new_to_encoders(dataset: Dataset, extractors: Iterable[Extractor | None]) -> Dataset:
    """Such images are left out of fitting too: a head would learn to overtrust their features."""
    remembered = whole_groups(dataset, _adapted_on(extractors, dataset))
    if not remembered.any():
        return dataset
    if len(np.unique(dataset.groups[~remembered])) < FEWEST_UNSEEN:
        raise CutisError(
            f"the encoder was adapted on {counted(remembered.sum(), 'image')} of these "
            f"{len(dataset):,}, or on their lesions, and fewer than {FEWEST_UNSEEN} patients or "
            "lesions remain. Results would be too good. Use --encoder dinov2-small."
        )
    return dataset.without(remembered, "the encoder was adapted on the image or its group")


def _adapted_on(extractors: Iterable[Extractor | None], dataset: Dataset) -> np.ndarray:
    marked = np.zeros(len(dataset), dtype=bool)
    for extractor in set(extractors):
        if extractor and (seen := extractor.seen()):
            marked |= seen.marks(dataset)
    return marked
