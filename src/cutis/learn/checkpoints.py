"""Saving a network's training after each epoch, so that an interrupted run resumes."""

from pathlib import Path

import torch

from cutis.progress import log
from cutis.storage.cache import keep, recall


def save(network: torch.nn.Module, optimiser: torch.optim.AdamW, epochs: int, file: Path) -> None:
    """Write the network, the optimiser's moments and the number of epochs done."""
    moments = optimiser.state_dict()["state"]
    tensors = {
        f"{k}/{name}": value for k, state in moments.items() for name, value in state.items()
    }
    tensors |= network.state_dict() | {"epochs": torch.tensor(epochs)}
    keep(file, [(name, tensor.cpu().numpy()) for name, tensor in tensors.items()])


def resume(network: torch.nn.Module, optimiser: torch.optim.AdamW, file: Path) -> int:
    """Load the checkpoint, if there is one, and return the number of epochs already done."""
    tensors = {name: torch.tensor(array) for name, array in recall(file) or ()}
    if not tensors:
        return 0
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key in (key for key in tensors if "/" in key):
        parameter, name = key.split("/")
        moments.setdefault(int(parameter), {})[name] = tensors[key]
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    log.info("Resuming fine-tuning after epoch %d.", int(tensors["epochs"]))
    return int(tensors["epochs"])
