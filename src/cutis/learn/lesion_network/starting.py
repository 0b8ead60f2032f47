"""The network that a training starts from: the starter's, or a public one."""

import numpy as np
import torch
from torch import Tensor, nn

from cutis.features.lesion_network.network import LesionNetwork, network_of, weights_of
from cutis.features.lesion_network.weights import LesionWeights
from cutis.features.networks.gpu import own_random_state
from cutis.features.networks.pretrained import load_pretrained
from cutis.features.networks.skin import ASSETS, bundled_weights, is_bundled, is_public_start
from cutis.learn.lesion_network.evening import rescale

ADDITIONS = ASSETS / "public-start.npz"
"""What the public start lacks: an outline head, and the scales that even out its trunk."""


def starting_network(encoder: str, classes: list[str], seed: int) -> LesionNetwork:
    """Make a network to train. One from `skin` keeps what the starter knows of these classes."""
    with own_random_state():
        torch.manual_seed(seed)
        if is_bundled(encoder):
            return _for_classes(bundled_weights(), classes)
        network = LesionNetwork(load_pretrained(encoder), len(classes))
    if is_public_start(encoder):
        with np.load(ADDITIONS) as stored:
            additions = {name: torch.tensor(stored[name]) for name in stored}
        head = network.outline_head
        head.load_state_dict({name: additions.pop(name) for name in head.state_dict()})
        rescale(network.blocks, list(additions.values()))
    return network


def starting_trunk(encoder: str) -> LesionWeights:
    """Give weights that hold `starting_network`'s trunk, and are the same for every training."""
    if is_bundled(encoder):
        return bundled_weights()
    return weights_of(starting_network(encoder, ["any"], 0), ["any"])


def save_additions(outline_head: nn.Module, scales: list[Tensor]) -> None:
    """Write what the starter's builder adds to the public start."""
    named = outline_head.state_dict() | {f"scales.{k}": own for k, own in enumerate(scales)}
    np.savez(ADDITIONS, **{name: tensor.numpy() for name, tensor in named.items()})


def _for_classes(weights: LesionWeights, classes: list[str]) -> LesionNetwork:
    """Reorder the diagnosis head. A class that it does not know starts as the mean of all."""
    network = network_of(weights)
    rows = [weights.classes.index(name) if name in weights.classes else -1 for name in classes]
    head = network.diagnosis_head
    for name, values in list(head.named_parameters()):
        average = values.mean(0, keepdim=True)
        setattr(head, name, nn.Parameter(torch.cat([values, average])[rows].detach()))
    return network
