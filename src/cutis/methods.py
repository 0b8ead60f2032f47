"""The table of methods. Each is a name for one extractor and one learner."""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pkgutil import resolve_name
from typing import Any, TypeVar

from cutis.data.dataset import Dataset
from cutis.data.options import DataOptions
from cutis.data.tables.cells import yes_or_no
from cutis.errors import CutisError, check_choice
from cutis.features.extractor import Extractor
from cutis.features.lesion_network.pixels import PhotoPixels, suits_lesion_network
from cutis.features.tiles.stored_features import StoredFeatures
from cutis.jobs import ANNOTATION, SCREENING, Job
from cutis.learn.bags.described import Described
from cutis.learn.learner import Estimator, Learner

Part = TypeVar("Part", bound=Extractor | Estimator)
Settings = Mapping[str, Any]
"""Parameters by name, or by `method.name` for one method alone."""


@dataclass(frozen=True)
class Method:
    """One row of the table. Classes are named as `module:Class`, and imported only when used."""

    name: str
    job: Job
    extractor: str
    """Within `cutis.features`."""
    learner: str
    """Within `cutis.learn`."""
    steps: str
    """The pipeline's diagram."""
    describer: str = ""
    """A first stage of the learner, which adds fitted features to each instance."""
    draws_heat: bool = False
    """Whether the learner can `explain` a photo by the extractor's cells."""

    @property
    def extractor_class(self) -> type[Extractor]:
        return resolve_name(f"cutis.features.{self.extractor}")

    @property
    def learner_class(self) -> type[Learner]:
        return resolve_name(f"cutis.learn.{self.learner}")

    @property
    def describer_class(self) -> type[Estimator] | None:
        return resolve_name(f"cutis.learn.{self.describer}") if self.describer else None

    @property
    def learns_section_diagnoses(self) -> bool:
        return self.job.reads_tissue and self.learner_class.learns_distribution

    def parts(self) -> list[type[Extractor | Estimator]]:
        """Import and return all of its classes."""
        return list(filter(None, [self.extractor_class, self.learner_class, self.describer_class]))

    def defaults(self) -> dict[str, Any]:
        return {field.name: field.default for part in self.parts() for field in fields(part)}


