"""Features on disk, keyed by the image's content and the extractor's settings."""

import hashlib
import json
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cutis.errors import CutisError
from cutis.features.extractor import Extractor, Features
from cutis.files import replacing
from cutis.stored import DAMAGE, pack, read_value, write_archive

SECTIONS = ("features", "networks", "tuning", "weights")
"""All that cutis makes in the cache folder, and so all that it ever removes there."""
TRIMMED = ("features", "tuning")
USUAL_LIMIT_GB = 20
CLOCK_GRAIN = 2
"""Seconds by which a file system may round a file's time down."""


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cutis"
    return Path(os.environ.get("CUTIS_CACHE") or usual).expanduser()


def cache_section(name: str) -> Path:
    """A folder that only its owner can read: features derive from patients' photos."""
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    section = cache_folder() / name
    section.mkdir(mode=0o700, exist_ok=True)
    return section


def cache_sizes() -> dict[str, int]:
    return {
        name: sum(file.stat().st_size for file in (cache_folder() / name).rglob("*.*"))
        for name in SECTIONS
    }


def cache_limit() -> float:
    """In bytes."""
    text = os.environ.get("CUTIS_CACHE_GB") or str(USUAL_LIMIT_GB)
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise CutisError(f'CUTIS_CACHE_GB is "{text}". Set it to a number, such as 20.')
    return float(text) * 1e9


def trim_cache(spare_since: float) -> None:
    """Remove the oldest features and checkpoints beyond the limit, but none of the current run."""
    entries = []
    for path in (file for name in TRIMMED for file in (cache_folder() / name).rglob("*.*")):
        with suppress(FileNotFoundError):  # Another run may be trimming too.
            entries.append((path.stat().st_mtime, path.stat().st_size, path))
    excess = sum(size for _, size, _ in entries) - cache_limit()
    for written, size, path in sorted(entries):
        if excess <= 0 or written >= spare_since - CLOCK_GRAIN:
            break
        path.unlink(missing_ok=True)
        excess -= size


def clear_cache() -> None:
    for name in SECTIONS:
        if (cache_folder() / name).exists():
            shutil.rmtree(cache_folder() / name)


def settings_key(*settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class FeatureCache:
    """One file per image, written whole or not at all, so an interrupted run resumes."""

    extractor: Extractor
    opened: float = field(default_factory=time.time)

    @cached_property
    def folder(self) -> Path:
        key = settings_key(pack(self.extractor, {}), self.extractor.revision)
        return cache_section("features") / key

    def __contains__(self, digest: str) -> bool:
        return self._entry(digest).exists()

    def get(self, digest: str) -> Features | None:
        """None for an entry that is absent or damaged."""
        try:
            return read_value(self._entry(digest))
        except DAMAGE:
            return None

    def put(self, digest: str, features: Features) -> None:
        with replacing(self._entry(digest), durable=False) as scratch:
            write_archive(scratch, features, {})
            size = scratch.stat().st_size
        # The digest is the dice: on average, one trim for each fiftieth of the limit written.
        if int(digest[:8], 16) / 16**8 * cache_limit() < 50 * size:
            trim_cache(spare_since=self.opened)

    def _entry(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest[2:]}.zip"
