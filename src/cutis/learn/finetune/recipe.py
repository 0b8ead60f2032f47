"""What the training loop of `finetune` is given, and what it returns."""

from dataclasses import dataclass

import numpy as np

from cutis.features.networks.adaptation import Adaptation
from cutis.learn.calibration import CalibratedLearner
from cutis.storage.archive import Stored


@dataclass(eq=False)
class Recipe(CalibratedLearner):
    """The settings of `Finetune`."""

    encoder: str = "vit_small_patch14_dinov2.lvd142m"
    side: int = 224
    epochs: int = 12
    batch_size: int = 32
    learning_rate: float = 2e-4
    kept_tokens: float = 0.5
    """The share of an image's tokens seen in each step, which both saves time and regularises."""
    holdout: float = 0.2


@dataclass(frozen=True, eq=False)
class Tuned(Stored, kind="Tuned"):
    """The result of fine-tuning: the change to the encoder, and a linear head."""

    adaptation: Adaptation
    head: np.ndarray
    """(2 × width, labels)"""
