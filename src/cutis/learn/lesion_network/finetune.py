"""The `finetune` method's learner: the starter's recipe, on the user's own photos."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from cutis.data.bags import Subset
from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.gpu import advising_on_memory, has_cuda
from cutis.features.networks.skin import PUBLIC_START, bundled_weights, can_outline, is_bundled
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.finetune.learner import (
    SMALLER_BATCH,
    TUNING,
    check_training,
    split_for_calibration,
)
from cutis.learn.learner import Learner, Samples, as_targets
from cutis.learn.lesion_network.album import UNKNOWN, Lesson
from cutis.learn.lesion_network.heads import LesionHeads
from cutis.learn.lesion_network.recipe import Recipe
from cutis.parallel.threads import in_parallel
from cutis.storage.cache import settings_key, tuned_once

WHOLE_NETWORK_RATE = 0.5
"""The share of the learning rate that is used when every block learns."""


@dataclass(eq=False)
class LesionFinetune(CalibratedLearner, kind="LesionFinetune"):
    """Trains the lesion network on the photos, and calibrates on one grouped holdout.

    With a GPU every block learns, from fresh views at each step. On a CPU the tail learns, from
    a bank of views. The starter outlines the photos, as few datasets come with masks.
    """

    learns_diagnoses: ClassVar[bool] = True

    encoder: str = PUBLIC_START
    precision: str = "auto"
    epochs: int = 12
    batch_size: int = 32
    learning_rate: float = 1e-4
    holdout: float = 0.2

    def check(self) -> None:
        super().check()
        check_training(self.epochs, self.batch_size, self.learning_rate, self.holdout)
        if self.batch_size < 2:
            raise CutisError("batch_size must be 2 or more.")

    def fit(
        self,
        X: Samples,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        diagnoses: np.ndarray | None = None,
    ) -> Self:
        """`X` holds the photos' pixels. `diagnoses` are names, blank where unknown."""
        self.check()
        y = as_targets(y)
        groups = np.arange(len(y)) if groups is None else groups
        diagnoses = np.full(len(y), "") if diagnoses is None else diagnoses
        exclusive = self.distribution is not None
        train, held = split_for_calibration(y, groups, self.holdout, self.random_state, exclusive)
        classes, meanings, allowed = classes_of(y[train], diagnoses[train])
        with TUNING, advising_on_memory(SMALLER_BATCH):
            weights = self._trained(Subset(X, train), classes, allowed, groups[train])
        self.looks_ = LesionLooks.of(weights, self.precision)
        self.heads_ = LesionHeads(self.sensitivity, self.random_state).adopt(weights, meanings)
        scores = np.full(y.shape, np.nan)
        scores[held] = self.decision_function(Subset(X, held))
        self.heads_.distribution = self.distribution
        self.calibrate(scores, y)
        self.heads_.calibrate(scores, y)
        return self

    def decision_function(self, X: Samples) -> np.ndarray:
        self.looks_.prepare()
        features = in_parallel(
            lambda pixels: self.looks_(Image.fromarray(pixels)), X, threads=self.looks_.threads
        )
        return self.heads_.decision_function(list(features))

    def for_scoring(self, extractor: Extractor) -> tuple[Extractor, Learner]:
        return self.looks_, self.heads_

    def _trained(
        self, X: Samples, classes: list[str], allowed: np.ndarray, groups: np.ndarray
    ) -> LesionWeights:
        """Train the network, unless the cache has the result. It keeps the checkpoints too."""
        digests = [hashlib.sha256(pixels.tobytes()).hexdigest() for pixels in X]
        is_banked = can_outline(self.encoder) and not has_cuda()
        steps = self.epochs * math.ceil(len(X) / self.batch_size)
        rate = self.learning_rate if is_banked else self.learning_rate * WHOLE_NETWORK_RATE
        recipe = Recipe(steps, self.batch_size, rate, seed=self.random_state)

        def train(checkpoint: Path) -> LesionWeights:
            from cutis.learn.lesion_network.own_photos import banked_views, fresh_views
            from cutis.learn.lesion_network.starting import starting_network, starting_trunk
            from cutis.learn.lesion_network.training import Trainer, finished, training_device

            network = starting_network(self.encoder, classes, self.random_state)
            lesson = Lesson.of_diagnoses(allowed, groups)
            if is_banked:
                trunk = starting_trunk(self.encoder)
                batches = banked_views(X, digests, lesson, trunk, self.precision)
            else:
                batches = fresh_views(X, lesson, network.to(training_device()), self.precision)
            Trainer(network, recipe, lesson, batches).run(self.epochs, checkpoint)
            return finished(network, batches, classes)

        taught = (digests, classes, allowed.tolist(), groups.tolist())
        start = (self.encoder, self.precision, bundled_weights().digest)
        weights = tuned_once(settings_key(repr(recipe), start, is_banked, taught), train)
        return replace(weights, seen=bundled_weights().seen if is_bundled(self.encoder) else None)


def classes_of(y: np.ndarray, diagnoses: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The classes' names, what each says of the labels, and which of them each photo may be.

    A class is a diagnosis with its labels. A photo with labels alone may be any class that
    agrees with them, and makes a class of its own if none does.
    """
    said = np.nan_to_num(y, nan=UNKNOWN)
    kinds = list(zip(diagnoses.tolist(), map(tuple, said.tolist()), strict=True))

    def may_be(kind: tuple[str, tuple], candidate: tuple[str, tuple]) -> bool:
        pairs = zip(kind[1], candidate[1], strict=True)
        return kind == candidate if kind[0] else all(own in (UNKNOWN, it) for own, it in pairs)

    classes: list[tuple[str, tuple]] = []
    for kind in sorted(set(kinds), key=lambda k: (not k[0], k[1].count(UNKNOWN), k)):
        if not any(may_be(kind, known) for known in classes):
            classes.append(kind)
    allowed = {kind: [may_be(kind, known) for known in classes] for kind in set(kinds)}
    meanings = np.array([labels for _, labels in classes])
    meanings[meanings == UNKNOWN] = np.nan
    return [name for name, _ in classes], meanings, np.array([allowed[kind] for kind in kinds])
