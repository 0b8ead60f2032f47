"""Work that goes to a Dask cluster if one was named, and otherwise to this machine's cores."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cutis.errors import CutisError
from cutis.parallel.threads import Item, Result, in_parallel, never

if TYPE_CHECKING:
    from cutis.parallel.dask_backend import DaskCluster

_CLUSTER: ContextVar["DaskCluster | None"] = ContextVar("cluster", default=None)


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    if not scheduler:
        yield
        return
    if not find_spec("distributed"):
        raise CutisError('--scheduler needs Dask. Install it with: pip install "cutis[cluster]"')
    from cutis.parallel.dask_backend import connected

    with connected(scheduler) as cluster:
        former = _CLUSTER.set(cluster)
        try:
            yield
        finally:
            _CLUSTER.reset(former)


def anywhere(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    alone: Callable[[Item], bool] = never,
    threads: int | None = None,
    per_task: int = 32,
) -> Generator[Result, None, None]:
    """Run work on the cluster if there is one, and otherwise as `in_parallel` does.

    The work must be picklable, and safe to do twice.

    A cluster's worker is given `per_task` items at a time, or one that is `alone`.
    """
    if cluster := _CLUSTER.get():
        return cluster.map(work, items, alone, per_task)
    return in_parallel(work, items, alone, threads)
