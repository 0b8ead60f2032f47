"""Sealed test sets: never trained on, with a ledger of every evaluation against them.

A seal and its ledger lie beside the data, where colleagues find them, and in the user's data
directory, which recognises copies made elsewhere. Neither holds a name or a label.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np

from cutis.data.dataset import Dataset
from cutis.errors import CutisError
from cutis.progress import counted
from cutis.storage.atomic import replacing
from cutis.storage.receipts import data_folder

PATTERN = "cutis-seal-*.json"


@dataclass(frozen=True)
class Seal:
    """The hashes that fix a test set. Its lists run parallel, in order of digest."""

    name: str
    created: str
    folder: str
    digests: list[str]
    stems: list[str]
    """Hashes of the images' names, for a truth table that comes without its images."""
    truth: dict[str, str]
    """One hash per label, over all the images."""
    fingerprints: list[str]
    """In hexadecimal. They recognise resized, recompressed and turned copies."""

    @classmethod
    def of(cls, dataset: Dataset, folder: Path) -> Self:
        dataset = dataset.take(np.unique(dataset.cases["digest"], return_index=True)[1])
        return cls(
            name=dataset.name,
            created=now(),
            folder=str(folder.resolve()),
            digests=list(dataset.cases["digest"]),
            stems=_stems(dataset),
            truth=_truth_hashes(dataset),
            fingerprints=[one.tobytes().hex() for one in dataset.cases["fingerprint"].dropna()],
        )

    @property
    def id(self) -> str:
        """A hash of the images alone, so that sealing them again starts no fresh ledger."""
        return _hash("".join(self.digests))

    @property
    def file_name(self) -> str:
        return PATTERN.replace("*", self.id)


@dataclass(frozen=True, eq=False)
class Sealed:
    """The part of a dataset that a seal covers."""

    seal: Seal
    folders: list[Path]
    """Where the seal, and so its ledger, is kept."""
    places: np.ndarray
    """For each row of the dataset, its image's place in the seal, or -1."""

    def labels_unchanged(self, dataset: Dataset) -> bool | None:
        """Tell whether the truth is as it was sealed; None for part of the set or other labels."""
        places, rows = np.unique(self.places, return_index=True)
        found = _truth_hashes(dataset.take(rows[places >= 0]))
        shared = found.keys() & self.seal.truth.keys()
        if not shared or (places >= 0).sum() < len(self.seal.digests):
            return None
        return all(found[label] == self.seal.truth[label] for label in shared)


def registry() -> Path:
    return data_folder() / "seals"


def keep(seal: Seal, folders: Iterable[Path]) -> None:
    """Save the seal in each folder. An earlier seal of the same images is copied instead."""
    paths = [folder / seal.file_name for folder in folders]
    seal = next((_read(path) for path in paths if path.exists()), seal)
    for path in paths:
        if not path.exists():
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(asdict(seal), indent=0), encoding="utf-8")


def find_sealed(dataset: Dataset, given: Iterable[Path] = ()) -> list[Sealed]:
    """Find the seals on any image: in the registry, above the images and beside `given` paths."""
    files = [content for content in dataset.cases["content"] if isinstance(content, Path)]
    nearest = {path.resolve() for path in {*given, *(file.parent for file in files)}}
    around = {folder for path in nearest for folder in (path, *path.parents)}
    kept: dict[str, tuple[Seal, list[Path]]] = {}
    for folder in [registry(), *sorted(around)]:
        for seal in map(_read, sorted(folder.glob(PATTERN))):
            kept.setdefault(seal.id, (seal, []))[1].append(folder)
    found = []
    for seal, folders in kept.values():
        beside = not around.isdisjoint([Path(seal.folder), *folders])
        places = _places(seal, dataset, by_name=beside)
        if (places >= 0).any():
            original = [Path(seal.folder)] if Path(seal.folder, seal.file_name).exists() else []
            found.append(Sealed(seal, list(dict.fromkeys([*folders, *original])), places))
    return found


