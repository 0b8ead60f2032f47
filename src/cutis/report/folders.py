"""The folder that `--explain` writes: a page per image, and an index."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cutis.report.pages import check_page_destination, render, write_page


class PageFolder:
    def __init__(self, folder: Path, model: str, images: Sequence[str]) -> None:
        check_page_destination(folder / "index.html")
        self.folder, self.model, self.images = folder, model, images
        self._written: set[int] = set()

    def add(self, row: int, page: str) -> None:
        write_page(page, self.folder / self._page_name(row))
        self._written.add(row)

    def write_index(self, results: pd.DataFrame) -> None:
        pages = [self._page_name(row) if row in self._written else "" for row in results.index]
        rows = results.assign(page=pages).to_dict("records")
        write_page(
            render("evidence_index.html", model=self.model, rows=rows), self.folder / "index.html"
        )

    def _page_name(self, row: int) -> str:
        """Numbered, so that two files of one name stay apart."""
        stem = re.sub(r"[^\w-]+", "_", Path(self.images[row].replace("\\", "/")).stem)[:50]
        return f"{row + 1:04d}-{stem}.html"
