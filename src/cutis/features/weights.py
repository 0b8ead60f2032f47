"""Weights on the user's disk, known by their content so that no path enters a model file."""

import hashlib
from contextlib import suppress
from pathlib import Path

from cutis.errors import CutisError
from cutis.features.cache import cache_section, writing_cache
from cutis.files import replacing

LOCAL = "local-"
WEIGHT_FILES = (".json", ".safetensors", ".bin", ".pth", ".pt")

_pinned_here: dict[Path, Path] = {}
"""What this run has recorded, which it still needs if the cache is cleared meanwhile."""


def pin_weights(name: str) -> str:
    """A published name as it is; a file or folder as its digest, with its place remembered."""
    path = Path(name).expanduser()
    if not name or not path.exists():
        return name
    pinned = _digest_name(path)
    _pinned_here[_record(pinned)] = path.resolve()
    with writing_cache(), replacing(_record(pinned)) as scratch:
        scratch.write_text(str(path.resolve()), encoding="utf-8")
    return pinned


def check_published(name: str) -> None:
    """Refuses a name that timm does not list. Nothing is downloaded."""
    import timm

    if name.startswith(("hf-hub:", "hf_hub:")):
        return
    if not timm.is_model(name):
        raise CutisError(
            f'"{name}" is neither a folder nor a timm model. Give dinov2-small, a name such as '
            "resnet50.a1_in1k or hf-hub:owner/model, or a folder with config.json and weights."
        )
    try:
        timm.models.get_pretrained_cfg(name)
    except RuntimeError as error:
        known = timm.list_pretrained(f"{name.partition('.')[0]}.*")
        raise CutisError(f'unknown weights "{name}". Choose from: {", ".join(known)}.') from error


def is_local(pinned: str) -> bool:
    return pinned.startswith(LOCAL) and pinned.removeprefix(LOCAL).isalnum()


def find_weights(pinned: str) -> Path:
    """Where the weights with this digest were last seen."""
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
    digest = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return LOCAL + digest.hexdigest()[:16]