D1 = "normalized cut > 26 features per region"
TISSUE = "tissue_graph:TissueGraph"
TABLE = (
    Method(
        "encoder", SCREENING, "photos.encoder:Encoder", "kernel_head:KernelHead",
        "crop frame > frozen encoder > kernel ridge head > calibration",
        draws_heat=True,
    ),
    Method(
        "finetune", SCREENING, "lesion_network.pixels:PhotoPixels",
        "lesion_network.finetune:LesionFinetune",
        "crop frame > adapted network's glance, for the outline > its close look at the lesion"
        " > distribution over diagnoses > calibration",
        draws_heat=True,
    ),
    Method(
        "finetune-blocks", SCREENING, "photos.frozen_blocks:Trunk", "finetune.learner:Finetune",
        "crop frame > frozen blocks, on several views > adapted last blocks > calibration",
        draws_heat=True,
    ),
    Method(
        "wavelet-bow", SCREENING, "photos.wavelets:WaveletPatches",
        "bag_of_words.wavelet_bow:WaveletBow",
        "crop frame > segment lesion > Haar wavelets of patches > k-means words > RBF SVM",
    ),
    Method(
        "bossanova", SCREENING, "photos.root_sift:RootSift", "bag_of_words.bossanova:BossaNova",
        "crop frame > dense RootSIFT > PCA > BossaNova pooling on a pyramid > RBF SVM",
    ),
    Method(
        "vgg-transfer", SCREENING, "photos.vgg:Vgg", "linear_svm:LinearSvm",
        "crop frame > frozen VGG to relu7 > L2 normalisation > linear SVM",
    ),
    Method(
        "deep-miml", ANNOTATION, "tiles.extractor:TissueTiles", "deep_miml.learner:DeepMiml",
        "tiles at the tissue's scale > frozen encoder's tokens > evidence map per term"
        " > soft maximum > term relations > calibration",
    ),
    Method(
        "sparse-miml-encoder", ANNOTATION, "tiles.encoded_regions:EncodedRegions",
        "sparse_miml:SparseMiml",
        "normalized cut > frozen encoder's tokens pooled per region > Gaussian-process learners"
        " > relevance vector machine",
    ),
    Method(
        "sparse-miml", ANNOTATION, "regions:Regions", "sparse_miml:SparseMiml",
        f"{D1} > Gaussian-process learners > relevance vector machine", TISSUE,
    ),
    Method(
        "mibiopsy", ANNOTATION, "regions:Regions", "mibiopsy:MiBiopsy",
        f"{D1} > one multi-instance learner per term", TISSUE,
    ),
    Method(
        "bag-of-features", ANNOTATION, "regions.blocks:BlockSift", "bag_of_features:BagOfFeatures",
        "SIFT on blocks > histogram of visual words > intersection-kernel SVM per term",
    ),
    Method(
        "mimlsvm", ANNOTATION, "regions:Regions", "mimlsvm:MimlSvm",
        f"{D1} > bag-kernel SVM per term", TISSUE,
    ),
    Method(
        "mimlsvm-sift", ANNOTATION, "regions.blocks:SampledSift", "mimlsvm:MimlSvm",
        "a sample of SIFT on blocks > bag-kernel SVM per term",
    ),
    Method(
        "dd-svm", ANNOTATION, "regions.blocks:BlockClusters", "dd_svm:DdSvm",
        "clusters of blocks > diverse-density prototypes > RBF SVM per term",
    ),
)  # fmt: skip
METHODS = {method.name: method for method in TABLE}
FOR_READY_BAGS = "sparse-miml"
MOST_HELD = 100_000_000
"""The most numbers of stored features for a method that holds them all in memory."""
WITH_ENCODER = {"sparse-miml": "sparse-miml-encoder"}
"""What a method becomes when an encoder is named."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A method with its settings, ready to fit."""

    method: Method
    extractor: Extractor | None
    """None on ready-made bags."""
    learner: Learner
    settings: dict[str, Any]
    limit: int | None
    """The most training images that the learner takes."""

    def check_size(self, images: int) -> None:
        if self.limit is not None and images > self.limit:
            job = self.method.job
            on_bags = job.reads_tissue and not self.extractor
            raise CutisError(
                f"{self.method.name} takes at most {self.limit:,} training images with these "
                f"settings, not {images:,}, as its cost grows with their square. "
                f"Use {FOR_READY_BAGS if on_bags else job.default_method}."
            )


def reading_for(names: Sequence[str], data: object, options: DataOptions) -> DataOptions:
    """Have a table of diagnoses read as one of sections, if a named method learns from those."""
    for method in (METHODS[name] for name in names if name in METHODS):
        if method.learns_section_diagnoses and not isinstance(data, Dataset):
            return replace(options, job=options.job or method.job.name)
    return options


def build_pipelines(
    names: Sequence[str], dataset: Dataset, settings: Settings, seed: int
) -> list[Pipeline]:
    """Set up the named methods, or the default. Each setting goes to every method that has it."""
    for name in names:
        check_choice("method", name, METHODS)
    names = names or [FOR_READY_BAGS if dataset.has_bags else dataset.job.default_method]
    if "encoder" in settings and dataset.has_pictures:
        names = [WITH_ENCODER.get(name, name) for name in names]
    methods = [_row(name, settings) for name in dict.fromkeys(names)]
    for method in methods:
        if method.job != dataset.job:
            suited = ", ".join(m.name for m in TABLE if m.job == dataset.job)
            hint = " If it is of lesion photos, add --job screening." * (
                dataset.exclusive and dataset.job.reads_tissue
            )
            raise CutisError(
                f"{method.name} is for {method.job}. For this data use: {suited}.{hint}"
            )
        if dataset.exclusive and method.job.reads_tissue and not method.learns_section_diagnoses:
            raise CutisError(
                f"{method.name} learns terms, and {dataset.name} has only diagnoses. Use deep-miml."
            )
    known = sorted({name for method in methods for name in method.defaults()})
    scoped = {f"{method.name}.{name}" for method in methods for name in method.defaults()}
    for name in settings.keys() - scoped:
        check_choice("setting", name, known)
    return [_build(method, dataset, {"random_state": seed, **settings}) for method in methods]


