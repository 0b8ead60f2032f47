"""The default encoder without PyTorch: its shipped graphs, and its weights as plain arrays."""

import math
from functools import partial

import numpy as np
import safetensors.numpy

from cutis.features.networks.adaptation import Adaptation, Weights
from cutis.features.networks.published import Published
from cutis.features.networks.shipped_graphs import Shipped

ENCODER = Published.parse("dinov2-small")
ARCHITECTURE = ENCODER.name.partition(".")[0]
SIDE, PATCH, DEPTH = 224, 14, 12


def shipped_reading(reader: str, encoder: str, side: int) -> Shipped | None:
    """Return the graph of one of `backbones.READERS` on its usual blocks, if it is shipped."""
    if not _is_default(encoder, side):
        return None
    return Shipped(reader.replace(" ", "-"), partial(public_weights, encoder))


def shipped_tail(encoder: str, side: int, adaptation: Adaptation) -> Shipped | None:
    """Return the graph of the adapted last blocks, if it is shipped."""
    if not _is_default(encoder, side):
        return None
    return Shipped("tail", lambda: adaptation.applied_to(tail_weights(encoder)))


def _is_default(encoder: str, side: int) -> bool:
    published = Published.parse(encoder)
    return (published.name, published.digest, side) == (ENCODER.name, ENCODER.digest, SIDE)


def public_weights(encoder: str) -> Weights:
    """Read the weights under timm's names, with the positions resampled for `SIDE`."""
    weights = safetensors.numpy.load_file(Published.parse(encoder).verified_file())
    first, grid = np.split(weights["pos_embed"][0], [1])
    grid = grid.reshape(math.isqrt(len(grid)), -1, grid.shape[1])
    for _ in ("columns", "rows"):
        grid = shrunk(grid.swapaxes(0, 1), SIDE // PATCH)
    return weights | {"pos_embed": np.vstack([first, *grid])[None]}


def tail_weights(encoder: str) -> Weights:
    """Read the last third of the blocks and the final norm, named as in `last_blocks.Tail`."""
    start, tail = 2 * DEPTH // 3, {}
    for name, array in public_weights(encoder).items():
        match name.split(".", 2):
            case ["blocks", number, rest] if int(number) >= start:
                tail[f"blocks.{int(number) - start}.{rest}"] = array
            case ["norm", _]:
                tail[name] = array
    return tail


def shrunk(array: np.ndarray, length: int) -> np.ndarray:
    """Shorten the first axis by antialiased bicubic resampling, as timm does with positions.

    An int8 network magnifies a change in the last bit, so each step rounds as PyTorch's x86 build
    does: it adds plain products four at a time, and the rest by fused multiply-adds.
    """
    scale, rows = np.float32(len(array) / length), []
    for centre in (np.arange(length, dtype=np.float32) + 0.5) * scale:
        start = max(int(centre - 2 * scale + 0.5), 0)
        stop = min(int(centre + 2 * scale + 0.5), len(array))
        shares = _cubic((np.arange(start, stop) - centre + 0.5) * (1 / scale))
        shares /= shares.cumsum()[-1]
        plain = 1 + (len(shares) - 1) // 4 * 4
        row = np.zeros_like(array[0])
        for k, (share, part) in enumerate(zip(shares, array[start:stop], strict=True)):
            row = row + share * part if k < plain else _fused(part, share, row)
        rows.append(row)
    return np.array(rows)


def _cubic(offsets: np.ndarray) -> np.ndarray:
    """Evaluate Keys's kernel with a = -0.5."""
    x = np.abs(offsets).astype(np.float32)
    near = _fused(_fused(x, 1.5, -2.5) * x, x, 1)
    far = _fused(_fused(_fused(x, -0.5, 2.5), x, -4), x, 2)
    return np.select([x < 1, x < 2], [near, far])


def _fused(a: np.ndarray, b: np.ndarray | float, c: np.ndarray | float) -> np.ndarray:
    """Return a × b + c in float32, without rounding the product."""
    return (a.astype(np.float64) * b + c).astype(np.float32)
