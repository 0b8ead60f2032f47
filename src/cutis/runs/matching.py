"""Finding each image's row in a file of predictions, which may write its name another way."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

import pandas as pd

from cutis.data.cells import number_id
from cutis.data.images import SUFFIXES
from cutis.errors import CutisError


def matching_lines(images: Sequence[str], names: pd.Series, file: str) -> list[int | None]:
    """The index in `names` of each image: the same name, else the same end of a path or bare id.

    Folders may differ altogether only where no other image has that file name.
    """
    by_stem = defaultdict(list)
    known = set(images)
    for line, name in names.items():
        first = name.partition(";")[0]
        if name not in known and (first in known or PurePosixPath(first).suffix in SUFFIXES):
            name = first  # A row of `screen --per-lesion` counts once, under its first photo.
        by_stem[_parts(name)[-1]].append((line, name))
    sharing = Counter(_parts(image)[-1] for image in images)
    lines: dict[int, str] = {}

    def line_of(image: str) -> int | None:
        stem = _parts(image)[-1]
        found = [pair for pair in by_stem[stem] if pair[1] == image]
        found = found or [pair for pair in by_stem[stem] if _same_end(pair[1], image)]
        found = found or (by_stem[stem] if sharing[stem] == 1 else [])
        if len(found) > 1:
            raise CutisError(
                f'{file} rows {found[0][0]} and {found[1][0]} both score "{image}". Keep one.'
            )
        for line, name in found:
            if line in lines:
                raise CutisError(
                    f'{file} row {line}: "{name}" could be "{lines[line]}" or "{image}". '
                    "Write it as the truth table does."
                )
            lines[line] = image
        return found[0][0] if found else None

    return [line_of(image) for image in images]


def _parts(name: str) -> tuple[str, ...]:
    """Folders and stem, less the apostrophe that cutis writes before a name like a formula."""
    path = PurePosixPath(name.lstrip("'").replace("\\", "/").casefold())
    return (*path.parent.parts, number_id(path.stem if path.suffix in SUFFIXES else path.name))


def _same_end(one: str, other: str) -> bool:
    return all(a == b for a, b in zip(_parts(one)[::-1], _parts(other)[::-1], strict=False))
