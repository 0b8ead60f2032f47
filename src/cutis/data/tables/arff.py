"""Ready-made bags in Weka's relational ARFF, with Mulan's XML list of labels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cutis.data.tables.delimited import read_text
from cutis.errors import CutisError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*([^%]*).*", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+({_QUOTED}|[^,'"%\t]*+) *+(?:(,|\t\s*+,?(?=.))|\s*(?:%.*)?$)""")
_NUMERIC = ("numeric", "real", "integer")
_TRUTH = {"0": 0.0, "1": 1.0, "?": np.nan}

Lines = Iterator[tuple[str, str]]
"""Each line's place, for messages, and its text."""


@dataclass(frozen=True, eq=False)
class ReadyBags:
    ids: list[str]
    bags: list[np.ndarray]
    """Each is (instances, features)."""
    labels: tuple[str, ...]
    y: np.ndarray
    """(bags, labels) of 0, 1, or NaN for `?`."""


@dataclass(frozen=True)
class _Header:
    kinds: dict[str, str]
    """The type of each top-level attribute, in order."""
    bag: str
    features: int


def read_arff(path: Path) -> ReadyBags:
    """Read an ARFF file's bags and their labels.

    A bag's id is the first attribute, or its number if the bag comes first.

    Labels keep the order of the attributes, whatever their order in the XML.
    """
    lines = _lines(path)
    header = _header(lines, path)
    labels = _labels(header, path)
    first = next(iter(header.kinds))
    bags: dict[str, np.ndarray] = {}
    truth = []
    for where, line in lines:
        row = _row(line, header, where)
        name = str(len(bags) + 1) if first in (header.bag, *labels) else row[first]
        if name in bags:
            raise CutisError(f'{where}: a second bag has the id "{name}". Give each its own.')
        bags[name] = _instances(row[header.bag], header.features, where)
        for label in labels:
            if row[label] not in _TRUTH:
                raise CutisError(f'{where}: "{label}" is "{row[label]}". Write 0, 1 or ?.')
        truth.append([_TRUTH[row[label]] for label in labels])
    if not bags:
        raise CutisError(f"{path.name} has no bags after @data.")
    return ReadyBags(list(bags), list(bags.values()), labels, np.array(truth))


def _lines(path: Path) -> Lines:
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), start=1):
        line = line.strip()
        if line and not line.startswith("%"):
            yield f"{path.name} line {number}", line


def _header(lines: Lines, path: Path) -> _Header:
    kinds: dict[str, str] = {}
    bag, features, inside = None, 0, False
    for where, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            if bag is None or inside or not features:
                raise CutisError(
                    f'{where}: no bag is declared. Expected "@attribute bag relational", '
                    'its numeric attributes, then "@end bag".'
                )
            return _Header(kinds, bag, features)
        if keyword in ("@relation", "@end"):
            inside = False
            continue
        if not (attribute := _ATTRIBUTE.fullmatch(line)):
            raise CutisError(f'{where}: expected @attribute or @data, not "{line[:40]}".')
        name, kind = _unquote(attribute[1]), re.sub(r"""[\s'"]""", "", attribute[2].lower())
        if inside:
            if kind not in (*_NUMERIC, "{0,1}"):
                raise CutisError(f'{where}: the feature "{name}" must be numeric.')
            features += 1
        elif name in kinds or (kind == "relational" and bag is not None):
            raise CutisError(f'{where}: "{name}" repeats an attribute or is a second bag.')
        else:
            kinds[name] = kind
            if kind == "relational":
                bag, inside = name, True
    raise CutisError(f"{path.name} has no @data line, so it is not an ARFF file.")


def _labels(header: _Header, path: Path) -> tuple[str, ...]:
    names = list(header.kinds)
    xml = path.with_suffix(".xml")
    if xml.is_file():
        listed = _listed_labels(xml)
        for name in listed:
            if name not in header.kinds or name == header.bag:
                raise CutisError(f'{xml.name} lists "{name}", which is no label of {path.name}.')
        labels = tuple(name for name in names if name in listed)
    else:
        after = names[names.index(header.bag) + 1 :]
        labels = tuple(name for name in after if header.kinds[name] in ("{0,1}", "{1,0}"))
    if not labels:
        raise CutisError(
            f"{path.name} has no labels. Declare {{0,1}} attributes after the bag, "
            f"and list them in {xml.name} if that file exists."
        )
    return labels


def _listed_labels(xml: Path) -> dict[str, None]:
    try:
        root = ElementTree.fromstring(read_text(xml).lstrip())
    except ElementTree.ParseError as error:
        raise CutisError(f"{xml.name} is not valid XML: {error}.") from None
    return dict.fromkeys(label.get("name", "") for label in root.findall(".//{*}label"))


def _row(line: str, header: _Header, where: str) -> dict[str, str]:
    if line.startswith("{"):
        raise CutisError(f"{where}: sparse rows are not supported. Save the file as dense ARFF.")
    values, position = [], 0
    while value := _VALUE.match(line, position):
        values.append(_unquote(value[1].strip()))
        position = value.end()
        if not value[2]:
            break
    else:
        raise CutisError(f"{where}: a quotation mark is misplaced or never closed.")
    if len(values) != len(header.kinds):
        raise CutisError(f"{where} has {len(values)} values for {len(header.kinds)} attributes.")
    return dict(zip(header.kinds, values, strict=True))


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"":
        return value
    escapes = {"n": "\n", "r": "\r", "t": "\t"}
    return re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[1]), value[1:-1])


def _instances(text: str, features: int, where: str) -> np.ndarray:
    rows = [line.split(",") for line in text.splitlines() if line.strip()]
    if not rows or text == "?":
        raise CutisError(f"{where}: the bag is empty. Remove the line.")
    bag = np.empty((len(rows), features))
    for number, row in enumerate(rows, start=1):
        if len(row) != features:
            raise CutisError(f"{where}: instance {number} has {len(row)} values, not {features}.")
        try:
            bag[number - 1] = [float(value) for value in row]
        except ValueError as error:
            raise CutisError(f"{where}, instance {number}: {error}. Write a number.") from None
    if not np.isfinite(bag).all():
        raise CutisError(f"{where}: the bag holds an infinite or missing value. Write a number.")
    return bag
