"""A vision transformer with heads for the diagnosis, the outline and the photo's kind."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import timm
import torch
from timm.layers import LayerScale, resample_abs_pos_embed
from torch import Tensor, nn
from torch.nn import functional

from cutis.features.lesion_network.answers import HIDDEN, OUTLINE_CELLS, VERDICTS
from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE
from cutis.features.lesion_network.weights import LesionWeights

SKIN_WEIGHT = 0.02
"""What a patch of plain skin counts for in the lesion's mean token, against 1 on the lesion."""
DEPTHS = 3
"""The trunk is read at this many depths."""


class Summary(NamedTuple):
    """All that the tail needs of a view. It is small enough to keep for many views."""

    tokens: Tensor
    """(batch, 1 + squares, width): the class token, and the patches' pooled two by two."""
    weights: Tensor
    """(batch, squares): how much of each square is lesion."""
    readings: Tensor
    """(batch, DEPTHS, 3, width): the class token, and the lesion's mean token and deviation."""


class Answers(NamedTuple):
    """Logits, and what they are linear in. The batch is each one's first axis."""

    opinions: Tensor
    """(batch, 2, diagnoses): from the trunk's readings, and from the tail."""
    verdicts: Tensor
    clinical: Tensor
    embedding: Tensor
    squares: Tensor
    """(batch, squares, width): the tail's tokens, whose weighted mean ends the embedding."""


