"""Finding the pairs of fingerprints that come from one photo, in n log n time.

Spots are sorted by their texture's bytes, in several orders (Charikar 2002), so that two views of
one spot lie close in some of them. Each spot nominates its closest neighbour's picture, and only
the nominees are aligned.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

from cutis.data.duplicates.alignment import agreeing_spots, differing_bits, within_reach
from cutis.data.duplicates.fingerprints import LENGTH, SPOTS, TURNS
from cutis.parallel.threads import in_parallel

REVISION = 3
"""Keys cached results: raise it when the same fingerprints start to give other pairs."""

FEWEST_SPOTS = 10
"""Of 32, that must agree."""
SEED_BITS = 8
"""Of 48, by which one spot may differ and still have its pictures aligned."""
ORDERS = np.array(
    [
        (2, 3, 4, 6, 5, 7), (2, 4, 5, 7, 3, 6), (2, 5, 6, 3, 4, 7), (2, 6, 7, 4, 3, 5),
        (3, 6, 4, 5, 2, 7), (4, 5, 3, 2, 7, 6), (3, 7, 2, 5, 6, 4), (4, 7, 3, 6, 2, 5),
    ]
)  # fmt: skip
"""A spot's bytes of texture, from the most significant in each sorting."""
WINDOW = 32
"""Neighbours on each side. Being fixed, it also bounds the cost of a mark that all pictures share,
such as dust on the lens."""
QUERIES_AT_ONCE = 512
MOST_MATCHES = 16
"""Per query, so that n copies of a photo do not give n² pairs."""

_COMPOSED = ((TURNS[:, None] @ TURNS)[:, :, None] == TURNS).all(axis=(3, 4)).argmax(axis=2)
"""[a, b] is the turn that does b, then a."""
_RELATIVE = np.argsort(_COMPOSED, axis=1)
"""[a, b] is the turn that does b, then undoes a."""
_TEXTURES = (1 << _COMPOSED) @ (np.arange(256) >> np.arange(8)[:, None] & 1)
"""[turn, byte] is what a byte of texture becomes."""

Prints = np.ndarray | Iterable[np.ndarray]


class Matches(NamedTuple):
    """Pairs of copies, one entry each, in order of query row and then of reference row."""

    rows: np.ndarray
    others: np.ndarray


def find_repeats(queries: Prints, references: Prints) -> Matches:
    """The queries (`rows`) that are copies of references (`others`)."""
    return _search(_words(queries), _words(references))


def find_duplicates(prints: Prints) -> Matches:
    """The `rows` that are copies of earlier ones (`others`): enough pairs to join all copies."""
    words = _words(prints)
    return _search(words, words)


def _words(prints: Prints) -> np.ndarray:
    return np.array(list(prints), dtype=np.uint8).reshape(-1, LENGTH).view("<i8")


def _search(queries: np.ndarray, references: np.ndarray) -> Matches:
    nominees = np.full((len(queries), len(ORDERS), SPOTS), -1, dtype=np.int32)
    for k, order in enumerate(ORDERS):
        known = _sorted(references, order)
        asked = known if queries is references else _sorted(queries, order)
        _nominate(*asked, *known, nominees[:, k], queries is references)
    starts = range(0, len(queries), QUERIES_AT_ONCE)
    found = in_parallel(partial(_align, queries, references, nominees), starts)
    return Matches(*np.unique(np.vstack([np.empty((0, 2), dtype=int), *found]), axis=0).T)


