"""The frozen ImageNet features of Fornaciali et al.'s deep transfer."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from PIL import Image

from cutis.errors import CutisError
from cutis.features.extractor import Extractor
from cutis.features.frames import crop_frame
from cutis.features.networks.runtime import Network, blank_square, open_network
from cutis.features.networks.weights import find_weights, is_local, pin_weights

if TYPE_CHECKING:
    import torch

SIDE = 224


@dataclass(frozen=True)
class Vgg(Extractor, kind="Vgg"):
    """Gives fc7 after its ReLU, L2-normalised, of the photo squeezed to a square.

    timm does not have the paper's VGG-M, so its VGG-16 stands in unless
    `backbone` is the path of imagenet-vgg-m.mat.
    """

    revision: ClassVar[int] = 2
    """Features and graphs of revision 1 came from weights that nothing had verified."""

    backbone: str = "vgg16.tv_in1k"

    def pinned(self) -> Self:
        if self.backbone.lower().endswith(".mat") and not Path(self.backbone).expanduser().exists():
            raise CutisError(f"{self.backbone}: no such file. Give backbone the path of the model.")
        return replace(self, backbone=pin_weights(self.backbone))

    @property
    def side_needed(self) -> int:
        return 2 * SIDE

    def notes(self) -> list[str]:
        if is_local(self.backbone):
            return [f"Backbone: the user's own weights ({self.backbone}), frozen."]
        return [f"Backbone: {self.backbone}, frozen, standing in for the paper's VGG-M."]

    def prepare(self) -> None:
        _ = self._network

    def __call__(self, picture: Image.Image) -> np.ndarray:
        square = crop_frame(picture).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        activations = self._network(np.asarray(square)).ravel()
        return activations / (np.linalg.norm(activations) or 1)

    @cached_property
    def _network(self) -> Network:
        identity = ("vgg", self.revision, self.backbone)
        return open_network(identity, "float32", self._build, blank_square(SIDE))

    def _build(self) -> "torch.nn.Module":
        from cutis.features.networks.backbones import Embedding, load_backbone
        from cutis.features.networks.matconvnet import load_matconvnet

        if is_local(self.backbone) and (path := find_weights(self.backbone)).is_file():
            return load_matconvnet(path, SIDE)
        return Embedding(load_backbone(self.backbone, SIDE), blocks=())
