"""Reading a MatConvNet model, such as imagenet-vgg-m.mat, into PyTorch up to relu7."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.io import loadmat
from torch import nn

from cutis.errors import CutisError

LAST_LAYER = "relu7"


class SubtractMean(nn.Module):
    """Centres (batch, height, width, 3) bytes as (batch, 3, height, width), on a scale of 255."""

    def __init__(self, mean_image: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("mean", torch.from_numpy(mean_image.astype(np.float32, "C")))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.float() - self.mean).permute(0, 3, 1, 2)


def load_matconvnet(path: Path, side: int) -> nn.Module:
    """Build a module from (1, side, side, 3) RGB bytes to relu7, with the file's geometry."""
    try:
        # Squeezing would lose which axes of a 1 x 1 filter are which.
        model = loadmat(path, struct_as_record=False, appendmat=False)
        layers = [layer.item() for layer in model["layers"].ravel()]
        names = [layer.name.item() for layer in layers]
        if LAST_LAYER not in names:
            raise CutisError(f'it has no layer "{LAST_LAYER}"')
        modules = map(_module, layers[: names.index(LAST_LAYER) + 1])
        network = nn.Sequential(SubtractMean(_mean_image(model)), *modules).eval()
        with torch.inference_mode():  # Shapes that do not chain are the file's fault too.
            network(torch.zeros(1, side, side, 3))
        return network
    except Exception as error:  # What SciPy raises on a damaged file shares no narrower base.
        raise CutisError(
            f"{path.name} cannot be read as a MatConvNet model ({error}). "
            "Give imagenet-vgg-m.mat as MatConvNet publishes it."
        ) from error


def _mean_image(model: dict[str, Any]) -> np.ndarray:
    """Read the mean input: a whole picture or one colour. Older files have no `meta`."""
    meta = vars(model["meta"].item()) if "meta" in model else model
    return meta["normalization"].item().averageImage.squeeze()


def _module(layer: Any) -> nn.Module:
    kind = layer.type.item()
    if kind not in MODULES:
        raise CutisError(f'layer "{layer.name.item()}" is of the unsupported type "{kind}"')
    return MODULES[kind](layer)


def _convolution(layer: Any) -> nn.Module:
    """Convert a layer of height x width x in x out filters, less any trailing axes of length 1."""
    new_style = hasattr(layer, "weights")
    filters, biases = layer.weights.ravel() if new_style else (layer.filters, layer.biases)
    filters = np.expand_dims(filters, tuple(range(filters.ndim, 4)))
    height, width, inputs, outputs = filters.shape
    convolution = nn.Conv2d(inputs, outputs, (height, width), _numbers(layer.stride, 2))
    convolution.load_state_dict(
        {
            "weight": torch.from_numpy(filters.transpose(3, 2, 0, 1)),
            "bias": torch.from_numpy(biases.ravel()),
        }
    )
    return _padded(convolution, layer, 0.0)


def _pool(layer: Any) -> nn.Module:
    if layer.method.item() != "max":
        raise CutisError(f'layer "{layer.name.item()}" does not pool by maximum')
    return _padded(nn.MaxPool2d(_numbers(layer.pool, 2), _numbers(layer.stride, 2)), layer, -np.inf)


def _response_normalisation(layer: Any) -> nn.Module:
    """Convert a layer of x / (κ + α Σx²)^β over N channels. PyTorch divides α by N."""
    size, kappa, alpha, beta = map(float, layer.param.ravel())
    if size % 2 == 0:  # PyTorch and MatConvNet centre an even window differently.
        raise CutisError(f'layer "{layer.name.item()}" normalises over an even number of channels')
    return nn.LocalResponseNorm(int(size), alpha * size, beta, kappa)


def _padded(module: nn.Module, layer: Any, value: float) -> nn.Module:
    top, bottom, left, right = _numbers(layer.pad, 4)
    return nn.Sequential(nn.ConstantPad2d((left, right, top, bottom), value), module)


def _numbers(field: np.ndarray, count: int) -> tuple[int, ...]:
    """Read `count` numbers from a field, where a scalar stands for all of them."""
    return tuple(map(int, np.broadcast_to(field.ravel(), count)))


MODULES: dict[str, Callable[[Any], nn.Module]] = {
    "conv": _convolution,
    "pool": _pool,
    "lrn": _response_normalisation,
    "normalize": _response_normalisation,
    "relu": lambda layer: nn.ReLU(),
    "dropout": lambda layer: nn.Identity(),
}
