"""The second stage of the starter's training, in which the trunk learns too, on fresh views."""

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


def train_with_trunk(network: LesionNetwork, studio: Studio, key: str) -> None:
    """Train the network in place. `key` names it and the studio's photos in the cache."""
    first_blocks = network.blocks[: round(FROZEN_SHARE * len(network.blocks))]
    for part in (network.patches, network.class_token, first_blocks):
        part.requires_grad_(False)
    steps = EPOCHS * len(studio.lesson.pages) // BATCH_SIZE
    recipe = Recipe(steps, BATCH_SIZE, LEARNING_RATE, head_rate=HEAD_RATE, seed=SEED)

    def train(checkpoint: Path) -> list[tuple[str, np.ndarray]]:
        Trainer(network, recipe, studio.lesson, FreshViews(network, studio)).run(EPOCHS, checkpoint)
        return [(name, tensor.numpy()) for name, tensor in network.state_dict().items()]

    state = tuned_once(settings_key(key, repr(recipe)), train)
    network.load_state_dict({name: torch.tensor(array) for name, array in state})
