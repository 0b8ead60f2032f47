"""Pinning weights. Those on the user's disk go by their content, so no path enters a model file."""

import hashlib
from contextlib import suppress
from pathlib import Path

from cutis.errors import CutisError
from cutis.features.networks.published import Published, file_digest
from cutis.storage.atomic import replacing
from cutis.storage.cache import cache_section, writing_cache

LOCAL = "local-"
WEIGHT_FILES = (".json", ".safetensors", ".bin", ".pth", ".pt")

_pinned_here: dict[Path, Path] = {}
"""What this run has recorded, which it still needs if the cache is cleared meanwhile."""


def pin_weights(name: str) -> str:
    """Return the name by which a model knows these weights, and no others.

    A published name gains its revision and digest. A file or folder becomes its digest, and its
    place is remembered.
    """
    path = Path(name).expanduser()
    if not name or not path.exists():
        return name if is_local(name) else str(Published.parse(name).pinned())
    pinned = _digest_name(path)
    _pinned_here[_record(pinned)] = path.resolve()
    with writing_cache(), replacing(_record(pinned)) as scratch:
        scratch.write_text(str(path.resolve()), encoding="utf-8")
    return pinned


def is_local(pinned: str) -> bool:
    return pinned.startswith(LOCAL) and pinned.removeprefix(LOCAL).isalnum()


def find_weights(pinned: str) -> Path:
    """Return where the weights with this digest were last seen."""
    record = _record(pinned)
    with suppress(KeyError, OSError, ValueError):  # The record or the weights are gone or damaged.
        path = Path(record.read_text(encoding="utf-8")) if record.exists() else _pinned_here[record]
        if _digest_name(path) == pinned:
            return path
    raise CutisError(
        f"this model was trained on weights from a local file or folder ({pinned}), which cutis "
        "cannot find here. Name the same weights with --encoder."
    )


def _record(pinned: str) -> Path:
    return cache_section("weights") / f"{pinned}.txt"


def _digest_name(path: Path) -> str:
    files = [path] if path.is_file() else [f for f in path.iterdir() if f.suffix in WEIGHT_FILES]
    digest = hashlib.sha256(b"".join(map(file_digest, sorted(files))))
    return LOCAL + digest.hexdigest()[:16]
