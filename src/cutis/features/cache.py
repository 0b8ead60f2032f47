"""Features on disk, keyed by the image's content and the extractor's settings."""

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cutis.features.extractor import Extractor, Features
from cutis.files import replacing
from cutis.stored import DAMAGE, pack, read_value, write_archive

SECTIONS = ("features", "networks", "tuning", "weights")
"""All that cutis makes in the cache folder, and so all that it ever removes there."""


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

    def _entry(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest[2:]}.zip"
