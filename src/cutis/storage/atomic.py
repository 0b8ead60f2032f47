"""Writing files and folders whole or not at all, through a scratch copy beside them.

A kill leaves the scratch copy behind, with whatever it held of patients' data. Its name tells
whether its writer still runs, so the next write to that folder can remove it.
"""

import ctypes
import hashlib
import os
import platform
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

from cutis.errors import CutisError

AT_FDCWD, RENAME_EXCHANGE = -100, 2
"""Of Linux's renameat2."""
SCRATCH = re.compile(r"\.(?P<machine>[0-9a-f]{12})(?P<process>[0-9a-f]{8})[0-9a-f]{12}\.part")


@contextmanager
def replacing(path: Path, durable: bool = True, first_stays: bool = False) -> Iterator[Path]:
    """Yield a scratch path beside `path`. The file or folder made there then takes its place.

    What is `durable` reaches the disk first, so that a power cut cannot leave it empty. A file that
    was private stays so. With `first_stays`, a folder that is there by then is kept instead.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(path.parent)
    scratch = scratch_beside(path)
    try:
        if path.is_file():
            scratch.touch(0o600)
        yield scratch
        if durable:
            _flush(scratch)
        (_move_unless_taken if first_stays else _move)(scratch, path)
    except BaseException as error:
        remove(scratch)
        if isinstance(error, OSError) and error.errno and not error.filename:
            error.filename = str(path)  # A full disk does not say which.
        raise


def _flush(written: Path) -> None:
    for path in written.rglob("*") if written.is_dir() else [written]:
        if path.is_file() and not path.is_symlink():
            with suppress(PermissionError), path.open("r+b") as file:
                os.fsync(file.fileno())


def _move(scratch: Path, path: Path) -> None:
    if scratch.is_dir() and path.is_dir():
        if not _exchanged(scratch, path):
            _exchange_in_steps(scratch, path)
        remove(scratch)
        return
    if path.is_file():
        with suppress(OSError):  # Some file systems keep no modes.
            shutil.copymode(path, scratch)
    scratch.replace(path)


def _move_unless_taken(scratch: Path, path: Path) -> None:
    """Move a folder into place, or drop it if another got there first.

    The rename decides, as NFS can be slow to show what another machine has made.
    """
    try:
        scratch.rename(path)
    except OSError:
        if not path.is_dir():
            raise
        remove(scratch)


def _exchanged(first: Path, second: Path) -> bool:
    """Swap two folders in one step if the system can, and say whether it did."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    arguments = AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE
    return rename is not None and rename(*arguments) == 0


def _exchange_in_steps(scratch: Path, path: Path) -> None:
    """Swap two folders by renaming them in turn.

    A kill midway leaves the earlier folder in plain sight, under a name that nothing removes.
    """
    earlier = path.with_name(f"{path.name}.earlier_{uuid.uuid4().hex[:8]}")
    try:
        path.rename(earlier)
        scratch.rename(path)
    finally:
        if earlier.exists():
            earlier.rename(scratch if path.exists() else path)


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


def check_not_input(path: Path, inputs: Iterable[os.PathLike[str] | str | None]) -> None:
    for given in filter(None, inputs):
        if path.exists() and Path(given).exists() and path.samefile(given):
            raise CutisError(f"{path} is an input, and would be overwritten. Choose another name.")


def scratch_beside(path: Path) -> Path:
    """Return a new hidden name beside `path` that records this machine and process."""
    return path.with_name(f".{_machine()}{os.getpid():08x}{uuid.uuid4().hex[:12]}.part")


def is_being_written(name: str) -> bool | None:
    """Say whether the process that named this scratch file still runs.

    The answer is None for any other name, and for another machine's scratch on shared storage.
    """
    match = SCRATCH.fullmatch(name)
    # On Windows, signal 0 is no mere question.
    if not match or match["machine"] != _machine() or os.name != "posix":
        return None
    try:
        os.kill(int(match["process"], 16), 0)
    except PermissionError:  # Another user's.
        return True
    except ProcessLookupError:
        return False
    return True


@lru_cache(maxsize=1024)
def remove_abandoned(folder: Path) -> None:
    """Remove the scratch files of killed runs, once a folder, as one may get thousands of files."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if is_being_written(entry.name) is False:
                remove(folder / entry.name)


def remove(path: Path) -> None:
    """Remove a file or folder as far as possible, even while another run does so too."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@cache
def _machine() -> str:
    """Identify this machine, or this container, as each numbers its own processes."""
    numbering = Path("/proc/self/ns/pid")
    place = platform.node(), numbering.exists() and numbering.stat().st_ino
    return hashlib.sha256(repr(place).encode()).hexdigest()[:12]
