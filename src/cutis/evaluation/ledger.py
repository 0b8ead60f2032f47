"""The count of evaluations against a sealed test set."""

import json
import os
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from cutis.data.dataset import Dataset
from cutis.evaluation.seals import Sealed, keep, now, registry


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
    """A damaged line still counts."""
    try:
        return Entry(**json.loads(line))
    except (ValueError, TypeError):
        return Entry()
