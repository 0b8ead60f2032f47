"""The folder that `--explain` writes: a page per image, and an index."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from cutis.report.pages import check_page_destination, render, write_page

LINK = re.compile(r'<a href="(\d{4,}-[\w%-]*\.html)">')


class PageFolder:
    """Writes the pages and their index, replacing an earlier run's, which would pass for them."""

    def __init__(self, folder: Path, model: str, images: Sequence[str]) -> None:
        check_page_destination(folder / "index.html")
        self.folder, self.model, self.images = folder, model, images
        self._written: set[int] = set()
        for row in range(len(images)):
            if (page := folder / self._page_name(row)).exists():
                check_page_destination(page)

    def add(self, row: int, page: str) -> None:
        write_page(page, self.folder / self._page_name(row))
        self._written.add(row)

    def write_index(self, results: pd.DataFrame) -> None:
        pages = [self._page_name(row) if row in self._written else "" for row in results.index]
        rows = results.assign(page=pages).to_dict("records")
        index = self.folder / "index.html"
        earlier = LINK.findall(index.read_text("utf-8", "replace")) if index.exists() else []
        write_page(render("evidence_index.html", model=self.model, rows=rows), index)
        for name in {Path(unquote(link)).name for link in earlier} - set(pages):
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).with_suffix(".geojson").unlink(missing_ok=True)

    def _page_name(self, row: int) -> str:
        """Name a page, with its row's number so that two files of one name stay apart."""
        stem = re.sub(r"[^\w-]+", "_", Path(self.images[row].replace("\\", "/")).stem)[:50]
        return f"{row + 1:04d}-{stem}.html"
