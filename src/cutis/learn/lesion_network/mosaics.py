"""Half of a close look's squares, packed into a picture of a glance's size.

The trunk then has half the work, so a CPU can afford to train it. A transformer knows a patch's
place only by its position embedding, and those are packed in the same way.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from cutis.features.lesion_network.framing import CLOSE_SIDE, GLANCE_SIDE, PATCH

SQUARES, KEPT = CLOSE_SIDE // PATCH // 2, GLANCE_SIDE // PATCH // 2
"""Along one side. A square is the two by two patches that the tail pools."""
LESION_FAVOUR = 3
"""A square of lesion is this many times as likely to be drawn as one of plain skin."""


class Mosaics(NamedTuple):
    pictures: Tensor
    outlines: Tensor
    positions: Tensor
    """(batch, patches, width)"""


def mosaics_of(pictures: Tensor, outlines: Tensor, positions: Tensor) -> Mosaics:
    """Draw squares from each close look. `positions` are a close look's, (1, patches, width)."""
    lesion = functional.adaptive_avg_pool2d(outlines, SQUARES).flatten(1)
    chosen = torch.multinomial(1 + (LESION_FAVOUR - 1) * lesion, KEPT**2)
    grid = positions.mT.unflatten(2, (2 * SQUARES, 2 * SQUARES)).expand(len(chosen), -1, -1, -1)
    return Mosaics(
        _packed(pictures, chosen), _packed(outlines, chosen), _packed(grid, chosen).flatten(2).mT
    )


def _packed(grids: Tensor, chosen: Tensor) -> Tensor:
    """Lay the `chosen` squares of (batch, channels, side, side) grids side by side, in rows."""
    count, channels, side = len(grids), grids.shape[1], grids.shape[-1] // SQUARES
    squares = grids.reshape(count, channels, SQUARES, side, SQUARES, side)
    each = torch.arange(count, device=grids.device)[:, None]
    kept = squares[each, :, chosen // SQUARES, :, chosen % SQUARES].unflatten(1, (KEPT, KEPT))
    return kept.permute(0, 3, 1, 4, 2, 5).reshape(count, channels, KEPT * side, KEPT * side)