def _row(name: str, settings: Settings) -> Method:
    """Look a method up. With settings that only `finetune-blocks` takes, `finetune` means that."""
    given = {setting.removeprefix("finetune."): value for setting, value in settings.items()}
    if name == "finetune" and (
        given.keys() & {"views", "kept_tokens", "side"}
        or not suits_lesion_network(str(given.get("encoder", PhotoPixels.encoder)))
    ):
        return replace(METHODS["finetune-blocks"], name=name)
    return METHODS[name]


def share_settings(settings: Settings, learner: Learner) -> None:
    """Give a learner those of its extractor's settings that it has too, such as the encoder."""
    learner.set_params(**{name: settings[name] for name in learner.get_params().keys() & settings})


def _build(method: Method, dataset: Dataset, settings: Settings) -> Pipeline:
    asked = _make(method.extractor_class, method, settings)
    learner = _make(method.learner_class, method, settings)
    extractor: Extractor | None
    if dataset.has_feature_files:
        extractor, sizes = _stored_features(method, asked, dataset)
    elif dataset.has_bags:
        extractor, sizes = None, [*map(len, dataset.cases["content"])]
    else:
        extractor, sizes = asked.pinned().suited_to(dataset), []
    settled = extractor.settings if extractor else {}
    share_settings(settled, learner)
    learner.check()
    chosen, limit = settled | learner.get_params(deep=False), _limit(learner, extractor, sizes)
    if dataset.has_pictures and method.describer_class:
        describer = _make(method.describer_class, method, settings)
        learner, chosen = Described(describer, learner), chosen | describer.get_params()
    return Pipeline(method, extractor, learner, chosen, limit)


def _stored_features(
    method: Method, asked: Extractor, dataset: Dataset
) -> tuple[Extractor, list[int]]:
    """Return the extractor that stands in for the method's own, and the size of each bag."""
    if changed := [k for k, usual in type(asked)().settings.items() if asked.settings[k] != usual]:
        raise CutisError(f"{dataset.name} holds features that are already made. Drop {changed[0]}.")
    extractor, sizes = StoredFeatures.of(dataset)
    if not asked.reads_slides and sum(sizes) * extractor.width > MOST_HELD:
        raise CutisError(
            f"{method.name} holds all features in memory, and takes at most {MOST_HELD:,} "
            "numbers. Use deep-miml, which streams them."
        )
    return extractor, sizes


def _limit(learner: Learner, extractor: Extractor | None, sizes: list[int]) -> int | None:
    """Return the most training images that keep within both of the learner's limits.

    `sizes` are those of the bags, where they are already made.
    """
    images, instances = learner.limit, learner.instance_limit
    if instances is None:
        return images
    each = extractor.most_instances if extractor and not sizes else sum(sizes) / len(sizes)
    return min(int(instances / max(each, 1)), images or instances)


def _make(part: type[Part], method: Method, settings: Settings) -> Part:
    """Construct one part from the settings that it has."""
    kinds, given = typing.get_type_hints(part), {}
    for field in fields(part):
        value = settings.get(f"{method.name}.{field.name}", settings.get(field.name))
        if value is not None:
            given[field.name] = _parse(field.name, value, kinds[field.name])
    return part(**given)


def _parse(name: str, value: Any, kind: Any) -> Any:
    """Convert a setting to its field's type, from the command line's text or a Python value."""
    if typing.get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return tuple(_parse(name, item, typing.get_args(kind)[0]) for item in items)
    try:
        parsed = yes_or_no(str(value)) if kind is bool else kind(str(value))
    except ValueError:
        parsed = None
    if parsed is None or (kind is float and not abs(parsed) < float("inf")):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise CutisError(f'setting {name} must be {wanted}, not "{value}".')
    if name == "random_state" and not 0 <= parsed < 2**31:
        raise CutisError(f"the seed must be from 0 to {2**31 - 1:,}, not {parsed}.")
    return parsed
