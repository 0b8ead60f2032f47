"""Text files, and the records of those that hold CSV or TSV."""

import codecs
import csv
import io
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from cutis.errors import CutisError
from cutis.progress import log
from cutis.storage.atomic import check_size

LARGEST_TABLE = 512 << 20
MOST_ROWS = 2_000_000
MOST_COLUMNS = 16_384
MOST_CELLS = 40_000_000
SEPARATORS = ",;\t|"
ADVICE = "save it as UTF-8, or name its code page, as in CUTIS_CODE_PAGE=cp1251"
WESTERN = "cp1252"
CODE_PAGES = (
    WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874",
    "gb18030", "cp950", "cp932", "cp949",
)  # fmt: skip
WESTERN_WEIGHT = 2
WESTERN_WORDS = b" image patient diagnosis\n"
"""With the weight, these keep text Western where it is ambiguous, as "Iñaki" or "è" alone is."""
MOST_PHRASES = 10_000
PHRASE = re.compile(rb"[ @-\xff]+")
"""Ends at a digit or a separator, which is never the second byte of a Windows character."""


def read_text(path: Path, quiet: bool = False) -> str:
    """Decode a file as UTF-8, as marked UTF-16, or else in a code page, warning unless `quiet`."""
    check_size(path, LARGEST_TABLE)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise CutisError(f"{path} cannot be read: {error.strerror}.") from error
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:  # Unicode is not left to chardet, which is slow to start.
        text = _in_code_page(path.name, content, quiet)
    if "\0" in text:
        raise CutisError(f"{path.name} is not text: it holds NUL characters. Save it as UTF-8.")
    return text


def _in_code_page(name: str, content: bytes, quiet: bool) -> str:
    code_page = os.environ.get("CUTIS_CODE_PAGE") or likeliest_code_page(content)
    try:
        text = content.decode(code_page)
    except UnicodeError as error:
        raise CutisError(f"{name} is not text in a known encoding: {ADVICE}.") from error
    except LookupError as error:
        raise CutisError(
            f'CUTIS_CODE_PAGE: "{code_page}" is not a code page such as cp1251.'
        ) from error
    if not quiet and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)):
        log.warning('%s was read as %s. If "%s" is garbled, %s.', name, code_page, word[0], ADVICE)
    return text


def check_extent(name: str, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise CutisError(
            f"{name} reaches row {rows:,} and column {columns:,}, over the limit of "
            f"{MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
            "Delete the rows and columns that are not needed."
        )


def split_lines(name: str, text: str) -> list[str]:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_extent(name, text.count("\n"), 1)
    # Invisible marks come with pasted text, and would make one id into two.
    for mark in "\ufeff\u200b\u200e\u200f\x1a":
        text = text.replace(mark, "")
    lines = text.split("\n")
    longest = max(lines, key=len)
    check_extent(name, 1, max(map(longest.count, SEPARATORS)))
    return lines


def records(name: str, lines: list[str], separator: str, checked: bool) -> Iterator[list[str]]:
    """Yield each record's cells.

    If `checked`, a stray quotation mark is refused rather than left to swallow rows.
    """

    def parse(lines: list[str], strict: bool) -> Any:
        ended = (f"{line}\n" for line in lines)
        return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)

    reader, start = parse(lines, strict=False), 0
    try:
        for cells in reader:
            if checked and reader.line_num > start + 1:
                next(parse(lines[start : reader.line_num], strict=True))
            start = reader.line_num
            yield cells
    except csv.Error as error:
        if checked:
            raise CutisError(
                f"{name} line {start + 1}: a quotation mark is opened and never closed, "
                f"or a cell is too long ({error})."
            ) from error


def likeliest_code_page(content: bytes) -> str:
    """Guess the code page from the phrases beyond ASCII, which ids and numbers would drown."""
    import chardet

    lines = (line for line in io.BytesIO(content) if not line.isascii())
    phrases = (m[0] for line in lines for m in PHRASE.finditer(line) if not m[0].isascii())
    sample = b" ".join([b"", *dict.fromkeys(islice(phrases, MOST_PHRASES))]) + WESTERN_WORDS
    if _is_mostly_utf8(sample):  # Damaged, and any code page would garble the rest.
        return "utf-8"
    readings = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=CODE_PAGES, compat_names=False
    )
    best = max(
        readings,
        key=lambda r: r["confidence"] * (WESTERN_WEIGHT if r["encoding"] == WESTERN else 1),
    )
    return best["encoding"] or "utf-8"


def _is_mostly_utf8(sample: bytes) -> bool:
    letters = [letter for letter in sample.decode(errors="replace") if not letter.isascii()]
    return letters.count("\N{REPLACEMENT CHARACTER}") < len(letters) / 2
