"""Messages and progress, on standard error."""

import logging
import sys
import time
from collections.abc import Generator, Iterable
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("cutis")
SECONDS_BETWEEN_LINES = 10


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def decimal(value: float) -> str:
    """Three places, or up to six to keep two digits: a rare disease has tiny probabilities."""
    places = next((n for n in (3, 4, 5) if not 0 < abs(value) < 10.0 ** (1 - n)), 6)
    return f"{value:.{places}f}"


def percent(share: float) -> str:
    """Write a share that was stated, such as a prevalence, with just the digits that it has."""
    return f"{100 * share:g}%"


def track(items: Iterable[Item], task: str, total: int) -> Generator[Item, None, None]:
    """Yield the items, showing a bar on a terminal and an occasional line in a log."""
    if total > 1 and sys.stderr.isatty():
        from rich import console, progress

        stderr = console.Console(stderr=True)
        yield from progress.track(items, task, total=total, console=stderr, transient=True)
        return
    last = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d", task, done, total)
            last = time.monotonic()