def refuse_sealed(dataset: Dataset, given: Iterable[Path] = ()) -> None:
    """Refuse checked training data that has a sealed image. Call this before any fitting."""
    dataset = dataset.images_of(np.arange(len(dataset)))
    for sealed in find_sealed(dataset, given):
        rows, seal = np.flatnonzero(sealed.places >= 0), sealed.seal
        raise CutisError(
            f"the training data has {counted(len(rows), 'image')} of the test set {seal.name}, "
            f"sealed on {seal.created[:10]} (first: {dataset.cases['place'][rows[0]]}). Sealed "
            "images are never trained on, not even in cross-validation. Leave them out, or test "
            "on them with --test, --model or --predictions."
        )


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _places(seal: Seal, dataset: Dataset, by_name: bool) -> np.ndarray:
    by_digest = {digest: place for place, digest in enumerate(seal.digests)}
    by_stem = {stem: place for place, stem in enumerate(seal.stems) if by_name}
    places = np.array(
        [
            by_digest.get(digest, -1) if digest else by_stem.get(stem, -1)
            for digest, stem in zip(dataset.cases["digest"], _stems(dataset), strict=True)
        ]
    )
    rest = np.flatnonzero(places < 0)
    if len(rest) and seal.fingerprints and dataset.is_checked and dataset.has_pictures:
        from cutis.data.duplicates.search import find_repeats

        sealed = [np.frombuffer(bytes.fromhex(one), np.uint8) for one in seal.fingerprints]
        repeats = find_repeats(dataset.cases["fingerprint"].iloc[rest], sealed)
        places[rest[repeats.rows]] = repeats.others
    return places


def _read(path: Path) -> Seal:
    try:
        return Seal(**json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise CutisError(f"the seal {path} is damaged. Restore it from its other copy.") from error


def _stems(dataset: Dataset) -> list[str]:
    names = (name.replace("\\", "/").casefold() for name in dataset.cases["image"])
    return [_hash(PurePosixPath(name).stem) for name in names]


def _truth_hashes(dataset: Dataset) -> dict[str, str]:
    return {label: _hash(str(dataset.truth[label].tolist())) for label in dataset.labels}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]


@dataclass(frozen=True)
class Entry:
    time: str = ""
    methods: list[str] = field(default_factory=list)
    images: int = 0
    """How many of the sealed images were scored."""
    labels_unchanged: bool | None = None
    key: str = ""
    """Tells two evaluations apart when the ledger's copies are merged."""


@dataclass(frozen=True)
class Ledger:
    name: str
    sealed_on: str
    images: int
    entries: list[Entry]
    """Oldest first; the last is the present evaluation."""


def enter(sealed: Sealed, tested: Dataset, methods: Sequence[str]) -> Ledger:
    """Add an evaluation to every copy of the ledger, and fill in what any copy lacks."""
    seal = sealed.seal
    keep(seal, [registry()])
    folders = dict.fromkeys([registry(), *sealed.folders])
    paths = [folder / f"cutis-ledger-{seal.id}.jsonl" for folder in folders]
    copies = {path: _lines(path) for path in paths}
    earlier = dict.fromkeys(line for lines in copies.values() for line in lines)
    images = len(np.unique(sealed.places[sealed.places >= 0]))
    entry = Entry(now(), list(methods), images, sealed.labels_unchanged(tested), uuid.uuid4().hex)
    for path, lines in copies.items():
        if path.parent == registry() or os.access(path if path.exists() else path.parent, os.W_OK):
            lacking = [line for line in earlier if line not in lines]
            with path.open("a", encoding="utf-8") as file:
                file.write("".join(f"{line}\n" for line in [*lacking, json.dumps(asdict(entry))]))
    entries = sorted(map(_entry, earlier), key=lambda entry: entry.time)
    return Ledger(seal.name, seal.created[:10], len(seal.digests), [*entries, entry])


def _lines(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    return [line for line in text.splitlines() if line.strip()]


def _entry(line: str) -> Entry:
    """Read one line of a ledger. A damaged line still counts as an evaluation."""
    try:
        return Entry(**json.loads(line))
    except (ValueError, TypeError):
        return Entry()
