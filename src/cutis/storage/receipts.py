"""Telling cutis's own unedited output from files that must not be replaced.

A receipt is an empty file named by the SHA-256 of something that cutis wrote. It holds no name or
path, and stays valid when the output is moved.
"""

import hashlib
import os
from pathlib import Path

from cutis.errors import CutisError
from cutis.progress import log


def keep_receipt(written: Path) -> None:
    try:
        receipt = _receipt(written)
        receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        receipt.touch()
    except OSError as error:
        log.warning("Replacing this output will need --force, as no receipt is kept: %s", error)


def check_replaceable(path: Path, force: bool) -> None:
    """Refuse, unless forced, to replace a file that holds anything but cutis's unedited output."""
    if not force and path.is_file() and path.stat().st_size and not _has_receipt(path):
        raise CutisError(
            f"{path} exists, and was edited or is not known as cutis's own output. "
            "Choose another name, or add --force to replace it."
        )


def _has_receipt(path: Path) -> bool:
    return os.access(_receipt(path), os.F_OK)


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        return data_folder() / "receipts" / hashlib.file_digest(file, "sha256").hexdigest()


def data_folder() -> Path:
    """Give the folder in which cutis keeps receipts and seals."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "cutis")
