"""The second stage of the starter's training: rounds in which the trunk learns too.

Each round trains copies of the network on fresh views, and averages their weights (Wortsman et al.
2022).
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cutis.features.lesion_network.network import LesionNetwork
from cutis.features.lesion_network.weights import LesionWeights
from cutis.learn.lesion_network.batches import FreshViews
from cutis.learn.lesion_network.recipe import Recipe
from cutis.learn.lesion_network.training import Trainer, finished
from cutis.learn.lesion_network.views import Studio
from cutis.starter.sources import CLASSES
from cutis.storage.cache import settings_key, tuned_once

FROZEN_SHARE = 1 / 3
"""Of the blocks. Leaving the first ones as they are saves a quarter of the time."""
BATCH_SIZE, HEAD_RATE = 32, 3e-4
CHECKPOINTS = 8


@dataclass(frozen=True)
class Round:
    steps: int
    learning_rates: tuple[float, ...]
    """One for each copy."""
    seed: int

    def recipes(self) -> list[Recipe]:
        return [
            Recipe(self.steps, BATCH_SIZE, rate, head_rate=HEAD_RATE, seed=self.seed + copy)
            for copy, rate in enumerate(self.learning_rates)
        ]


TRIAL_ROUNDS = (Round(1100, (4e-5, 1.2e-4), 11),)
"""On the trial's photos."""
FINAL_ROUNDS = (Round(1100, (4e-5, 1.2e-4), 31),)
"""After those, on all photos."""


def train_rounds(
    network: LesionNetwork, studio: Studio, rounds: Sequence[Round], key: str
) -> LesionWeights:
    """Train the network in place, and give it ready for storing.

    `key` names the network as it stands, and the photos, in the cache.
    """
    for number, each in enumerate(rounds):
        copies = [
            dict(
                tuned_once(
                    settings_key(key, repr(rounds[:number]), repr(recipe)),
                    partial(_trained_copy, network, studio, recipe),
                )
            )
            for recipe in each.recipes()
        ]
        means = {name: np.mean([copy[name] for copy in copies], axis=0) for name in copies[0]}
        network.load_state_dict({name: torch.tensor(mean) for name, mean in means.items()})
    last = deepcopy(network)
    return finished(last, FreshViews(last, studio), CLASSES)


def _trained_copy(
    network: LesionNetwork, studio: Studio, recipe: Recipe, checkpoint: Path
) -> list[tuple[str, np.ndarray]]:
    copy = deepcopy(network)
    first_blocks = copy.blocks[: round(FROZEN_SHARE * len(copy.blocks))]
    for part in (copy.patches, copy.class_token, first_blocks):
        part.requires_grad_(False)
    Trainer(copy, recipe, studio.lesson, FreshViews(copy, studio)).run(CHECKPOINTS, checkpoint)
    return [(name, tensor.numpy()) for name, tensor in copy.state_dict().items()]
