"""Objects as JSON plus named arrays: what model files and the cache hold instead of pickles."""

import json
import zipfile
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import safetensors.numpy

DOCUMENT = "cutis.json"
ARRAYS = "arrays.safetensors"
LARGEST_DOCUMENT = 32 << 20
"""Parsed JSON can take 30 times its size. A model's is some kilobytes."""
DAMAGE = (
    ArithmeticError,
    AttributeError,
    zipfile.BadZipFile,
    safetensors.SafetensorError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What reading and unpacking a damaged archive can raise."""


class Stored:
    """An object made of arrays, numbers, text, lists, tuples and other Stored objects.

    `class Triage(Stored, kind="Triage")` gives the name that files know it by, so the class can be
    renamed or moved freely. Renaming a kind or an attribute needs a migration. Attributes that
    start with an underscore are not stored, and a subclass does not inherit a kind.
    """

    _kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        super().__init_subclass__()
        cls._kind = vars(cls).get("_kind", kind)
        if kind and cls.__module__.startswith("cutis."):
            KINDS[kind] = cls


KINDS: dict[str, type[Stored]] = {}
"""The classes that a file can name: cutis's own, once their modules are imported."""


def pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return `value` as JSON data, moving its arrays into `arrays`."""
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return {"array": name}
    if isinstance(value, Stored) and value._kind:
        state = {k: pack(v, arrays) for k, v in vars(value).items() if not k.startswith("_")}
        return {"kind": value._kind, "state": state}
    if isinstance(value, tuple):
        return {"tuple": pack(list(value), arrays)}
    if isinstance(value, list):
        return [pack(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"cannot store a {type(value).__name__}")


def unpack(data: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Invert `pack`. No constructor runs, and only the classes in `KINDS` can be named."""
    match data:
        case {"array": name}:
            return arrays[name]
        case {"tuple": items}:
            return tuple(unpack(items, arrays))
        case {"kind": kind, "state": state}:
            value = object.__new__(KINDS[kind])
            vars(value).update({name: unpack(item, arrays) for name, item in state.items()})
            return value
        case list():
            return [unpack(item, arrays) for item in data]
    return data


def write_archive(path: Path, value: Any, header: dict[str, Any]) -> None:
    """Write a zip of one JSON file (`header` and the value's structure) and one of arrays."""
    arrays: dict[str, np.ndarray] = {}
    document = header | {"content": pack(value, arrays)}
    with zipfile.ZipFile(path, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same value gives the same bytes.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, indent=1))
        archive.writestr(zipfile.ZipInfo(ARRAYS), safetensors.numpy.save(arrays))


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read the JSON document and the arrays. The zip's checksums catch a damaged file."""
    with zipfile.ZipFile(path) as archive:
        _check_sizes(archive, path.stat().st_size)
        return json.loads(archive.read(DOCUMENT)), safetensors.numpy.load(archive.read(ARRAYS))


def _check_sizes(archive: zipfile.ZipFile, size: int) -> None:
    """Refuse a compressed or oversized member, so that memory is bounded by the file's size."""
    for member in archive.infolist():
        if member.compress_type != zipfile.ZIP_STORED:
            raise zipfile.BadZipFile("it was compressed again by another program")
        limit = LARGEST_DOCUMENT if member.filename == DOCUMENT else size
        if member.compress_size > limit:
            raise zipfile.BadZipFile(f"its {member.filename} is too large")


def read_value(path: Path) -> Any:
    """Read and unpack the value that `write_archive` stored."""
    document, arrays = read_archive(path)
    return unpack(document["content"], arrays)
