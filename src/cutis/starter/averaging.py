"""The second stage of the starter's training, in which the trunk learns too.

Copies of the network train on fresh views, and their weights are averaged with those that they
started from (Wortsman et al. 2022). No copy alone did better than its start in the trial.
"""

from copy import deepcopy
from functools import partial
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
VIEWS_OF_A_PHOTO, BATCH_SIZE = 1.57, 32
RATES = ((2.5e-5, 2e-4), (6e-5, 3e-4))
"""For each copy, the last block's learning rate and the heads'."""
FIRST_SEED, CHECKPOINTS = 21, 8


def average_with_trained_copies(network: LesionNetwork, studio: Studio, key: str) -> None:
    """Improve the network in place. `key` names it and the studio's photos in the cache."""
    first_blocks = network.blocks[: round(FROZEN_SHARE * len(network.blocks))]
    for part in (network.patches, network.class_token, first_blocks):
        part.requires_grad_(False)
    steps = round(VIEWS_OF_A_PHOTO * len(studio.lesson.pages) / BATCH_SIZE)
    states = [dict(_state(network))]
    for seed, (rate, head_rate) in enumerate(RATES, FIRST_SEED):
        recipe = Recipe(steps, BATCH_SIZE, rate, head_rate=head_rate, seed=seed)
        train = partial(_trained_copy, network, studio, recipe)
        states.append(dict(tuned_once(settings_key(key, repr(recipe)), train)))
    means = {name: np.mean([state[name] for state in states], axis=0) for name in states[0]}
    network.load_state_dict({name: torch.tensor(mean) for name, mean in means.items()})


def _trained_copy(
    network: LesionNetwork, studio: Studio, recipe: Recipe, checkpoint: Path
) -> list[tuple[str, np.ndarray]]:
    copy = deepcopy(network)
    Trainer(copy, recipe, studio.lesson, FreshViews(copy, studio)).run(CHECKPOINTS, checkpoint)
    return _state(copy)


def _state(network: LesionNetwork) -> list[tuple[str, np.ndarray]]:
    return [(name, tensor.numpy()) for name, tensor in network.state_dict().items()]