class LesionNetwork(nn.Module):
    """A vision transformer in two parts, for (batch, 3, side, side) values from 0 to 1.

    The trunk, two thirds of the blocks, gives the outline and a `Summary`. The tail runs on the
    summary's pooled tokens, at a quarter of the cost.
    """

    def __init__(self, backbone: nn.Module, diagnoses: int) -> None:
        super().__init__()
        width, self.trunk_length = backbone.embed_dim, 2 * len(backbone.blocks) // 3
        self.architecture = backbone.pretrained_cfg["architecture"]
        self.patches, self.blocks = backbone.patch_embed.proj, backbone.blocks
        for block in self.blocks:  # GELU's output has no weights of its own to even it out with.
            block.mlp.norm = LayerScale(block.mlp.fc2.in_features, 1.0).requires_grad_(False)
        self.class_token = nn.Parameter((backbone.cls_token + backbone.pos_embed[:, :1]).detach())
        sides = (GLANCE_SIDE, CLOSE_SIDE)
        self.positions = nn.ParameterDict({str(s): _positions(backbone, s) for s in sides})
        self.norm = backbone.norm
        self.outline_head = nn.Sequential(
            nn.Linear(width, 192), nn.GELU(), nn.Linear(192, OUTLINE_CELLS**2)
        )
        self.reader = nn.Sequential(
            nn.Flatten(),
            nn.BatchNorm1d(DEPTHS * 3 * width, affine=False),
            nn.Dropout(0.3),
            nn.Linear(DEPTHS * 3 * width, HIDDEN),
            nn.GELU(),
            nn.Dropout(0.3),
        )
        self.diagnosis_head = nn.Linear(HIDDEN + 2 * width, diagnoses)
        self.photo_head = nn.Linear(HIDDEN + 2 * width, len(VERDICTS) + 1)
        for head in (self.diagnosis_head, self.photo_head):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        for name in ("mean", "std"):
            values = torch.tensor(backbone.pretrained_cfg[name])[:, None, None]
            self.register_buffer(name, values, persistent=False)
        self.drop_path = 0.0
        """The chance that the last block is skipped in training; it is lower for earlier ones.

        The trunk's blocks never are: DINOv2-S has not learnt to do without them.
        """

    def trunk(self, pixels: Tensor, positions: Tensor | None = None) -> Tensor:
        """(batch, DEPTHS, 1 + patches, width): the tokens at half, three quarters and all of it.

        `positions` say where each patch came from, if the picture is a mosaic of a larger one.
        """
        if positions is None:
            positions = self.positions[str(pixels.shape[-1])]
        grid = self.patches((pixels - self.mean) / self.std)
        tokens = grid.flatten(2).mT + positions
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], dim=1)
        stops = [0, *(self.trunk_length * quarters // 4 for quarters in (2, 3, 4))]
        depths = []
        for start, stop in pairwise(stops):
            depths.append(tokens := self._through(range(start, stop), tokens))
        return torch.stack(depths, dim=1)

    def outline(self, tokens: Tensor) -> Tensor:
        """(batch, rows, columns) logits of lesion, from the trunk's last tokens."""
        cells = self.outline_head(functional.layer_norm(tokens[:, 1:], tokens.shape[-1:]))
        side = math.isqrt(cells.shape[1])
        return functional.pixel_shuffle(cells.mT.unflatten(2, (side, side)), OUTLINE_CELLS)[:, 0]

    def summary(self, depths: Tensor, outline: Tensor) -> Summary:
        """Pool the trunk's tokens, and average them over the lesion."""
        lesion = functional.avg_pool2d(outline.detach().float().sigmoid(), OUTLINE_CELLS)
        weights = lesion.flatten(1)[..., None] + SKIN_WEIGHT
        shares = (weights / weights.sum(1, keepdim=True)).mT[:, None]
        normed = functional.layer_norm(depths, depths.shape[-1:])
        mean = shares @ normed[:, :, 1:]
        deviation = (shares @ (normed[:, :, 1:] - mean) ** 2 + 1e-6).sqrt()
        return Summary(
            torch.cat([depths[:, -1, :1], _pooled(depths[:, -1, 1:])], dim=1),
            _pooled(weights)[..., 0],
            torch.cat([normed[:, :, :1], mean, deviation], dim=2),
        )

    def forward(self, summary: Summary) -> Answers:
        tail = range(self.trunk_length, len(self.blocks))
        tokens = self.norm(self._through(tail, summary.tokens))
        shares = summary.weights / summary.weights.sum(1, keepdim=True)
        late = torch.cat([tokens[:, 0], (shares[..., None] * tokens[:, 1:]).sum(1)], dim=1)
        early, head = self.reader(summary.readings), self.diagnosis_head
        # The head's output is the mean of the two opinions, each of which is trained alone.
        halves = zip((early, late), head.weight.split([HIDDEN, late.shape[1]], dim=1), strict=True)
        opinions = [functional.linear(part, 2 * half, head.bias) for part, half in halves]
        embedding = torch.cat([early, late], dim=1)
        photo = self.photo_head(embedding).float()
        return Answers(
            torch.stack(opinions, 1).float(), photo[:, :-1], photo[:, -1], embedding, tokens[:, 1:]
        )

    def _through(self, depths: range, tokens: Tensor) -> Tensor:
        for depth in depths:
            kept = None
            if self.training and depth >= self.trunk_length:
                chance = 1 - self.drop_path * (depth + 1) / len(self.blocks)
                kept = tokens.new_empty(2, len(tokens), 1, 1).bernoulli_(chance) / chance
            tokens = run_block(self.blocks[depth], tokens, kept)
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


def _pooled(patches: Tensor) -> Tensor:
    half = math.isqrt(patches.shape[1]) // 2
    return patches.reshape(len(patches), half, 2, half, 2, -1).mean((2, 4)).flatten(1, 2)


class Trunk(nn.Module):
    """Runs a network's trunk on (batch, side, side, 3) bytes."""

    def __init__(self, network: LesionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network.trunk(pixels.permute(0, 3, 1, 2) / 255)


class Reading(Trunk):
    """Runs all of a network. Each row holds the parts of a `Look`, end to end."""

    def forward(self, pixels: Tensor) -> Tensor:
        depths = super().forward(pixels)
        outline = self.network.outline(depths[:, -1])
        summary = self.network.summary(depths, outline)
        seen = self.network(summary)
        parts = (seen.embedding, outline.sigmoid(), summary.weights, seen.squares)
        return torch.cat([part.flatten(1).float() for part in parts], dim=1)


def network_of(weights: LesionWeights) -> LesionNetwork:
    backbone = timm.create_model(weights.architecture, img_size=CLOSE_SIDE, num_classes=0)
    network = LesionNetwork(backbone, len(weights.classes))
    network.load_state_dict({name: torch.tensor(weights.array(name)) for name in weights.names})
    return network.eval()


def weights_of(network: LesionNetwork, classes: Sequence[str]) -> LesionWeights:
    state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return LesionWeights.of(network.architecture, classes, state)
