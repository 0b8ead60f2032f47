"""Writing files so that a crash or a full disk loses nothing."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cutis.errors import CutisError


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path beside `path`. The file or folder made there then takes its place.

    A `durable` file reaches the disk first, so that a power cut cannot leave it empty. A file that
    was private stays so.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            former = path.rename(scratch.with_suffix(".old"))
            scratch.rename(path)
            shutil.rmtree(former)
        else:
            if durable and scratch.is_file():
                with scratch.open("r+b") as written:
                    os.fsync(written.fileno())
            if path.is_file():
                with suppress(OSError):  # Some file systems keep no modes.
                    shutil.copymode(path, scratch)
            scratch.replace(path)
    except OSError as error:
        if error.errno and not error.filename:  # A full disk does not say which.
            error.filename = str(path)
        raise
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def check_size(path: Path, limit: int) -> None:
    if not path.is_file():
        raise CutisError(f"{path}: no such file.")
    if path.stat().st_size > limit:
        raise CutisError(f"{path.name} is larger than the limit of {limit >> 20:,} MB.")


def check_writable(path: Path) -> None:
    """Refuse before the work, rather than after it, a destination that cannot be written."""
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise CutisError(f"cannot write {path}: {folder} is not a folder that you can write to.")


def check_not_input(path: Path, inputs: Iterable[Path | str | None]) -> None:
    for given in filter(None, inputs):
        if path.exists() and Path(given).exists() and path.samefile(given):
            raise CutisError(f"{path} is an input, and would be overwritten. Choose another name.")
