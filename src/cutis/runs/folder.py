"""The files of a run folder, and when they may be replaced."""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cutis.errors import CutisError
from cutis.options import FilePath
from cutis.report.pages import write_page
from cutis.storage.atomic import check_not_input, check_writable, replacing

REPORT, CASES = "report.html", "cases.html"
PREDICTIONS, METRICS, RECORD = "predictions.csv", "metrics.json", "run.json"
# Tables of images lie a level down, where a run kept in a dataset's folder is not taken for data.
MANIFEST, PAPER = "export/manifest.csv", "paper"
SUPERSEDED = "SUPERSEDED"


def check_run_destination(
    folder: Path, force: bool, inputs: Iterable[FilePath | None] = ()
) -> None:
    """Refuse a folder in which writing a run would lose something."""
    inputs = list(inputs)
    for path in (folder, folder / PREDICTIONS, folder / MANIFEST):
        check_not_input(path, inputs)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        if not (folder / RECORD).is_file():
            raise CutisError(f"{folder} exists and is not a run folder. Choose another name.")
        if not force:
            raise CutisError(f"{folder} holds an earlier run. Add --force to replace it.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise CutisError(f"{folder} is the folder that you are in. Name a folder inside it.")
    check_writable(folder)


def write_run(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write all of a run's files or none. Whatever else the user keeps in the folder stays."""
    with replacing(folder) as scratch:
        if folder.exists():
            _copy(folder, scratch)
        tables = scratch.glob(f"{PAPER}/table-[0-9]*.csv")
        for stale in (scratch / SUPERSEDED, *tables, *_listed_figures(scratch / PAPER)):
            stale.unlink(missing_ok=True)
        for name, content in contents.items():
            path = scratch / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # A link is replaced, not written through.
            if isinstance(content, str):
                content = content.encode(errors="backslashreplace")
            path.write_bytes(content)


def _listed_figures(paper: Path) -> list[Path]:
    """Find the figures that an earlier run wrote. The user's own may have names like theirs."""
    if not (paper / "figures.md").is_file():
        return []
    text = (paper / "figures.md").read_text("utf-8", "replace")
    stems = re.findall(r"^!\[\]\((figure-[\w-]+)\.svg\)$", text, re.MULTILINE)
    return [paper / f"{stem}.{suffix}" for stem in stems for suffix in ("svg", "pdf")]


def _copy(folder: Path, scratch: Path) -> None:
    scratch.mkdir(0o700)  # Until the copy is whole, and takes the folder's own mode.
    try:
        shutil.copytree(folder, scratch, symlinks=True, dirs_exist_ok=True)
    except shutil.Error as failures:
        _, _, reason = failures.args[0][0]
        raise CutisError(f"cannot replace {folder}, which stays as it was: {reason}") from failures


def mark_superseded(folder: Path, successor: Mapping[str, Any]) -> None:
    """Put a notice on an earlier run, which keeps its results."""
    notice = f"Superseded on {successor['created'][:10]} by run {successor['id']}."
    with (folder / SUPERSEDED).open("a", encoding="utf-8") as file:
        file.write(notice + "\n")
    if (folder / REPORT).exists():
        banner = f'</h1>\n<div class="caution"><p><b>{notice}</b></p></div>'
        page = (folder / REPORT).read_text(encoding="utf-8")
        write_page(page.replace("</h1>", banner, 1), folder / REPORT)
