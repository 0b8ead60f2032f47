"""The `finetune-whole` method's learner: the starter's recipe, on the user's own photos."""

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
from cutis.features.lesion_network.framing import GLANCE_SIDE
from cutis.features.lesion_network.looks import LesionLooks
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.skin import bundled_weights, is_bundled
from cutis.learn.calibration import CalibratedLearner
from cutis.learn.finetune.learner import TUNING, check_training, split_for_calibration
from cutis.learn.learner import Learner, Samples, as_targets
from cutis.learn.lesion_network.album import (
    UNKNOWN,
    Lesson,
    album_page,
    empty_album,
    landscape,
    outlined,
)
from cutis.learn.lesion_network.heads import LesionHeads
from cutis.learn.lesion_network.recipe import Recipe
from cutis.parallel.threads import in_parallel
from cutis.progress import track
from cutis.storage.cache import cache_section, keep, recall, settings_key


@dataclass(eq=False)
class WholeFinetune(CalibratedLearner, kind="WholeFinetune"):
    """Trains every block on fresh views of the photos, and calibrates on one grouped holdout.

    The starter outlines the training photos, as few datasets come with masks.
    """

    learns_diagnoses: ClassVar[bool] = True

    encoder: str = "dinov2-small"
    precision: str = "auto"
    epochs: int = 12
    batch_size: int = 32
    learning_rate: float = 5e-5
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
        train, held = split_for_calibration(y, groups, self.holdout, self.random_state)
        classes, meanings, allowed = classes_of(y[train], diagnoses[train])
        with TUNING:
            weights = self._trained(Subset(X, train), classes, allowed, groups[train])
        self.looks_ = LesionLooks.of(weights, self.precision)
        self.heads_ = LesionHeads(self.sensitivity, self.random_state).adopt(weights, meanings)
        scores = np.full(y.shape, np.nan)
        scores[held] = self.decision_function(Subset(X, held))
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
        """The cache keeps the checkpoint, and then the result."""
        album, lesson = self._lesson(X, allowed, groups)
        content = hashlib.sha256(allowed.tobytes() + groups.tobytes())
        content.update(album.data)
        recipe = self.get_params() | {"sensitivity": None, "outlines": bundled_weights().digest}
        key = settings_key(recipe, classes, content.hexdigest())
        result = cache_section("tuning") / f"{key}.zip"
        if (weights := recall(result)) is None:
            weights = self._train(album, lesson, classes, result.with_suffix(".checkpoint"))
            keep(result, weights)
            result.with_suffix(".checkpoint").unlink(missing_ok=True)
        return replace(weights, seen=bundled_weights().seen if is_bundled(self.encoder) else None)

    def _lesson(
        self, X: Samples, allowed: np.ndarray, groups: np.ndarray
    ) -> tuple[np.ndarray, Lesson]:
        album, finder = empty_album(len(X)), LesionLooks.of(bundled_weights(), self.precision)
        finder.prepare()

        def enter(row: int) -> tuple[float, np.ndarray, np.ndarray, bool]:
            photo = landscape(Image.fromarray(X[row]))
            album[row] = album_page(photo)
            glance = finder.look(photo, (0, 0, *photo.size), GLANCE_SIDE)
            return photo.width / photo.height, *outlined(glance.outline)

        entries = in_parallel(enter, range(len(X)), threads=finder.threads)
        columns = zip(*track(entries, "Outlining lesions", len(X)), strict=True)
        aspects, outlines, boxes, is_sure = map(np.array, columns)
        count = len(X)
        return album, Lesson(
            np.arange(count), aspects, outlines, boxes, allowed, np.full(count, UNKNOWN), is_sure,
            strata=np.zeros(count, int), lesions=groups, emphasis=np.ones(count),
        )  # fmt: skip

    def _train(
        self, album: np.ndarray, lesson: Lesson, classes: list[str], checkpoint: Path
    ) -> LesionWeights:
        from cutis.features.lesion_network.network import weights_of
        from cutis.learn.lesion_network.training import Trainer, starting_network
        from cutis.learn.lesion_network.views import Props

        steps = self.epochs * math.ceil(len(album) / self.batch_size)
        recipe = Recipe(steps, self.batch_size, self.learning_rate, seed=self.random_state)
        network = starting_network(self.encoder, classes, self.random_state)
        props = Props.drawn(album, min(steps, 100), network.class_token.device)
        Trainer(network, recipe, props, lesson).run(self.epochs, checkpoint)
        return weights_of(network, classes)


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
