"""Hidden names for unfinished writes, which tell whether their writer still runs.

A kill leaves such a file or folder behind, with whatever it held of patients' data.
"""

import hashlib
import os
import platform
import re
import shutil
import uuid
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

SCRATCH = re.compile(r"\.(?P<machine>[0-9a-f]{12})(?P<process>[0-9a-f]{8})[0-9a-f]{12}\.part")


def scratch_beside(path: Path) -> Path:
    return path.with_name(f".{_machine()}{os.getpid():08x}{uuid.uuid4().hex[:12]}.part")


def is_being_written(name: str) -> bool | None:
    """None for any other name, and for another machine's scratch on shared storage."""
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
    """Once for each folder, as one may get thousands of files."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if is_being_written(entry.name) is False:
                remove(folder / entry.name)


def remove(path: Path) -> None:
    """A file or a folder, as far as it can be, and whether or not another run does so too."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@cache
def _machine() -> str:
    """Containers on one machine each number their own processes."""
    numbering = Path("/proc/self/ns/pid")
    place = platform.node(), numbering.exists() and numbering.stat().st_ino
    return hashlib.sha256(repr(place).encode()).hexdigest()[:12]
