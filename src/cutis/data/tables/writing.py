"""Writing result tables that are safe to open in a spreadsheet."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cutis.data.images.reading import SUFFIXES, looks_like_image
from cutis.data.options import DataOptions
from cutis.data.tables.cells import column_key
from cutis.data.tables.table import WORKBOOKS, is_table
from cutis.errors import CutisError
from cutis.storage.atomic import check_not_input, check_writable, replacing
from cutis.storage.receipts import check_replaceable, keep_receipt

UTF8_MARK = "\ufeff"
FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![\d.,]*(?:[eE][+-]?\d+)?$)|[\t\r]")
"""What a spreadsheet would run. A signed number is only a number."""
RESULTS_HEADER = re.compile(
    rb"\bnote[,;\t](diagnoses[,;\t])?model\b|\brun[,;\t]method[,;\t]other_run"
    rb"|\bterms[,;\t]uncertain\b"
)
"""Of `screen` and `annotate`, of `compare`, or of `terms`."""


def to_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """The text of a file for a spreadsheet. What starts like a formula gets an apostrophe.

    It starts with a byte-order mark where Excel would else read it as a code page, or, if it
    starts with "ID", as a SYLK file.
    """
    safe = frame.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    text = safe.to_csv(index=False, sep=separator, lineterminator="\n", float_format="%.8g")
    return text if text.isascii() and not text.startswith("ID") else UTF8_MARK + text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        _write(frame, scratch, path.suffix)


def write_results(frame: pd.DataFrame, path: Path, force: bool = False) -> None:
    """Write a table that a later command may replace, for as long as nobody edits it."""
    with replacing(path) as scratch:
        _write(frame, scratch, path.suffix)
        keep_receipt(scratch)
        check_replaceable(path, force)  # It may have been edited while the command ran.


def _write(frame: pd.DataFrame, path: Path, suffix: str) -> None:
    text = to_csv(frame, "\t" if suffix.lower() == ".tsv" else ",")
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def check_table_destination(
    path: Path, inputs: Iterable[Path | str | None], force: bool = False
) -> None:
    """Refuse to write results where they would destroy another file.

    Even `force` replaces no input and, in a folder that is an input, only earlier results.
    """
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
        if force:
            check_not_input(path, _joined_tables(inputs))
    check_replaceable(path, force)
    check_writable(path)


def _joined_tables(inputs: list[Path | str | None]) -> Iterator[Path]:
    """The metadata that is read from beside the tables among the inputs."""
    from cutis.data.layouts.joining import open_sheet

    for table in filter(is_table, map(Path, filter(None, inputs))):
        with suppress(CutisError):  # The command says what is wrong when it reads the table.
            yield from open_sheet(table, DataOptions()).joined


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
