"""Running work on threads, within the machine's cores and memory."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 4
"""Pieces of work handed out per worker, so that a slow one leaves no other idle."""

_IS_WORKER = ContextVar("is_worker", default=False)
SHARED_BYTES = 4 << 30


class _OneBlasThread:
    """A context in which BLAS uses one thread.

    The limit is the whole process's, so it is lifted only when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._limits, self._inside = threading.Lock(), ExitStack(), 0
        self._limited: ThreadpoolController | None = None

    def __enter__(self) -> None:
        with self._lock:
            libraries = _libraries(len(sys.modules))
            if not self._inside or libraries is not self._limited:
                self._limits.enter_context(libraries.limit(limits=1, user_api="blas"))
                self._limited = libraries
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.close()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Find the loaded BLAS libraries, which is slow.

    The result is remembered by the number of imported modules, as an import may load another.
    """
    return ThreadpoolController()


one_blas_thread = _OneBlasThread()


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def become_worker() -> None:
    """Make this thread do its parallel work itself, as the cores are already shared out."""
    _IS_WORKER.set(True)


def is_worker() -> bool:
    return _IS_WORKER.get()


def never(item: Any) -> bool:
    return False


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    alone: Callable[[Item], bool] = never,
    threads: int | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(item)` in order, from a thread per core, holding few results at a time.

    `work` should spend its time outside the interpreter lock: in NumPy, Pillow, ONNX Runtime,
    LIBSVM or a `nogil` Numba kernel. An item that is `alone`, such as a whole slide, is worked
    on by the caller, so that its own parts can have all the cores.
    """
    count = threads or core_count()
    for is_alone, run in groupby(items, alone):
        if is_alone or is_worker():
            yield from map(work, run)
            continue
        pool = ThreadPoolExecutor(count, initializer=become_worker)
        with one_blas_thread, pool:
            yield from in_order((pool.submit(work, item) for item in run), lambda: count)


def in_order(started: Iterable[Future[Result]], workers: Callable[[], int]) -> Iterator[Result]:
    """Yield the futures' results in order.

    Draws on `started` only a little ahead of the results, and cancels what is left over.
    """
    pending: deque[Future[Result]] = deque()
    try:
        for future in started:
            pending.append(future)
            if len(pending) >= AHEAD * workers():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def within_memory(
    work: Callable[[Item], Result], items: Iterable[Item], bytes_each: int
) -> list[Result]:
    """Run `work` on each item, as many at once as fit in SHARED_BYTES, but at least one."""
    room = threading.Semaphore(max(SHARED_BYTES // max(bytes_each, 1), 1))

    def in_turn(item: Item) -> Result:
        with room:
            return work(item)

    return list(in_parallel(in_turn, items))
