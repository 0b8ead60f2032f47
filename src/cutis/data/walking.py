"""The files below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def walk(root: Path, depth: int | None = None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder and its files' names, in order, through links, less the hidden ones."""
    hidden = (".", "~$", "__MACOSX")
    visited = set()
    for parent, folders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        visited.add(folder.resolve())
        if len(folder.parts) - len(root.parts) == depth:
            folders.clear()
        shown = sorted(name for name in folders if not name.startswith(hidden))
        folders[:] = [name for name in shown if (folder / name).resolve() not in visited]
        yield folder, sorted(name for name in names if not name.startswith(hidden))


def files_under(root: Path) -> list[Path]:
    return [folder / name for folder, names in walk(root) for name in names]
