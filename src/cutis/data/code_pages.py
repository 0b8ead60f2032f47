"""Choosing the Windows code page of text that is not Unicode."""

import io
import re
from itertools import islice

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


def likeliest_code_page(content: bytes) -> str:
    """Judged on the phrases beyond ASCII, which a table's ids and numbers would drown."""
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
