"""Sending work to Dask's workers, which must see this machine's images and cache."""

import io
import logging
import os
import pickle
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from cutis.errors import CutisError
from cutis.parallel.threads import Item, Result, become_worker, in_order, one_blas_thread
from cutis.progress import counted, log
from cutis.storage.atomic import remove, scratch_beside
from cutis.storage.cache import ADOPTED, cache_section, cache_settings, writing_cache
from cutis.versions import library_versions

SECONDS_TO_CONNECT = 10
RESUME = "Features already made are in the cache, so running again resumes."


@dataclass(frozen=True)
class Task:
    """Work for a Dask worker, and what the worker must check before it unpickles that work."""

    work: bytes
    versions: dict[str, str]
    cache: dict[str, str]
    files: list[str]
    """A sample of those that it needs."""


@dataclass(frozen=True)
class DaskCluster:
    client: Client
    mark: Path
    """A new file in the cache, which tells a shared disk from another with the same path."""

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        alone: Callable[[Item], bool],
        per_task: int,
    ) -> Generator[Result, None, None]:
        """Yield `work(item)` in order, from the cluster's workers.

        The scheduler keeps each task whole, so it can give a lost worker's to another.
        """
        started = (self._submit(work, some) for some in _shares(items, alone, per_task))
        try:
            for results in in_order(started, self._threads):
                yield from pickle.loads(results)
        except KilledWorker as error:
            raise CutisError(
                f"one task killed worker after worker, most likely for want of memory. Raise their "
                f"--memory-limit. {RESUME}"
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise CutisError(f"the Dask scheduler was lost. {RESUME}") from error

    def _submit(self, work: Callable[[Item], Result], items: list[Item]) -> Future:
        buffer = io.BytesIO()
        packer = _Packer(buffer)
        try:
            packer.dump((work, items))
        except (TypeError, pickle.PicklingError) as error:
            raise CutisError(f"this cannot be sent to a worker: {error}.") from error
        sample = (self.mark, *packer.one_per_folder.values())
        files = [str(file) for file in sample if _is_readable(file)]
        task = Task(buffer.getvalue(), _releases(), cache_settings(), files)
        with warnings.catch_warnings():  # Its advice, to scatter, would not survive a lost worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(perform, task, pure=False)

    def _threads(self) -> int:
        """The cluster's threads now. A batch system starts workers when it can, so this changes."""
        return max(sum(self.client.nthreads().values()), 1)


@contextmanager
def connected(scheduler: str) -> Iterator[DaskCluster]:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # We name what failed.
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CutisError(
            f'no Dask scheduler answers at "{scheduler}" ({error}). Give the address that '
            "`dask scheduler` printed, such as tcp://node:8786."
        ) from error
    with client, _marked_cache() as mark:
        workers = len(client.nthreads())
        log.info("%s: %s", scheduler, counted(workers, "worker") if workers else "awaiting workers")
        yield DaskCluster(client, mark)


@contextmanager
def _marked_cache() -> Iterator[Path]:
    mark = scratch_beside(cache_section("features").absolute() / "mark")
    with writing_cache():
        mark.touch()
    try:
        yield mark
    finally:
        remove(mark)


def perform(task: Task) -> bytes:
    """What a worker runs."""
    for name, release in _releases().items():
        if task.versions.get(name, release) != release:  # Only one side may have PyTorch.
            raise CutisError(
                f"a worker has {name} {release}, and this machine {task.versions.get(name)}. Start "
                "the workers from the same Python environment."
            )
    for file in task.files:
        if not _is_readable(Path(file)):
            raise CutisError(
                f"a worker cannot see {file}. The images and the cache (CUTIS_CACHE) must be on "
                "storage that every worker has at the same path, and can read."
            )
    return Context().run(_perform, task)


def _perform(task: Task) -> bytes:
    become_worker()
    ADOPTED.set(task.cache)
    work, items = pickle.loads(task.work)
    with one_blas_thread:
        return cloudpickle.dumps([work(item) for item in items])


def _is_readable(file: Path) -> bool:
    """Whether the file can be read. `is_file` alone raises for a closed folder or a long name."""
    return os.access(file, os.R_OK) and file.is_file()


def _shares(
    items: Iterable[Item], alone: Callable[[Item], bool], size: int
) -> Iterator[list[Item]]:
    for is_alone, run in groupby(items, alone):
        while share := list(islice(run, 1 if is_alone else size)):
            yield share


@cache
def _releases() -> dict[str, str]:
    """The libraries' versions without builds such as +cpu, as only some machines have a GPU."""
    return {name: version.partition("+")[0] for name, version in library_versions().items()}


class _Packer(cloudpickle.Pickler):
    """A pickler that makes paths absolute, as a worker has its own working folder."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.one_per_folder: dict[Path, Path] = {}

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Path):
            return super().reducer_override(value)
        path = value.absolute()
        self.one_per_folder.setdefault(path.parent, path)
        return Path, (str(path),)
