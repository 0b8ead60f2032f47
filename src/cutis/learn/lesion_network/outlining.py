"""Teaching the outline head alone, on the tokens of a frozen trunk."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cutis.features.lesion_network.answers import OUTLINE_CELLS
from cutis.features.lesion_network.framing import PATCH
from cutis.learn.lesion_network.batches import outline_loss
from cutis.learn.lesion_network.frozen_trunk import FrozenTrunk
from cutis.learn.lesion_network.training import WEIGHT_DECAY, in_bfloat16, one_cycle
from cutis.learn.lesion_network.views import Studio

GLANCES, CLOSE_LOOKS = 4800, 1200
STEPS, BATCH_SIZE, LEARNING_RATE = 2500, 32, 3e-3


def learn_outlines(trunk: FrozenTrunk, studio: Studio) -> None:
    """Train the trunk's outline head, in place, on views of photos that have masks."""
    rng, network = np.random.default_rng(0), trunk.network
    torch.manual_seed(0)

    def examples(count: int, is_glance: bool) -> list[Tensor]:
        pairs = [
            (
                trunk.depths(views.pixels)[:, -1].bfloat16(),
                functional.adaptive_avg_pool2d(
                    views.outlines, views.outlines.shape[-1] // PATCH * OUTLINE_CELLS
                ),
            )
            for views in studio.in_batches(count, is_glance, rng)
        ]
        return [torch.cat(column) for column in zip(*pairs, strict=True)]

    glances, close = examples(GLANCES, True), examples(CLOSE_LOOKS, False)
    optimiser = torch.optim.AdamW(network.outline_head.parameters(), weight_decay=WEIGHT_DECAY)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * one_cycle((step + 1) / (STEPS + 1))
        tokens, outlines = glances if step % 5 else close
        rows = torch.randint(len(tokens), (BATCH_SIZE,))
        with in_bfloat16(tokens.device):
            logits = network.outline(tokens[rows].float())
        optimiser.zero_grad()
        outline_loss(logits.float(), outlines[rows]).backward()
        optimiser.step()
