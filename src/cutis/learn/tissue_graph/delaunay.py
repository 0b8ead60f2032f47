"""Delaunay triangulation of pixels, by a sweep and Lawson's flips.

Whole coordinates make both geometric tests exact, so the collinear and cocircular points that
a pixel grid is full of need no special care. Half-edges h and h ^ 1 are the two directions of
an edge; `origins[h]` is where h starts, and `nexts[h]` follows it anticlockwise around its
triangle, or is -1 outside the hull.
"""

import numpy as np
from numba import njit


def delaunay_edges(points: np.ndarray) -> np.ndarray:
    """(edges, 2) rows of the distinct integer `points`; none unless they span a triangle."""
    order = np.lexsort(points.T[::-1])
    edges = order[_sweep(points[order].astype(np.int64))]
    return edges if len(edges) >= len(points) else edges[:0]


@njit(cache=True, nogil=True)
def _sweep(points: np.ndarray) -> np.ndarray:
    """Join each of the sorted points to all that it sees of the hull's two chains."""
    origins = np.empty(6 * len(points), np.int64)
    nexts = np.full(6 * len(points), -1)
    chains = np.empty((2, len(points)), np.int64)
    lengths = np.zeros(2, np.int64)
    suspects = [0][:0]
    used = 0
    for point in range(1, len(points)):
        origins[used], origins[used + 1] = point - 1, point
        for side in range(2):
            chains[side, lengths[side]] = used + side
            lengths[side] += 1
        used += 2
        for side in range(2):
            while lengths[side] > 1:
                # The two chains run in opposite directions.
                ab = chains[side, lengths[side] - 2 + side]
                bc = chains[side, lengths[side] - 1 - side]
                a, b, c = origins[ab], origins[bc], origins[bc ^ 1]
                if not _turns_left(points, a, b, c):
                    break
                origins[used], origins[used + 1] = c, a
                nexts[ab], nexts[bc], nexts[used] = bc, used, ab
                lengths[side] -= 1
                chains[side, lengths[side] - 1] = used + 1
                used += 2
                suspects.append(ab)
                suspects.append(bc)
        _flip(points, origins, nexts, suspects)
    return origins[:used].reshape(-1, 2)


@njit(cache=True, nogil=True)
def _flip(points: np.ndarray, origins: np.ndarray, nexts: np.ndarray, suspects: list[int]) -> None:
    """Replace each edge ab by cd while d lies in the circle through its triangle abc."""
    while suspects:
        ab = suspects.pop()
        ba = ab ^ 1
        bc, ad = nexts[ab], nexts[ba]
        if bc < 0 or ad < 0:
            continue
        ca, db = nexts[bc], nexts[ad]
        c, d = origins[ca], origins[db]
        if _in_circle(points, origins[ab], origins[ba], c, d):
            origins[ab], origins[ba] = d, c
            nexts[ab], nexts[ca], nexts[ad] = ca, ad, ab
            nexts[ba], nexts[db], nexts[bc] = db, bc, ba
            for edge in (bc, ca, ad, db):
                suspects.append(edge)


@njit(cache=True, nogil=True, inline="always")
def _turns_left(points: np.ndarray, a: int, b: int, c: int) -> bool:
    bx, by = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    cx, cy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    return bx * cy > by * cx


@njit(cache=True, nogil=True, inline="always")
def _in_circle(points: np.ndarray, a: int, b: int, c: int, d: int) -> bool:
    ax, ay = points[a, 0] - points[d, 0], points[a, 1] - points[d, 1]
    bx, by = points[b, 0] - points[d, 0], points[b, 1] - points[d, 1]
    cx, cy = points[c, 0] - points[d, 0], points[c, 1] - points[d, 1]
    return (
        (ax * ax + ay * ay) * (bx * cy - by * cx)
        + (bx * bx + by * by) * (cx * ay - cy * ax)
        + (cx * cx + cy * cy) * (ax * by - ay * bx)
    ) > 0
