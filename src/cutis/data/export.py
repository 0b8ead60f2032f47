"""Writing result tables that are safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from cutis.data.cells import column_key
from cutis.data.images import SUFFIXES, looks_like_image
from cutis.data.tables import WORKBOOKS
from cutis.errors import CutisError
from cutis.files import check_not_input, check_writable, replacing

FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![\d.,]*(?:[eE][+-]?\d+)?$)|[\t\r]")
"""What a spreadsheet would run. A signed number is only a number."""
RESULTS_HEADER = re.compile(
    rb"[,\t]note[,\t](diagnoses[,\t])?model\b|^run[,\t]method[,\t]other_run"
)
"""Of `screen` and `annotate`, or of `compare`."""


def to_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """Text that starts like a formula gets an apostrophe in front, and so stays text."""
    safe = frame.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    return safe.to_csv(index=False, sep=separator, lineterminator="\n", float_format="%.8g")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    text = to_csv(frame, "\t" if path.suffix.lower() == ".tsv" else ",")
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def check_table_destination(path: Path, inputs: Iterable[Path | str | None]) -> None:
    """Inside a folder that is an input, only earlier results are replaced."""
    inputs = list(inputs)
    check_not_input(path, inputs)
    is_other = path.exists() and (not path.is_file() or looks_like_image(path))
    if is_other or path.suffix.lower() in (*WORKBOOKS, *SUFFIXES, ".cutis"):
        raise CutisError(f"{path}: results are written as CSV. Give a file name that ends in .csv.")
    if path.exists() and not _holds_results(path):
        for folder in filter(None, inputs):
            if path.resolve().is_relative_to(Path(folder).resolve()):
                raise CutisError(
                    f"{path} is part of the input {folder}, and would be overwritten. "
                    "Choose another name."
                )
    check_writable(path)


def _holds_results(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(1 << 16)
    return not header or RESULTS_HEADER.search(header) is not None


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def made_distinct(own: pd.DataFrame, results: list[str]) -> pd.DataFrame:
    """The user's columns, with `input_` before any name that a result takes."""
    taken = set(map(column_key, results))

    def distinct(name: str) -> str:
        if column_key(name) in taken:
            while column_key(name) in taken or name in own.columns:
                name = f"input_{name}"
        return name

    return own.rename(columns=distinct)
