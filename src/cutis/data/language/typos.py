"""Reading a misspelt word as the one word that it can only have been."""

from collections.abc import Callable, Collection, Container
from functools import lru_cache

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

_SHORTEST_WITH_TWO_SLIPS = 13


def correcting(
    fold: Callable[[str], str],
    targets: Collection[str],
    neighbours: Collection[str],
    known: Container[str],
) -> Callable[[str], str]:
    """Extend `fold` to mend slips: a letter wrong, missing, extra or swapped.

    A word is mended only into one of the `targets`. The `neighbours` are real words that resemble
    them, and a word as close to one of those is left alone. So is one with another first letter,
    which may be a prefix that reverses it.
    """
    by_initial: dict[str, list[str]] = {}
    for word in sorted({*targets, *neighbours}):
        by_initial.setdefault(word[0], []).append(word)

    @lru_cache(maxsize=1 << 16)
    def read(written: str) -> str:
        word = fold(written)
        if word in known or not word.isalpha():
            return word
        near = extract(word, by_initial.get(word[0], []), scorer=OSA.distance, score_cutoff=2)
        if not near:
            return word
        best, slips, _ = near[0]
        nearest = [other for other, distance, _ in near if distance == slips]
        sure = all(other in targets and other[:-4] == best[:-4] for other in nearest)
        return best if sure and slips <= 1 + (len(best) >= _SHORTEST_WITH_TWO_SLIPS) else word

    return read
