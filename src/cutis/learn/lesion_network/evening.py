"""Evening out the channels that enter each matrix product, so that int8 rounds them finely.

A few channels of a transformer are far larger than the rest, and int8 gives them all one scale.
Dividing a channel and multiplying its weights changes no answer (SmoothQuant; Xiao et al. 2023).
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

import torch
from torch import Tensor, nn

MOVED = 0.7
"""How much of the unevenness moves from the channels into the weights."""


@torch.no_grad()
def even_out(blocks: Iterable[nn.Module], run_examples: Callable[[], object]) -> None:
    """Rescale in place those of the blocks that `run_examples` runs, by what reaches them."""
    makers = {layer: made for block in blocks for layer, made in _makers(block).items()}
    largest: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        largest[layer] = inputs[0].abs().amax((0, 1)).float()

    with ExitStack() as hooks:
        for layer in makers:
            hooks.enter_context(layer.register_forward_pre_hook(note))
        run_examples()
    for layer, peaks in largest.items():
        channels = peaks.clamp(min=0.2 * peaks.median())
        weights = layer.weight.abs().amax(0)
        scales = channels**MOVED / weights.clamp(min=0.2 * weights.median()) ** (1 - MOVED)
        scales /= scales.median()
        layer.weight *= scales
        for values in makers[layer]:
            values /= scales if values.ndim == 1 else scales[:, None]


def _makers(block: nn.Module) -> dict[nn.Module, list[Tensor]]:
    """For each linear layer of a block, the parameters to which its input is proportional."""
    attention, width = block.attn, block.attn.proj.in_features
    return {
        attention.qkv: [block.norm1.weight, block.norm1.bias],
        attention.proj: [attention.qkv.weight[-width:], attention.qkv.bias[-width:]],
        block.mlp.fc1: [block.norm2.weight, block.norm2.bias],
        block.mlp.fc2: [block.mlp.norm.gamma],
    }
