"""Finding each image's row in a file of predictions, which may write its name another way."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

import pandas as pd

from cutis.data.images.reading import SUFFIXES
from cutis.data.tables.cells import fold, number_id
from cutis.errors import CutisError

Parts = tuple[str, ...]


def matching_lines(images: Sequence[str], names: pd.Series, file: str) -> list[int | None]:
    """Find each image in `names`: by the same name, else the same end of a path or bare id.

    Folders may differ altogether only where no other image has that file name.
    """
    listing, owners = Listing(images, names), dict[int, str]()

    def line_of(image: str) -> int | None:
        lines = listing.lines_of(image)
        if len(lines) > 1:
            raise CutisError(
                f'{file} rows {lines[0]} and {lines[1]} both score "{image}". Keep one.'
            )
        for line in lines:
            if line in owners:
                raise CutisError(
                    f'{file} row {line}: "{listing.names[line]}" could be "{owners[line]}" or '
                    f'"{image}". Write it as the truth table does.'
                )
            owners[line] = image
        return lines[0] if lines else None

    return [line_of(image) for image in images]


class Listing:
    """The lines of a file, indexed, as every image of an archive may be `PATIENT/photo.jpg`."""

    def __init__(self, images: Sequence[str], names: pd.Series) -> None:
        self.images, known = images, set(images)
        self.names = {line: _first_photo(name, known) for line, name in names.to_dict().items()}
        self._by_name = defaultdict(list)
        for line, name in self.names.items():
            self._by_name[name].append(line)

    def lines_of(self, image: str) -> list[int]:
        if image in self._by_name:
            return self._by_name[image]
        parts, (by_whole, by_end) = _parts(image), self._by_parts
        shorter = [line for end in _ends(parts)[1:] for line in by_whole.get(end, [])]
        lines = sorted(by_end.get(parts, []) + shorter)
        return lines or (by_end.get(parts[-1:], []) if self._sharing[parts[-1]] == 1 else [])

    @cached_property
    def _by_parts(self) -> tuple[dict[Parts, list[int]], dict[Parts, list[int]]]:
        """Lines by their whole path, and by each end of it."""
        by_whole, by_end = defaultdict(list), defaultdict(list)
        for line, name in self.names.items():
            parts = _parts(name)
            by_whole[parts].append(line)
            for end in _ends(parts):
                by_end[end].append(line)
        return by_whole, by_end

    @cached_property
    def _sharing(self) -> Counter[str]:
        return Counter(_parts(image)[-1] for image in self.images)


def _first_photo(name: str, images: set[str]) -> str:
    """Reduce a row of `screen --per-lesion` to its first photo, so that it counts once."""
    first, several, _ = name.partition(";")
    if several and name not in images:
        return first if first in images or PurePosixPath(first).suffix in SUFFIXES else name
    return name


def _parts(name: str) -> Parts:
    """Split a name into folders and stem, without the apostrophe that guards a formula."""
    path = PurePosixPath(fold(name).lstrip("'").replace("\\", "/"))
    return (*path.parent.parts, number_id(path.stem if path.suffix in SUFFIXES else path.name))


def _ends(parts: Parts) -> list[Parts]:
    """List a path's endings, from the whole of it down to the stem."""
    return [parts[start:] for start in range(len(parts))]
