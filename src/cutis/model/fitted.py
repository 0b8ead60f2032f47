"""A model's fitted parts, which are all that scoring an image needs."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from cutis.data.images.reading import Source
from cutis.data.images.scales import scale_of
from cutis.data.inputs import Input
from cutis.data.labels.policies import refers_on
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extraction import CachedExtractor, Wanted
from cutis.features.extractor import Extractor, Features
from cutis.jobs import Job
from cutis.learn.diagnosis_ranking import DiagnosisRates
from cutis.learn.learner import Learner
from cutis.methods import METHODS
from cutis.model.card import ModelCard
from cutis.model.lesions.stage import LesionStage
from cutis.model.triage import Triage
from cutis.parallel.cluster import on_cluster
from cutis.storage.archive import Stored


@dataclass(eq=False, repr=False)
class FittedModel(Stored):
    """What a model file holds. `Model` adds the commands that users call."""

    method: str
    extractor: Extractor | None
    """None for a model of ready-made bags."""
    learner: Learner
    card: ModelCard
    diagnoses: DiagnosisRates | None = None
    triage: Triage | None = None
    h_and_e: bool = True
    """Whether the training images are H&E sections, so that other pictures can be declined."""
    unlearnt: tuple[str, ...] = ()
    """The data's labels that had too few examples."""
    _name: str = field(default="", init=False)

    def __repr__(self) -> str:
        return f"<cutis model {self.name}: {self.method}, for {', '.join(self.labels)}>"

    @property
    def name(self) -> str:
        """Its file's name and the start of that file's SHA-256."""
        return self._name or f"unsaved {self.method}"

    @property
    def job(self) -> Job:
        return METHODS[self.method].job

    @property
    def draws_heat(self) -> bool:
        return METHODS[self.method].draws_heat

    @property
    def labels(self) -> list[str]:
        return self.card.labels

    @property
    def referring(self) -> list[bool]:
        """Whether each label leads to referral; empty in a job that refers nobody."""
        return refers_on(self.labels, self.card.policy) if self.job.decides else []

    @property
    def stage(self) -> LesionStage | None:
        """What gives one answer for a lesion's photos, in a model of whole lesions."""
        return self.triage.stage if self.triage else None

    def check_job(self, job: Job) -> None:
        if self.job != job:
            raise CutisError(
                f"{self.name} is a model for {self.job}. Use {self.job.command} with it."
            )

    def check_differential(self) -> None:
        if not self.learner.diagnoses:
            raise CutisError(
                f"{self.name} gives no differential. Train a model with --target diagnosis."
            )

    def features(
        self,
        source: Source | str | PathLike[str],
        picture: Image.Image | None = None,
        mpp: float | None = None,
    ) -> Features:
        """What the learner is given for one image. `picture` is the source, if already decoded."""
        if self.extractor:
            return self._extract(source, picture=picture, mpp=mpp)
        if not isinstance(source, np.ndarray) or source.ndim != 2:
            raise UnreadableImage("this model was trained on ready-made bags, and reads only bags")
        return source

    def scale_of(self, item: Input, otherwise: float | None) -> float | None:
        """The input's microns per pixel, if the extractor heeds them."""
        scaled = self.extractor and self.extractor.keeps_scale
        return scale_of(item.source, item.columns, otherwise) if scaled else None

    def prefetch(self, inputs: Sequence[Input], mpp: float | None, scheduler: str) -> None:
        """Have a cluster extract features into the cache. Scoring will report any failure."""
        if not self._extract.keeps:
            raise CutisError("a cluster's features arrive through the cache. Drop without_cache().")
        files = []
        for item in inputs:
            with suppress(UnreadableImage):
                if isinstance(item.source, Path):
                    files.append(Wanted(item.source, None, self.scale_of(item, mpp)))
        with on_cluster(scheduler):
            for _ in self._extract.each(files):
                pass

    def without_cache(self) -> Self:
        """The same model, but it writes nothing to disk about the images that it scores."""
        model = copy(self)
        if self.extractor:
            model._extract = CachedExtractor(self.extractor, keeps=False)
        return model

    @cached_property
    def _extract(self) -> CachedExtractor:
        assert self.extractor
        return CachedExtractor(self.extractor)
