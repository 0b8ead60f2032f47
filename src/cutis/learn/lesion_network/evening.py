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


def even_out(blocks: Iterable[nn.Module], run_examples: Callable[[], object]) -> None:
    """Rescale in place those of the blocks that `run_examples` runs, by what reaches them."""
    rescale(blocks, channel_scales(blocks, run_examples))


@torch.no_grad()
def channel_scales(blocks: Iterable[nn.Module], run_examples: Callable[[], object]) -> list[Tensor]:
    """For each linear layer, what to divide its channels by. A layer that is not run gets ones."""
    layers = [layer for block in blocks for layer in _makers(block)]
    scales = {layer: layer.weight.new_ones(layer.in_features) for layer in layers}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks, weights = inputs[0].abs().amax((0, 1)).float(), layer.weight.abs().amax(0)
        channels = peaks.clamp(min=0.2 * peaks.median())
        own = channels**MOVED / weights.clamp(min=0.2 * weights.median()) ** (1 - MOVED)
        scales[layer] = own / own.median()

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(measure))
        run_examples()
    return list(scales.values())


@torch.no_grad()
def rescale(blocks: Iterable[nn.Module], scales: list[Tensor]) -> None:
    """Move `channel_scales` out of each layer's input and into its weights."""
    makers = [pair for block in blocks for pair in _makers(block).items()]
    for (layer, sources), own in zip(makers, scales, strict=True):
        layer.weight *= own
        for values in sources:
            values /= own if values.ndim == 1 else own[:, None]


def _makers(block: nn.Module) -> dict[nn.Module, list[Tensor]]:
    """For each linear layer of a block, the parameters to which its input is proportional."""
    attention, width = block.attn, block.attn.proj.in_features
    return {
        attention.qkv: [block.norm1.weight, block.norm1.bias],
        attention.proj: [attention.qkv.weight[-width:], attention.qkv.bias[-width:]],
        block.mlp.fc1: [block.norm2.weight, block.norm2.bias],
        block.mlp.fc2: [block.mlp.norm.gamma],
    }
