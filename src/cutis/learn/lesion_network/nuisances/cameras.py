"""How the same skin looks through another camera, in other light, or on a darker person.

Pictures are (batch, 3, side, side) tensors of values from 0 to 1.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

MELANIN = (0.75, 0.97, 1.1)
"""How strongly it absorbs red, green and blue light."""
DIMMEST_USABLE = 0.15
"""A picture's mean value."""


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """A random number for each picture, or for each of its channels."""
    return like.new_empty(len(like), channels, 1, 1).uniform_(low, high)


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array without waiting for the work that the device has queued."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return (tensor.float() if tensor.is_floating_point() else tensor).to(device, non_blocking=True)


def change_some(
    pictures: Tensor, chosen: np.ndarray, change: Callable[..., Tensor], *beside: Tensor
) -> None:
    """Change the `chosen` pictures in place. `change` also gets their rows of `beside`."""
    if chosen.any():
        rows = on_device(np.flatnonzero(chosen), pictures.device)
        pictures[rows] = change(pictures[rows], *(tensor[rows] for tensor in beside))


def darker_skin(pictures: Tensor, outlines: Tensor) -> Tensor:
    """Add melanin: all of it to the skin, and some of it to the lesion."""
    lesion = functional.avg_pool2d(outlines, 9, 1, 4, count_include_pad=False)
    melanin = uniform(pictures, 0.2, 1.3) * (1 - uniform(pictures, 0, 0.5) * lesion)
    return pictures * torch.exp(
        -melanin * on_device(np.array(MELANIN), pictures.device)[:, None, None]
    )


def relit(pictures: Tensor) -> Tensor:
    """Vary the exposure, white balance, shading, gamma, contrast and saturation."""

    def factor(most: float, channels: int = 1) -> Tensor:
        return uniform(pictures, -most, most, channels).exp()

    corners = pictures.new_empty(len(pictures), 1, 3, 3).normal_(0, 0.5) * uniform(pictures, 0, 0.4)
    shading = functional.interpolate(
        corners, pictures.shape[2:], mode="bilinear", align_corners=True
    )
    pictures = pictures.clamp(1e-4, 1) ** factor(0.25) * (factor(0.22) * factor(0.1, 3))
    pictures = pictures * shading.exp()
    pictures = torch.lerp(pictures.mean((2, 3), keepdim=True), pictures, factor(0.3))
    pictures = torch.lerp(grey(pictures), pictures, factor(0.35))
    lift = (DIMMEST_USABLE / pictures.mean((1, 2, 3), keepdim=True).clamp(min=0.01)).clamp(min=1)
    return (pictures * lift).clamp(0, 1)


def underexposed(pictures: Tensor) -> Tensor:
    mean = pictures.mean((1, 2, 3), keepdim=True).clamp(min=0.01)
    return pictures * (uniform(pictures, 0.01, 0.11) / mean).clamp(max=0.2)


def grey(pictures: Tensor) -> Tensor:
    red, green, blue = pictures.split(1, dim=1)
    return (0.299 * red + 0.587 * green + 0.114 * blue).expand_as(pictures)


def blurred(pictures: Tensor, least: float, most: float) -> Tensor:
    """Blur each by a Gaussian whose deviation lies between these numbers of pixels."""
    at = torch.arange(pictures.shape[-1], device=pictures.device)
    deviation = uniform(pictures, math.log(least), math.log(most)).exp()
    kernel = (-((at - at[:, None]) ** 2) / (2 * deviation**2)).softmax(-1)
    return kernel @ pictures @ kernel.mT


def sharpened(pictures: Tensor) -> Tensor:
    return torch.lerp(blurred(pictures, 0.7, 2), pictures, uniform(pictures, 1.2, 2.4))


def coarsened(pictures: Tensor, side: int) -> Tensor:
    """Enlarge each from a copy of this side, as a close look at a small photo does."""
    small = functional.interpolate(pictures, (side, side), mode="bilinear", antialias=True)
    return functional.interpolate(noisy(small, 0.012), pictures.shape[2:], mode="bicubic")


def noisy(pictures: Tensor, most: float = 0.03) -> Tensor:
    return pictures + uniform(pictures, 0, most) * torch.randn_like(pictures[:, :1])
