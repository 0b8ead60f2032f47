"""A dataset with no table, whose folders name the diagnoses."""

import re
from collections.abc import Collection
from itertools import combinations
from pathlib import Path

import pandas as pd

from cutis.data.images.reading import images_among
from cutis.data.labels.lexicon import mentions_a_diagnosis
from cutis.data.labels.taxonomy import classify, contradict
from cutis.data.layouts.image_paths import NOT_PHOTOS, files_under, shared_start
from cutis.data.options import DataOptions
from cutis.data.tables.cells import value_key
from cutis.data.tables.table import Table
from cutis.errors import CutisError
from cutis.progress import counted, log

PLAIN_FOLDER = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|fold)([ _-]?(set|data|images|\d+))?"
    r"|images?|imgs?|photos?|data|dermo?(scop\w+)?|clinic(al)?",
    re.IGNORECASE,
)
"""Folders that name neither a class nor a case."""
FEWEST_CASES = 5
"""Fewer folders than this are more likely sites or years than patients."""

Folders = tuple[str, ...]


def read_class_folders(root: Path, options: DataOptions) -> Table:
    """Make a table from a folder of class folders.

    Columns: `image`, `diagnosis`, the top `folder`, and `case_id` if cases have folders.
    """
    images = _photos(root)
    places = list(dict.fromkeys(image.parts[:-1] for image in images))
    # A folder that holds everything is the dataset's name, such as melanoma_study/.
    shared = len(shared_start(places))
    mapped = set(map(value_key, options.mapping or {}))
    telling = {p: [name for name in p[shared:] if not PLAIN_FOLDER.fullmatch(name)] for p in places}
    classes = {place: _class_of(telling[place], mapped, root.joinpath(*place)) for place in places}
    cases = _cases(
        {
            p: [name for name in telling[p] if name != classes[p] and not classify(name)]
            for p in places
        }
    )
    for place, folders in telling.items():
        if value_key(classes[place]) not in mapped:
            rest = [name for name in folders if name != cases.get(place)]
            classes[place] = _unread_below(rest, classes[place]) or classes[place]
    parents = [image.parts[:-1] for image in images]
    columns = {
        "image": [image.as_posix() for image in images],
        "diagnosis": [classes[place] for place in parents],
        "folder": ["".join(place[shared : shared + 1]) for place in parents],
    }
    if options.group_column != "none" and cases:
        columns["case_id"] = [cases.get(place, "") for place in parents]
    return Table(root, pd.DataFrame(columns, index=range(1, len(images) + 1), dtype=str))


def _photos(root: Path) -> list[Path]:
    images = [file.relative_to(root) for file in images_among(files_under(root))]
    photos = [i for i in images if not any(map(NOT_PHOTOS.search, (*i.parts[:-1], i.stem)))]
    if derived := len(images) - len(photos):
        log.info("Passed over %s.", counted(derived, "mask or thumbnail", "masks or thumbnails"))
    return photos


def _class_of(folders: list[str], mapped: Collection[str], path: Path) -> str:
    """The deepest folder that names a diagnosis, as in malignant/melanoma/; else the first."""
    if own := [name for name in folders if value_key(name) in mapped]:
        return own[-1]
    named = {name: diagnosis for name in folders if (diagnosis := classify(name))}
    for first, second in combinations(named, 2):
        if contradict(named[first], named[second]):
            raise CutisError(
                f'{path}: the folders "{first}" and "{second}" name different diagnoses. '
                "Rename one, or list the images in a table."
            )
    return next(reversed(named), folders[0] if folders else "")


def _unread_below(folders: list[str], chosen: str) -> str | None:
    """A deeper folder that speaks of a diagnosis in unknown words, as in melanoma/no melanoma yet/.

    It takes the place of the `chosen` class, so that loading stops and lists it.
    """
    for name in folders[folders.index(chosen) + 1 :] if chosen else ():
        numbered = classify(name.rstrip("0123456789 _-"))  # As in melanoma/melanoma 2/.
        if mentions_a_diagnosis(name) and not (numbered and numbered == classify(chosen)):
            return name
    return None


def _cases(others: dict[Folders, list[str]]) -> dict[Folders, str]:
    """Each folder's case, from the highest level with many names, as in melanoma/case 12/."""
    for level in range(max(map(len, others.values()), default=0)):
        cases = {place: names[level] for place, names in others.items() if len(names) > level}
        if len(set(cases.values())) >= FEWEST_CASES:
            return cases
    return {}
