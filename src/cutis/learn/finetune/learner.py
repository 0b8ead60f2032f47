"""The `finetune-blocks` method's learner: it adapts the last third of the encoder itself."""

import hashlib
import threading
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from cutis.data.bags import Subset, TokenViews
from cutis.errors import CutisError
from cutis.evaluation.splits import assign_parts, label_strata
from cutis.features.networks.adaptation import pooled
from cutis.features.networks.gpu import advising_on_memory, check_torch, has_cuda
from cutis.features.networks.runtime import in_torch
from cutis.features.photos.frozen_blocks import open_tail
from cutis.learn.finetune.recipe import Recipe, Tuned
from cutis.learn.learner import Samples, as_targets
from cutis.storage.cache import settings_key, tuned_once

SMALLER_BATCH = "lower the batch size, as with --set batch_size=8"
OPENING = threading.Lock()
TUNING = threading.Lock()
"""PyTorch's random state is the whole process's, and a cluster's worker may have several folds."""


@dataclass(eq=False)
class Finetune(Recipe, kind="Finetune"):
    """Trains on the trunk's cached tokens, and calibrates on one grouped holdout.

    The loss covers the labels and every diagnosis, as telling nevi from keratoses teaches
    features that the labels alone would not. Labels that are one distribution share one softmax.
    """

    learns_diagnoses: ClassVar[bool] = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    def check(self) -> None:
        super().check()
        check_training(self.epochs, self.batch_size, self.learning_rate, self.holdout)
        if not 0 < self.kept_tokens <= 1:
            raise CutisError("kept_tokens must be a fraction, such as 0.5.")

    def fit(
        self,
        X: Samples,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        diagnoses: np.ndarray | None = None,
    ) -> Self:
        """Adapt the encoder, then calibrate. `diagnoses` are names, blank where unknown."""
        self.check()
        from cutis.features.networks.last_blocks import Tail

        y = as_targets(y)
        groups = np.arange(len(y)) if groups is None else groups
        diagnoses = np.full(len(y), "") if diagnoses is None else diagnoses
        exclusive = self.distribution is not None
        train, held = split_for_calibration(y, groups, self.holdout, self.random_state, exclusive)
        with TUNING, advising_on_memory(SMALLER_BATCH):
            self.tuned_ = self.adapt(Subset(X, train), y[train], diagnoses[train])
            tail = Tail(self.encoder, self.side).adapted(self.tuned_.adaptation)
        self._network = in_torch(tail, "cuda" if has_cuda() else "cpu")
        scores = np.full(y.shape, np.nan)
        scores[held] = self.decision_function(Subset(X, held))
        self.calibrate(scores, y)
        return self

    def adapt(self, X: Samples, y: np.ndarray, diagnoses: np.ndarray) -> Tuned:
        """Train on all the given images. The cache keeps the checkpoint, and then the result."""
        from cutis.learn.finetune.training_loop import NO_CLASS, Lesson, tune

        classes = np.where(diagnoses == "", NO_CLASS, np.unique(diagnoses, return_inverse=True)[1])
        content = hashlib.sha256(y.tobytes() + classes.tobytes())
        for views in X:
            content.update(views.readings.tobytes())
        lesson = Lesson(X, y, classes, exclusive=self.distribution is not None)
        recipe = self.get_params() | {"sensitivity": None, "exclusive": lesson.exclusive}
        return tuned_once(settings_key(recipe, content.hexdigest()), partial(tune, self, lesson))

    def decision_function(self, X: Samples) -> np.ndarray:
        return np.array([pooled(self._tokens(views)) @ self.tuned_.head for views in X], float)

    def explain(self, X: Samples) -> list[np.ndarray]:
        """Each cell's own term in the mean token's part of the score."""
        head = self.tuned_.head[len(self.tuned_.head) // 2 :]
        return [self._tokens(views)[1:] @ head for views in X]

    def _tokens(self, views: TokenViews) -> np.ndarray:
        with OPENING:
            if not hasattr(self, "_network"):
                self._network = open_tail(
                    self.encoder, self.side, self.tuned_.adaptation, "float32"
                )
        return self._network(views.tokens[0])


def check_training(epochs: int, batch_size: int, learning_rate: float, holdout: float) -> None:
    check_torch("fine-tuning")
    if min(epochs, batch_size, learning_rate) <= 0:
        raise CutisError("epochs, batch_size and learning_rate must be above zero.")
    if not 0 < holdout < 1:
        raise CutisError("holdout must be a fraction, such as 0.2.")


def split_for_calibration(
    y: np.ndarray, groups: np.ndarray, holdout: float, seed: int, exclusive: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Divide the rows by group into those to train on and those to calibrate on.

    Every label needs a positive among the latter. The classes of one distribution, being
    `exclusive`, share their calibration, so two of them will do.
    """
    part = assign_parts(label_strata(y), groups, [1 - holdout, holdout], seed)
    train, held = np.flatnonzero(part == 0), np.flatnonzero(part == 1)
    needed = 2 if exclusive else (y == 1).any(axis=0).sum()
    if (y[held] == 1).any(axis=0).sum() < needed:
        raise CutisError("too few positives to hold some out for calibration. Use encoder.")
    return train, held
