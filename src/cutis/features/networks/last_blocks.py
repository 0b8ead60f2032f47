"""The last third of a vision transformer: the part that fine-tuning changes."""

import math

import numpy as np
import torch
from timm.layers import DropPath

from cutis.features.networks.adaptation import Adaptation
from cutis.features.networks.backbones import load_backbone, transformer_blocks

DROP_PATH = 0.1


class Tail(torch.nn.Module):
    """Runs the last blocks and the final norm on the trunk's (batch, tokens, width)."""

    def __init__(self, encoder: str, side: int) -> None:
        super().__init__()
        backbone = load_backbone(encoder, side)
        blocks = transformer_blocks(backbone)
        self.blocks, self.norm = torch.nn.Sequential(*blocks[2 * len(blocks) // 3 :]), backbone.norm
        cells = math.prod(math.ceil(n / 2) for n in backbone.patch_embed.grid_size)
        self.example = np.zeros((1 + cells, backbone.embed_dim), dtype=np.float16)
        for block in self.blocks:
            block.drop_path1, block.drop_path2 = DropPath(DROP_PATH), DropPath(DROP_PATH)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.norm(self.blocks(tokens.float()))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def adapted(self, adaptation: Adaptation) -> "Tail":
        weights = adaptation.applied_to(self.arrays())
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return self.eval()
