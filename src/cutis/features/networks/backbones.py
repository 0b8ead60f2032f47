"""timm's pretrained networks, and what cutis reads from them."""

import torch
from timm.models import VisionTransformer

from cutis.errors import CutisError
from cutis.features.networks.pretrained import load_pretrained

USUAL_BLOCKS = {"vit_small_patch14_dinov2": (4, 6, 8)}
"""By architecture. On lesions, DINOv2's middle blocks beat its last, which then need not run."""


def load_backbone(name: str, side: int) -> torch.nn.Module:
    """Load a pinned network without its classifier, for pictures of this side."""
    backbone = load_pretrained(name)
    native = backbone.pretrained_cfg["input_size"][-1]
    if hasattr(backbone, "set_input_size"):
        backbone.set_input_size(img_size=(side, side))
    elif backbone.pretrained_cfg.get("fixed_input_size") and side != native:
        raise CutisError(f"{name} takes only {native} px pictures. Add --set side={native}.")
    return backbone


class Standardise(torch.nn.Module):
    """Turns (batch, height, width, 3) bytes into the backbone's (batch, 3, height, width) input."""

    def __init__(self, backbone: torch.nn.Module) -> None:
        super().__init__()
        for name in ("mean", "std"):
            values = torch.tensor(backbone.pretrained_cfg[name])
            self.register_buffer(name, 255 * values[:, None, None])

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) / self.std


class Embedding(torch.nn.Module):
    """Gives a vision transformer's class token and mean patch token after each of some blocks.

    Any other network gives its pooled output.
    """

    def __init__(self, backbone: torch.nn.Module, blocks: tuple[int, ...] = ()) -> None:
        super().__init__()
        self.backbone, self.standardise = backbone, Standardise(backbone)
        self.blocks = _blocks_to_read(backbone, blocks)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        if not self.blocks:
            return self.backbone(self.standardise(pixels))
        return _means(self._read(pixels))[:, 0]

    def _read(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        """Return the tokens that are read, each part as (batch, 1 or cells, width)."""
        readings = self.backbone.forward_intermediates(
            self.standardise(pixels),
            indices=[block - 1 for block in self.blocks],
            return_prefix_tokens=True,
            norm=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        parts = []
        for reading in readings:
            patches, prefix = reading if self.backbone.num_prefix_tokens else (reading, None)
            parts += [patches] if prefix is None else [prefix[:, :1], patches]
        return parts


class CellEmbedding(Embedding):
    """Gives the embedding and then the cells whose mean it is, as (batch, 1 + cells, features)."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        if self.blocks:
            return _with_cells(self._read(pixels))
        grid = self.backbone.forward_features(self.standardise(pixels))
        if grid.ndim != 4:
            raise CutisError("this encoder keeps no grid of features, so it draws no heat maps.")
        axes = (1, 2) if getattr(self.backbone, "output_fmt", "NCHW") == "NHWC" else (2, 3)
        cells = grid.flatten(*axes).movedim(axes[0], 1).flatten(0, 1)
        cells = self.backbone.forward_head(cells.unsqueeze(axes[0]).unsqueeze(axes[0]))
        whole = self.backbone.forward_head(grid)[:, None]
        return torch.cat([whole, cells.reshape(pixels.shape[0], -1, cells.shape[1])], dim=1)


class TrunkTokens(torch.nn.Module):
    """Gives six readings, then the tokens after two thirds of the blocks, pooled two by two.

    Pooling makes the remaining blocks four times cheaper to train and to run.
    """

    def __init__(self, backbone: torch.nn.Module) -> None:
        super().__init__()
        self.backbone, self.standardise = backbone, Standardise(backbone)
        depth = len(transformer_blocks(backbone))
        self.indices = [depth // 3 - 1, depth // 2 - 1, 2 * depth // 3 - 1]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        readings, first, pooled = self._read(pixels)
        rows = [tokens.mean(1, keepdim=True) for tokens in readings]
        return torch.cat([*rows, first, pooled.flatten(2).mT], dim=1)

    def _read(self, pixels: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor, torch.Tensor]:
        """Return each reading's tokens, the last class token, and the last grid pooled."""
        outputs = self.backbone.forward_intermediates(
            self.standardise(pixels),
            indices=list(range(self.indices[-1] + 1)),
            return_prefix_tokens=True,
            stop_early=True,
            intermediates_only=True,
        )
        norm, readings = self.backbone.norm, []
        for grid, prefix in (outputs[index] for index in self.indices):
            readings += [norm(prefix[:, :1]), norm(grid.flatten(2).mT)]
        return readings, prefix[:, :1], torch.nn.functional.avg_pool2d(grid, 2, ceil_mode=True)


class TrunkCells(TrunkTokens):
    """Gives `CellEmbedding`'s rows, each followed by the class token or its cell's pooled token."""

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        readings, first, pooled = self._read(pixels)
        spread = pooled.repeat_interleave(2, dim=2).repeat_interleave(2, dim=3).flatten(2).mT
        return torch.cat([_with_cells(readings), torch.cat([first, spread], dim=1)], dim=2)


def _means(readings: list[torch.Tensor]) -> torch.Tensor:
    return torch.cat([tokens.mean(1, keepdim=True) for tokens in readings], dim=2)


def _with_cells(readings: list[torch.Tensor]) -> torch.Tensor:
    cells = torch.cat(torch.broadcast_tensors(*readings), dim=2)
    return torch.cat([_means(readings), cells], dim=1)


def transformer_blocks(backbone: torch.nn.Module) -> torch.nn.Sequential:
    suits = isinstance(backbone, VisionTransformer) and backbone.has_class_token
    if not suits or len(backbone.blocks) < 3:
        raise CutisError(
            "fine-tuning needs a vision transformer with a class token and three or more blocks, "
            "such as dinov2-small."
        )
    return backbone.blocks


def checked_depth(backbone: torch.nn.Module, asked: tuple[int, ...]) -> int:
    """Count the vision transformer blocks, if any, and refuse asked blocks beyond them."""
    depth = len(backbone.blocks) if isinstance(backbone, VisionTransformer) else 0
    if not all(1 <= block <= depth for block in asked):
        raise CutisError(f"blocks={asked}: this encoder has {depth} vision transformer blocks.")
    return depth


def _blocks_to_read(backbone: torch.nn.Module, asked: tuple[int, ...]) -> list[int]:
    depth = checked_depth(backbone, asked)
    usual = USUAL_BLOCKS.get(backbone.pretrained_cfg["architecture"], ())
    thirds = {depth * k // 3 for k in (1, 2, 3)} - {0}
    return sorted(set(asked or (usual if usual and max(usual) <= depth else thirds)))


class TokenGrid(torch.nn.Module):
    """Turns (batch, side, side, 3) bytes into (batch, rows, columns, features).

    A vision transformer gives its patch tokens after half, two thirds and all of its blocks: the
    earlier ones place a finding, and the last knows it best. Other networks give their last grid.
    """

    def __init__(self, backbone: torch.nn.Module, blocks: tuple[int, ...] = ()) -> None:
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


READERS: dict[str, type[torch.nn.Module]] = {
    "encoder": Embedding,
    "encoder with cells": CellEmbedding,
    "trunk": TrunkTokens,
    "trunk with cells": TrunkCells,
    "tokens": TokenGrid,
}
"""What can be read from a backbone, by the names that key the cached graphs."""
