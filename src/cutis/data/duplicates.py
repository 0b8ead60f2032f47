"""Finding the pairs of fingerprints that come from one photo.

References are indexed by 16-bit pieces of their spots' textures (multi-index hashing). A query,
under each flip and turn, is aligned only with the references in which it finds a close spot.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from cutis.data.alignment import agreeing_spots, differing_bits, within_reach
from cutis.data.fingerprints import LENGTH, SPOTS, TURNS
from cutis.workers import in_parallel

REVISION = 2
"""Keys cached results: raise it when the same fingerprints start to give other pairs."""

FEWEST_SPOTS = 10
"""Of 32, that must agree."""
SEED_BITS = 8
"""Of 48, by which one spot may differ and still have its pictures aligned."""
KEYS = np.array([(2, 3), (2, 4), (2, 5), (2, 6), (3, 6), (4, 5), (3, 7), (4, 7)])
"""The two bytes of a spot that key each table."""
CROWDED = 6
"""A key with this many times the mean number of spots is read only in part."""
REFERENCES_AT_ONCE, QUERIES_AT_ONCE = 1 << 15, 512
MOST_MATCHES = 16
"""Per query and block of references, so that n copies of a photo do not give n² pairs."""

Prints = np.ndarray | Iterable[np.ndarray]


class Matches(NamedTuple):
    """One entry per pair, in order of query row and then of reference row."""

    rows: np.ndarray
    others: np.ndarray
    spots: np.ndarray
    """How many of their spots agree."""


def find_repeats(queries: Prints, references: Prints) -> Matches:
    """The queries (`rows`) that are copies of references (`others`)."""
    return _search(_words(queries), _words(references), earlier_only=False)


def find_duplicates(prints: Prints) -> Matches:
    """The `rows` that are copies of earlier ones (`others`)."""
    words = _words(prints)
    return _search(words, words, earlier_only=True)


def _words(prints: Prints) -> np.ndarray:
    return np.array(list(prints), dtype=np.uint8).reshape(-1, LENGTH).view("<i8")


def _search(queries: np.ndarray, references: np.ndarray, earlier_only: bool) -> Matches:
    found = [np.empty((0, 3), dtype=np.int64)]
    for first in range(0, len(references), REFERENCES_AT_ONCE):
        block = references[first : first + REFERENCES_AT_ONCE]
        work = partial(_search_block, queries, block, _index(block), first, earlier_only)
        starts = range(first if earlier_only else 0, len(queries), QUERIES_AT_ONCE)
        found += in_parallel(work, starts)
    pairs = np.concatenate(found)
    pairs = pairs[np.lexsort((-pairs[:, 2], pairs[:, 1], pairs[:, 0]))]
    best_turn = np.diff(pairs[:, :2], axis=0, prepend=-1).any(axis=1)
    return Matches(*pairs[best_turn].T)


def _search_block(
    queries: np.ndarray, block: np.ndarray, index: tuple, first: int, earlier_only: bool, start: int
) -> np.ndarray:
    some = queries[start : start + QUERIES_AT_ONCE]
    ends = start - first + np.arange(len(some)) if earlier_only else np.full(len(some), len(block))
    return _probe(_turned(some), ends, block, *index) + np.array([start, first, 0])


def _index(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per table: where each key's run starts, and the spots and their rows in order of key."""
    rows, spots = np.nonzero(block)[0].astype(np.int32), block[block != 0]
    keys = np.ascontiguousarray(spots.view(np.uint8).reshape(-1, 8)[:, KEYS]).view("<u2")[..., 0].T
    order = np.argsort(keys, axis=1, kind="stable")
    counts = [np.bincount(table.astype(int) + 1, minlength=(1 << 16) + 1) for table in keys]
    return np.cumsum(counts, axis=1, dtype=np.int32), spots[order], rows[order]


def _turned(words: np.ndarray) -> np.ndarray:
    """(pictures, 8, SPOTS): the fingerprints that the flipped and turned pictures would have."""
    spots = words.view(np.uint8).reshape(len(words), SPOTS, 8)
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    turned = np.empty((len(words), len(TURNS), SPOTS, 8), dtype=np.uint8)
    for t, turn in enumerate(TURNS):
        moves_to = ((turn @ TURNS)[:, None] == TURNS).all(axis=(2, 3)).argmax(axis=1)
        turned[:, t, :, :2] = (spots[..., :2] - 127.5) @ turn.T + 127.5
        turned[:, t, :, 2:] = (bits @ (1 << moves_to))[spots[..., 2:]]
    return turned.view("<i8")[..., 0] * (words != 0)[:, None]


@numba.njit(cache=True, nogil=True)
def _probe(
    queries: np.ndarray,
    ends: np.ndarray,
    block: np.ndarray,
    starts: np.ndarray,
    spots: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """Rows of (query, reference, agreeing spots), among the references before `ends[query]`."""
    found = np.empty((len(queries) * MOST_MATCHES, 3), dtype=np.int64)
    # A mark that all pictures share, such as dust on the lens, must not have every pair aligned.
    longest_run = 16 + CROWDED * spots.shape[1] // (1 << 16)
    tried = np.full(len(block), -1)
    scratch = np.empty((SPOTS, 5))
    count = 0
    for view in range(8 * len(queries)):
        query, turn = divmod(view, 8)
        if turn == 0:
            most = count + MOST_MATCHES
        for lookup in range(SPOTS * len(KEYS)):
            spot, table = queries[query, turn, lookup // len(KEYS)], lookup % len(KEYS)
            if not spot or count == most:
                break
            key = (spot >> 8 * KEYS[table, 0] & 255) | (spot >> 8 * KEYS[table, 1] & 255) << 8
            start = starts[table, key]
            for at in range(start, min(starts[table, key + 1], start + longest_run)):
                other = spots[table, at]
                if differing_bits(spot, other) > SEED_BITS or not within_reach(spot, other):
                    continue
                row = rows[table, at]
                if row >= ends[query] or count == most:
                    break
                if tried[row] != view:
                    tried[row] = view
                    agreeing = agreeing_spots(
                        queries[query, turn], block[row], FEWEST_SPOTS, scratch
                    )
                    if agreeing >= FEWEST_SPOTS:
                        found[count, 0], found[count, 1], found[count, 2] = query, row, agreeing
                        count += 1
    return found[:count]
