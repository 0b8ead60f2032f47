"""Gathering the pictures that threads decode into batches for a GPU."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np


class Batched:
    """Called with one input from many threads; runs those that wait as one batch.

    A short batch is padded to `size`. The GPU picks its kernels by shape, so that keeps a result
    independent of how many others were waiting.
    """

    def __init__(self, run: Callable[[np.ndarray], np.ndarray], size: int) -> None:
        self._run, self._size = run, size
        self._waiting: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        self._runner = ThreadPoolExecutor(1)

    def __call__(self, one: np.ndarray) -> np.ndarray:
        answer: Future[np.ndarray] = Future()
        self._waiting.append((one, answer))
        self._runner.submit(self._run_waiting)
        return answer.result()

    def _run_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._size))]
        if not taken:
            return
        try:
            outputs = self._run(np.stack([taken[k % len(taken)][0] for k in range(self._size)]))
        except Exception as error:  # It is raised in each caller.
            for _, answer in taken:
                answer.set_exception(error)
        else:
            for (_, answer), output in zip(taken, outputs, strict=False):
                answer.set_result(output.copy())  # A view would keep the whole batch alive.
