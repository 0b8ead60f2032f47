"""The threads that score uploads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cutis.errors import CutisError
from cutis.parallel.threads import Result, become_worker, core_count


class Pool:
    """One single-threaded worker per core, as for a batch."""

    def __init__(self) -> None:
        self._workers = ThreadPoolExecutor(core_count(), initializer=become_worker)
        self._alone = ThreadPoolExecutor(1)  # Being no worker, it can share out its own parts.
        self._running = 0

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run work on a thread. It has every core if nothing else is running."""
        threads = self._alone if not self._running else self._workers
        self._running += 1
        try:
            outcome = await asyncio.wrap_future(threads.submit(_tried, work, *arguments))
        finally:
            self._running -= 1
        if isinstance(outcome, CutisError):
            raise type(outcome)(str(outcome))
        return outcome

    def close(self) -> None:
        for threads in (self._workers, self._alone):
            threads.shutdown(cancel_futures=True)


def _tried(work: Callable[..., Result], *arguments: Any) -> Result | CutisError:
    """Return the work's error. Raised, it and its future would keep the upload in memory."""
    try:
        return work(*arguments)
    except CutisError as error:
        return type(error)(str(error))
