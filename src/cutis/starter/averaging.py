"""The second stage of the starter's training, in which the trunk learns too.

A copy of the network trains on fresh views. Its weights are then averaged with those that it
started from, which keeps more of what holds at other clinics (Wortsman et al. 2022).
"""

from copy import deepcopy
from pathlib import Path

import numpy as np
import torch

from cutis.features.lesion_network.network import LesionNetwork
from cutis.learn.lesion_network.batches import FreshViews
from cutis.learn.lesion_network.recipe import Recipe
from cutis.learn.lesion_network.training import Trainer
from cutis.learn.lesion_network.views import Studio
from cutis.storage.cache import settings_key, tuned_once

FROZEN_SHARE = 1 / 3
"""Of the blocks. Leaving the first ones as they are saves a quarter of the time."""
EPOCHS, BATCH_SIZE = 5, 40
LEARNING_RATE, HEAD_RATE, SEED = 5e-5, 3e-4, 21
COPY_SHARE = 0.65
"""The trained copy's part in the average."""


def average_with_trained_copy(network: LesionNetwork, studio: Studio, key: str) -> None:
    """Improve the network in place. `key` names it and the studio's photos in the cache."""
    first_blocks = network.blocks[: round(FROZEN_SHARE * len(network.blocks))]
    for part in (network.patches, network.class_token, first_blocks):
        part.requires_grad_(False)
    steps = EPOCHS * len(studio.lesson.pages) // BATCH_SIZE
    recipe = Recipe(steps, BATCH_SIZE, LEARNING_RATE, head_rate=HEAD_RATE, seed=SEED)

    def train(checkpoint: Path) -> list[tuple[str, np.ndarray]]:
        copy = deepcopy(network)
        Trainer(copy, recipe, studio.lesson, FreshViews(copy, studio)).run(EPOCHS, checkpoint)
        return [(name, tensor.numpy()) for name, tensor in copy.state_dict().items()]

    state = network.state_dict()
    for name, trained in tuned_once(settings_key(key, repr(recipe)), train):
        state[name] = state[name] + COPY_SHARE * (torch.tensor(trained) - state[name])
    network.load_state_dict(state)