def _sorted(words: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The upright spots, and for each 8 * (its place in `words`) + the turn that righted it."""
    places = np.flatnonzero(words)
    spots, origins = words.ravel()[places], 8 * places
    _set_upright(spots, origins, order)
    ranks = np.argsort(spots, kind="stable")
    return spots[ranks], origins[ranks]


@register_jitable
def _turned(spot: int, turn: int, order: np.ndarray) -> int:
    """The spot of the flipped or turned picture, with its texture's bytes in this order."""
    x, y, matrix = 2 * (spot & 255) - 255, 2 * (spot >> 8 & 255) - 255, TURNS[turn]
    word = 0
    for byte in order:
        word = word << 8 | _TEXTURES[turn, spot >> 8 * byte & 255]
    word = word << 8 | (matrix[1, 0] * x + matrix[1, 1] * y + 255) >> 1
    return word << 8 | (matrix[0, 0] * x + matrix[0, 1] * y + 255) >> 1


@numba.njit(cache=True, nogil=True)
def _set_upright(spots: np.ndarray, origins: np.ndarray, order: np.ndarray) -> None:
    """Give each spot the turn that makes it least, which a turned copy's spot comes to as well."""
    for k in range(len(spots)):
        word, origin = spots[k], origins[k]
        for turn in range(8):
            spot = _turned(word, turn, order)
            if turn == 0 or spot < spots[k]:
                spots[k], origins[k] = spot, origin + turn


@numba.njit(cache=True, nogil=True)
def _nominate(
    asked: np.ndarray,
    asked_origins: np.ndarray,
    known: np.ndarray,
    known_origins: np.ndarray,
    nominees: np.ndarray,
    earlier_only: bool,
) -> None:
    """Note for each spot of each query the reference picture that it most resembles, if any.

    `nominees` is (queries, SPOTS), and gets 8 * reference + the turn that takes the query to it.
    """
    middle = 0
    for k, spot in enumerate(asked):
        while middle < len(known) and (middle < k if earlier_only else known[middle] < spot):
            middle += 1
        query, slot = divmod(asked_origins[k] // 8, SPOTS)
        fewest = SEED_BITS + 1
        for at in range(max(middle - WINDOW, 0), min(middle + WINDOW + 1, len(known))):
            bits, row = differing_bits(spot, known[at]), known_origins[at] // (8 * SPOTS)
            if (
                bits < fewest
                and (row < query or not earlier_only)
                and within_reach(spot, known[at])
            ):
                turn = _RELATIVE[known_origins[at] % 8, asked_origins[k] % 8]
                fewest, nominees[query, slot] = bits, 8 * row + turn


def _align(
    queries: np.ndarray, references: np.ndarray, nominees: np.ndarray, start: int
) -> np.ndarray:
    """Check the pictures nominated for some queries from `start`, giving (query, reference).

    NumPy sorts and allocates out here, as Numba takes seconds to compile its own versions.
    """
    some = slice(start, start + QUERIES_AT_ONCE)
    candidates = np.sort(nominees[some].reshape(-1, len(ORDERS) * SPOTS))
    found = np.empty((len(candidates) * MOST_MATCHES, 2), dtype=np.int64)
    pairs = _confirm(queries[some], references, candidates, np.arange(7, 1, -1), found)
    return found[:pairs] + np.array([start, 0])


@numba.njit(cache=True, nogil=True)
def _confirm(
    queries: np.ndarray,
    references: np.ndarray,
    candidates: np.ndarray,
    as_stored: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill `found` with those of each query's sorted candidates that agree, and count them."""
    views, scratch, pairs = np.empty((8, SPOTS), dtype=np.int64), np.empty((SPOTS, 5)), 0
    for query in range(len(queries)):
        for turn in range(8):
            for slot, spot in enumerate(queries[query]):
                views[turn, slot] = _turned(spot, turn, as_stored) if spot else 0
        most, last = pairs + MOST_MATCHES, -1
        for nominee in candidates[query]:
            if nominee > last and pairs < most:
                last, view, other = nominee, views[nominee % 8], references[nominee // 8]
                if agreeing_spots(view, other, FEWEST_SPOTS, scratch) >= FEWEST_SPOTS:
                    found[pairs, 0], found[pairs, 1] = query, nominee // 8
                    pairs += 1
    return pairs
