"""Any timm network as a grid of local features."""

import torch

from cutis.errors import CutisError
from cutis.features.backbones import Standardise, checked_depth


class TokenGrid(torch.nn.Module):
    """(batch, side, side, 3) bytes to (batch, rows, columns, features).

    A vision transformer gives its patch tokens after half, two thirds and all of its blocks: the
    earlier ones place a finding, and the last knows it best. Other networks give their last grid.
    """

    def __init__(self, backbone: torch.nn.Module, blocks: tuple[int, ...]) -> None:
        super().__init__()
        self.backbone, self.standardise = backbone, Standardise(backbone)
        depth = checked_depth(backbone, blocks)
        if not hasattr(backbone, "forward_intermediates"):
            raise CutisError("this encoder keeps no grid of features. Name another with --encoder.")
        chosen = set(blocks or (depth // 2, 2 * depth // 3, depth)) - {0}
        self.indices = sorted(block - 1 for block in chosen) or 1

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        grids = self.backbone.forward_intermediates(
            self.standardise(pixels),
            indices=self.indices,
            norm=True,
            stop_early=True,
            intermediates_only=True,
        )
        return torch.cat([grid.permute(0, 2, 3, 1) for grid in grids], dim=3)
