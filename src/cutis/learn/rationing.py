"""Keeping memory from growing with the cores, where each piece of work copies its data."""

import threading
from collections.abc import Callable, Iterable

from cutis.workers import Item, Result, in_parallel

SHARED_BYTES = 4 << 30


def within_memory(
    work: Callable[[Item], Result], items: Iterable[Item], bytes_each: int
) -> list[Result]:
    """`work(item)` for each, with as many at once as fit in SHARED_BYTES, but at least one."""
    room = threading.Semaphore(max(SHARED_BYTES // max(bytes_each, 1), 1))

    def in_turn(item: Item) -> Result:
        with room:
            return work(item)

    return list(in_parallel(in_turn, items))
