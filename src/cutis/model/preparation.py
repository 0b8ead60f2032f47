"""The one way from a dataset to its features, for training, recalibrating and evaluating."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cutis.data.bags import Subset
from cutis.data.dataset import Dataset
from cutis.data.duplicates.survey import RECORD, originals, survey, survey_feature_files
from cutis.data.groups import Link
from cutis.data.images.scales import scales_of
from cutis.data.specimens import by_case, by_specimen
from cutis.errors import CutisError, UnreadableImage, UnusableImage
from cutis.evaluation.seals import refuse_sealed
from cutis.features.extraction import FeatureList
from cutis.features.extractor import Extractor
from cutis.features.photos.quality import Measured, Quality, QualityMeter, unusable_rows
from cutis.model.leaks import without_leaks
from cutis.model.trained import Model
from cutis.progress import counted, log

UNREADABLE = "the image cannot be read"


class Prepared(NamedTuple):
    """What learners are fitted and tested on."""

    images: Dataset
    cases: Dataset
    """The same images, joined by specimen if there are specimens."""
    features: list[Sequence]
    """For each extractor, those of each case."""
    qualities: list[list[Measured]]
    """For each extractor, that of each photo. Empty unless retakes were kept."""


def prepare(
    given: Dataset,
    extractors: Sequence[Extractor | None],
    skip_unreadable: bool,
    *,
    model: Model | None = None,
    separate_ids: bool = False,
    keep_retakes: bool = False,
    vet: Callable[[Dataset], object] = refuse_sealed,
) -> Prepared:
    """Check the files, remove leaks, and extract each case's features.

    `model` is a saved one that the images must be new to. An unusable image is left out, unless
    `keep_retakes`. `vet` may refuse the cases, before the slow work of extraction.
    """
    images = checked(given, skip_unreadable)
    images = without_leaks(images, extractors, model, separate_ids)
    cases = by_specimen(images)
    vet(cases)

    if keep_retakes:
        features, qualities = _extracted_and_measured(images, extractors)
    else:
        (usable, features), qualities = extracted(images, extractors), [[] for _ in extractors]
        if len(usable) < len(images):
            images, cases = usable, by_specimen(usable)
    images.log_left_out(since=given)
    return Prepared(images, cases, [by_case(cases, own) for own in features], qualities)


def checked(dataset: Dataset, skip: bool = False) -> Dataset:
    """Read every file. Those that cannot be read are refused together or, with `skip`, left out."""
    readable, failures = surveyed(dataset)
    report_unreadable(dataset, failures, skip)
    return readable


def surveyed(dataset: Dataset) -> tuple[Dataset, dict[int, str]]:
    """Read every file, and give the readable cases and what is wrong with each other row.

    Cases get their `digest`, and images the fields after it. All copies of one photo share a
    "file" link, so that they are one group.
    """
    contents = list(dataset.cases["content"])
    if dataset.has_bags:
        digests = [hashlib.sha256(bag.tobytes()).hexdigest() for bag in contents]
        return _linked(dataset, digests, digests), {}
    has_features = dataset.has_feature_files
    outcomes: list = survey_feature_files(contents) if has_features else survey(contents)
    failures = {row: str(o) for row, o in enumerate(outcomes) if isinstance(o, UnreadableImage)}
    dataset = dataset.without(np.isin(np.arange(len(dataset)), list(failures)), UNREADABLE)
    readable = [outcome for outcome in outcomes if not isinstance(outcome, UnreadableImage)]
    digests = [digest for digest, _ in readable]
    if has_features:
        return _linked(dataset, digests, digests, size=[size for _, size in readable]), failures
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
    """Give the images that all the extractors can use, and each extractor's features of them."""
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


def _extracted_and_measured(
    dataset: Dataset, extractors: Sequence[Extractor | None]
) -> tuple[list[Sequence], list[list[Measured]]]:
    """Give each extractor's features and quality of every photo. No photo is left out.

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
    measured = list(map(qualities, extractors, meters))
    retakes = {row: own[row] for own in measured for row in sorted(unusable_rows(own))}
    for row, why in retakes.items():
        log.warning('A retake, and not learnt from: "%s": %s', dataset.cases["image"][row], why)
    return features, measured


def _feature_lists(
    dataset: Dataset, extractors: Sequence[Extractor | None]
) -> dict[Extractor, FeatureList]:
    contents, digests = list(dataset.cases["content"]), list(dataset.cases["digest"])
    scales = scales_of(dataset) if any(e and e.keeps_scale for e in extractors) else None
    distinct = [extractor for extractor in dict.fromkeys(extractors) if extractor]
    for later in distinct[1:]:  # Bad settings or weights show now, not after the others' work.
        FeatureList(later, contents[:1], digests[:1], scales)
    return {e: FeatureList(e, contents, digests, scales) for e in distinct}
