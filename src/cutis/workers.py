"""Running independent pieces of work on every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER = "cutis-worker"


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    alone: Callable[[Item], bool] | None = None,
) -> Iterator[Result]:
    """Yield `work(item)` in order, from one thread per core, holding few results at a time.

    `work` should spend its time outside the interpreter lock: in NumPy, Pillow, ONNX Runtime,
    LIBSVM or a `nogil` Numba kernel. An item that is `alone`, such as a whole slide, is worked
    on by the caller, so that its own parts can have all the cores.
    """
    if threading.current_thread().name.startswith(WORKER):  # The cores are already shared out.
        yield from map(work, items)
        return
    cores = core_count()
    pending: deque[Future[Result]] = deque()
    with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(cores, WORKER) as pool:
        try:
            for item in items:
                if alone and alone(item):
                    while pending:
                        yield pending.popleft().result()
                    yield work(item)
                    continue
                pending.append(pool.submit(work, item))
                if len(pending) >= 4 * cores:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
