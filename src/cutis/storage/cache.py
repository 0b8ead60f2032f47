"""The cache on disk: its folder, its entries and its limit."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import reduce
from pathlib import Path
from typing import Any

from cutis.errors import CutisError
from cutis.storage.archive import DAMAGE, read_value, write_archive
from cutis.storage.atomic import is_being_written, remove, replacing, scratch_beside

SECTIONS = ("features", "networks", "tuning", "weights")
OWN_ENTRY = re.compile(r"[0-9a-f]{24}(\.\w+)?|local-[0-9a-f]{16}\.txt|\.[0-9a-f]{32}\.(part|old)")
"""All that cutis makes in a section, and so all that it ever removes: CUTIS_CACHE may name a
folder that already has the user's own features/ or weights/."""
TRIMMED = ("features", "tuning")
USUAL_LIMIT_GB = 20
CLOCK_GRAIN = 2
"""Seconds by which a file system may round a file's time down."""

ADOPTED: ContextVar[Mapping[str, str]] = ContextVar("cache_settings", default=os.environ)
"""On a cluster's worker, the `cache_settings` of the machine that sent the task."""


def cache_settings() -> dict[str, str]:
    return {
        "CUTIS_CACHE": str(cache_folder().absolute()),
        "CUTIS_CACHE_GB": f"{cache_limit() / 1e9:f}",
    }


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cutis"
    return Path(ADOPTED.get().get("CUTIS_CACHE") or usual).expanduser()


def cache_section(name: str) -> Path:
    """Make and return a section, readable only by its owner: features derive from patients."""
    section = cache_folder() / name
    with writing_cache():
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        section.mkdir(mode=0o700, exist_ok=True)
    return section


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CutisError(
            f"cannot write to the cache in {cache_folder()}: {error.strerror or error}. Make room "
            "there, or set CUTIS_CACHE to another folder."
        ) from error


def keep(entry: Path, value: Any) -> int:
    """Store a value with a checksum, and return its size: 0 if another run got in the way."""
    with writing_cache(), suppress(FileNotFoundError):
        try:
            with replacing(entry, durable=False) as scratch:
                write_archive(scratch, value, {})
                return scratch.stat().st_size
        except PermissionError as error:
            # Windows replaces no open file. Another run has then stored it, and is reading it.
            if error.filename2 is None:
                raise
    return 0


def recall(entry: Path) -> Any:
    """Return what `keep` stored, or None if the entry is absent or damaged."""
    try:
        return read_value(entry)
    except DAMAGE:
        return None


def tuned_once(key: str, tune: Callable[[Path], Any]) -> Any:
    """Recall a training's result, or else `tune` and keep it. `tune` gets its checkpoint's path."""
    entry = cache_section("tuning") / f"{key}.zip"
    if (result := recall(entry)) is None:
        checkpoint = entry.with_suffix(".checkpoint")
        keep(entry, result := tune(checkpoint))
        checkpoint.unlink(missing_ok=True)
    return result


def keep_bytes(entry: Path, content: bytes) -> None:
    """Store bare bytes behind a checksum, where an archive would cost more than the work."""
    with writing_cache(), suppress(FileNotFoundError):  # Another run may clear the cache.
        entry.write_bytes(_checksum([entry.name.encode(), content]) + content)


def recall_bytes(entry: Path) -> bytes | None:
    """Return what `keep_bytes` stored, or None if the entry is absent or damaged."""
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    return stored[4:] if stored[:4] == _checksum([entry.name.encode(), stored[4:]]) else None


def checksum_mark(folder: Path, prefix: str) -> Path:
    """Name an empty file after the checksum of the folder's files that start with `prefix`.

    The writer touches it, and a reader that finds it knows those files to be undamaged.
    """
    return folder / f"{_checksum(_blocks(sorted(folder.glob(f'{prefix}*')))).hex()}.crc"


def _blocks(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                yield block


def _checksum(blocks: Iterable[bytes]) -> bytes:
    return reduce(lambda crc, block: zlib.crc32(block, crc), blocks, 0).to_bytes(4)


def cache_sizes() -> dict[str, int]:
    return {name: sum(size for _, size, _ in _files(name)) for name in SECTIONS}


def cache_limit() -> float:
    """Return the cache's size limit in bytes."""
    text = ADOPTED.get().get("CUTIS_CACHE_GB") or str(USUAL_LIMIT_GB)
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise CutisError(f'CUTIS_CACHE_GB is "{text}". Set it to a number, such as 20.')
    return float(text) * 1e9


def trim_cache(spare_since: float) -> None:
    """Remove the oldest features and checkpoints beyond the limit, but none of the current run."""
    entries = [file for name in TRIMMED for file in _files(name)]
    excess = sum(size for _, size, _ in entries) - cache_limit()
    for written, size, path in sorted(entries):
        if excess <= 0 or written >= spare_since - CLOCK_GRAIN:
            break
        with suppress(PermissionError):  # Windows keeps a file that another run has open.
            if size:  # An empty file may be the mark of a run on a cluster.
                path.unlink(missing_ok=True)
            excess -= size


def clear_cache() -> None:
    """Remove every entry.

    The sections stay: a run in progress would make them again, but readable by anyone.
    """
    for entry in (entry for name in SECTIONS for entry in _entries(name)):
        discard(entry)


def discard(entry: Path) -> None:
    """Remove an entry, renaming it first so that another run never finds half of a folder."""
    with writing_cache(), suppress(FileNotFoundError):
        remove(entry.rename(scratch_beside(entry)))


def _entries(section: str) -> list[Path]:
    paths = (cache_folder() / section).glob("*")
    return [p for p in paths if OWN_ENTRY.fullmatch(p.name) and not is_being_written(p.name)]


def _files(section: str) -> Iterator[tuple[float, int, Path]]:
    """Yield the time of writing, size and path of each file in a section."""
    for entry in _entries(section):
        # Unlike rglob, os.walk passes over a folder that another run has just removed.
        inside = (Path(folder, name) for folder, _, names in os.walk(entry) for name in names)
        for path in inside if entry.is_dir() else [entry]:
            # Windows denies access to a file whose removal is under way.
            with suppress(FileNotFoundError, PermissionError):
                status = path.stat()
                yield status.st_mtime, status.st_size, path


def settings_key(*settings: object) -> str:
    """Digest some settings into the name of a cache entry."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:24]
