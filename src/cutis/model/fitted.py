"""A model's fitted parts, which are all that scoring an image needs."""

from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Self

import numpy as np
from PIL import Image

from cutis.data.images.reading import Source
from cutis.errors import CutisError, UnreadableImage
from cutis.features.extraction import CachedExtractor, UncachedExtractor
from cutis.features.extractor import Extractor, Features
from cutis.jobs import Job
from cutis.learn.diagnosis_ranking import DiagnosisRates
from cutis.learn.learner import Learner
from cutis.methods import METHODS
from cutis.model.card import ModelCard
from cutis.model.triage import Triage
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

    def without_cache(self) -> Self:
        """The same model, but it writes nothing to disk about the images that it scores."""
        model = copy(self)
        if self.extractor:
            model._extract = UncachedExtractor(self.extractor)
        return model

    @cached_property
    def _extract(self) -> CachedExtractor:
        assert self.extractor
        return CachedExtractor(self.extractor)
