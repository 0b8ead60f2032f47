"""A vision transformer with heads for the diagnosis, the outline and the photo's kind."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import timm
import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn
from torch.nn import functional

from cutis.features.lesion_network.answers import OUTLINE_CELLS, VERDICTS
from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE
from cutis.features.lesion_network.weights import LesionWeights

SKIN_WEIGHT = 0.02
"""What a patch of plain skin counts for in the lesion's mean token, against 1 on the lesion."""


class Answers(NamedTuple):
    """Logits, each with the batch as its first axis."""

    diagnoses: Tensor
    verdicts: Tensor
    clinical: Tensor
    outline: Tensor
    """(batch, rows, columns)"""
    embedding: Tensor
    """(batch, 3 × width): the class token, and the lesion's mean token at two depths."""
    cells: Tensor
    """(batch, patches, 2 × width): the tokens whose weighted mean ends the embedding."""
    weights: Tensor
    """(batch, patches), which sum to 1."""


class LesionNetwork(nn.Module):
    """Takes (batch, 3, side, side) values from 0 to 1, at any of `sides`.

    The outline is read after two thirds of the blocks. With `pools`, the last third then runs on
    tokens pooled two by two, at a quarter of the cost.
    """

    def __init__(
        self,
        backbone: nn.Module,
        diagnoses: int,
        pools: bool = True,
        sides: tuple[int, ...] = (GLANCE_SIDE, CLOSE_SIDE),
    ) -> None:
        super().__init__()
        width, self.pools = backbone.embed_dim, pools
        self.architecture = backbone.pretrained_cfg["architecture"]
        self.patches, self.blocks = backbone.patch_embed.proj, backbone.blocks
        self.class_token = nn.Parameter((backbone.cls_token + backbone.pos_embed[:, :1]).detach())
        self.positions = nn.ParameterDict({str(s): _positions(backbone, s) for s in sides})
        self.middle_norm, self.norm = nn.LayerNorm(width), backbone.norm
        self.outline_head = nn.Sequential(
            nn.Linear(width, 192), nn.GELU(), nn.Linear(192, OUTLINE_CELLS**2)
        )
        self.diagnosis_head = nn.Linear(3 * width, diagnoses)
        self.photo_head = nn.Linear(3 * width, len(VERDICTS) + 1)
        for head in (self.diagnosis_head, self.photo_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        for name in ("mean", "std"):
            values = torch.tensor(backbone.pretrained_cfg[name])[:, None, None]
            self.register_buffer(name, values, persistent=False)
        self.drop_path = 0.0
        """The chance that the last block is skipped in training; it is lower for earlier ones."""
        self.run_block: Callable[[nn.Module, Tensor, Tensor | None], Tensor] = run_block

    def forward(self, pixels: Tensor) -> Answers:
        grid = self.patches((pixels - self.mean) / self.std)
        side, middle = grid.shape[-1], 2 * len(self.blocks) // 3
        tokens = grid.flatten(2).mT + self.positions[str(pixels.shape[-1])]
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], dim=1)
        tokens = self._through(range(middle), tokens)

        early = self.middle_norm(tokens[:, 1:])
        fine = self.outline_head(early)
        outline = functional.pixel_shuffle(fine.mT.unflatten(2, (side, side)), OUTLINE_CELLS)
        weights = fine.detach().float().sigmoid().mean(2) + SKIN_WEIGHT
        weights = weights / weights.sum(1, keepdim=True)

        if self.pools:
            tokens = torch.cat([tokens[:, :1], _pooled(tokens[:, 1:], side)], dim=1)
        tokens = self.norm(self._through(range(middle, len(self.blocks)), tokens))
        late = _spread(tokens[:, 1:], side) if self.pools else tokens[:, 1:]
        cells = torch.cat([early, late], dim=2)
        embedding = torch.cat([tokens[:, 0], (weights[..., None] * cells).sum(1)], dim=1)
        photo = self.photo_head(embedding).float()
        diagnoses = self.diagnosis_head(embedding).float()
        return Answers(
            diagnoses, photo[:, :-1], photo[:, -1], outline[:, 0].float(), embedding, cells, weights
        )

    def _through(self, depths: range, tokens: Tensor) -> Tensor:
        for depth in depths:
            kept = None
            if self.training:
                chance = 1 - self.drop_path * (depth + 1) / len(self.blocks)
                kept = tokens.new_empty(2, len(tokens), 1, 1).bernoulli_(chance) / chance
            tokens = self.run_block(self.blocks[depth], tokens, kept)
        return tokens


def run_block(block: nn.Module, tokens: Tensor, kept: Tensor | None) -> Tensor:
    """One of timm's blocks. `kept` scales its two branches for each picture, or drops them."""
    if kept is None:
        return block(tokens)
    tokens = tokens + kept[0] * block.ls1(block.attn(block.norm1(tokens)))
    return tokens + kept[1] * block.ls2(block.mlp(block.norm2(tokens)))


def _positions(backbone: nn.Module, side: int) -> nn.Parameter:
    patches = side // backbone.patch_embed.patch_size[0]
    resampled = resample_abs_pos_embed(backbone.pos_embed.detach(), [patches, patches])
    return nn.Parameter(resampled[:, 1:].clone(), requires_grad=False)


def _pooled(tokens: Tensor, side: int) -> Tensor:
    return tokens.reshape(len(tokens), side // 2, 2, side // 2, 2, -1).mean((2, 4)).flatten(1, 2)


def _spread(pooled: Tensor, side: int) -> Tensor:
    """Give each patch the token that it was pooled into."""
    squares = pooled.reshape(len(pooled), side // 2, 1, side // 2, 1, -1)
    return squares.expand(-1, -1, 2, -1, 2, -1).flatten(1, 4)


class Reading(nn.Module):
    """(batch, side, side, 3) bytes to one row each: the parts of a `Look`, end to end."""

    def __init__(self, network: LesionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        seen = self.network(pixels.permute(0, 3, 1, 2) / 255)
        parts = (seen.embedding, seen.outline.sigmoid(), seen.weights, seen.cells)
        return torch.cat([part.flatten(1).float() for part in parts], dim=1)


def network_of(weights: LesionWeights) -> LesionNetwork:
    backbone = timm.create_model(weights.architecture, img_size=CLOSE_SIDE, num_classes=0)
    network = LesionNetwork(backbone, len(weights.classes))
    network.load_state_dict({name: torch.tensor(weights.array(name)) for name in weights.names})
    return network.eval()


def weights_of(network: LesionNetwork, classes: Sequence[str]) -> LesionWeights:
    state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return LesionWeights.of(network.architecture, classes, state)
