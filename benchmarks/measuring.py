"""What a whole process costs, and inputs that are new to the cache."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

CUTIS = [sys.executable, "-m", "cutis"]

# A child's peak memory starts from its parent's, so a small process stands between.
BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:,.1f} s, {self.cpu_seconds:,.1f} CPU s, {self.gigabytes:.2f} GB"


def cost(*command, **environment):
    done = subprocess.run(
        [sys.executable, "-S", "-c", BETWEEN, *map(str, command)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Cost(*map(float, figures.split()), output)


def seconds(work, items):
    """For all the items, after one that lets Numba compile."""
    work(items[0])
    start = time.perf_counter()
    for item in items:
        work(item)
    return time.perf_counter() - start


def copies(files, count, folder: Path):
    """Bytes after a JPEG's end change its digest, but not its picture."""
    folder.mkdir(parents=True, exist_ok=True)
    for k in range(count):
        (folder / f"{k}.jpg").write_bytes(files[k % len(files)].read_bytes() + os.urandom(8))
    return folder
