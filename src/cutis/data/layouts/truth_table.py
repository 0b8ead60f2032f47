"""The tables in a dataset's folder, and which of them holds the truth."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cutis.data.layouts import known
from cutis.data.layouts.image_paths import walk
from cutis.data.layouts.known import PLAIN, layout_of
from cutis.data.options import DataOptions
from cutis.data.tables.table import TABLES, Table, is_table, read_table
from cutis.errors import CutisError
from cutis.progress import log

USUAL_NAMES = ("labels", "metadata", "meta", "ham10000_metadata")
RESULT_COLUMNS = ("decision", "note", "method")
MOST_TABLES = 50
"""A folder with more than this holds notes or annotations for each image."""


@dataclass(frozen=True)
class FolderTables:
    """The tables in a folder. Only their headers are parsed, until one is wanted."""

    folder: Path
    options: DataOptions
    depth: int
    """How many levels of subfolders are looked into."""
    _whole: dict[Path, Table] = field(default_factory=dict)

    def read(self, path: Path, header_only: bool = False) -> Table:
        if path in self._whole:  # Even a header costs a pass over the file, to decode it.
            return self._whole[path]
        expected = (*known.KNOWN_COLUMNS, *self.options.named_columns)
        table = read_table(path, expected, header_only)
        return table if header_only else self._whole.setdefault(path, table)

    @property
    def headers(self) -> list[Table]:
        """The headers, but not of bare lists of files or of results, which repeat their input."""
        tables = [item for item in self._headers.values() if isinstance(item, Table)]
        tables = [table for table in tables if table.has_header or self.has_truth(table)]
        return [table for table in tables if not _is_result(table)]

    @property
    def errors(self) -> dict[Path, CutisError]:
        return {path: e for path, e in self._headers.items() if isinstance(e, CutisError)}

    def truth_table(self) -> Path | None:
        """The highest table with truth: labels.csv, else a public layout, else a usual name."""
        listing = [t for t in self.headers if layout_of(t) is not PLAIN or self._lists_images(t)]
        found = [table for table in listing if self.has_truth(table)] or listing
        if not found:
            return None
        highest = min(len(table.path.parts) for table in found)
        found = [table for table in found if len(table.path.parts) == highest]
        chosen = _preferred(found) if len({table.path.parent for table in found}) == 1 else found
        if len(chosen) > 1:
            names = ", ".join(str(table.path.relative_to(self.folder)) for table in found)
            raise CutisError(
                f"{self.folder} holds several tables of labels ({names}). Name those to use."
            )
        if len(found) > 1:
            log.info("Of the tables of labels in %s, reading %s", self.folder, chosen[0].name)
        return chosen[0].path

    def has_truth(self, table: Table) -> bool:
        names = [*filter(None, [self.options.label_column, self.options.report_column])]
        names += known.TRUTH
        return layout_of(table) is not PLAIN or table.find(names) is not None

    def _lists_images(self, table: Table) -> bool:
        named = self.options.image_column
        return table.find([named] if named else (*known.IMAGE, *known.SLIDE)) is not None

    @cached_property
    def _headers(self) -> dict[Path, Table | CutisError]:
        headers: dict[Path, Table | CutisError] = {}
        for folder, names in walk(self.folder, self.depth):
            likely = [name for name in names if name.lower().endswith((*TABLES, "metadata"))]
            paths = [folder / name for name in likely if is_table(folder / name)]
            if len(paths) > MOST_TABLES:
                paths = [path for path in paths if path.stem.lower() in USUAL_NAMES]
            for path in paths:
                try:
                    headers[path] = self.read(path, header_only=True)
                except CutisError as error:
                    headers[path] = error
        return headers


def _preferred(tables: list[Table]) -> list[Table]:
    own = [table for table in tables if table.path.stem.lower() == "labels"]
    public = ([t for t in tables if layout_of(t) is layout] for layout in known.LAYOUTS)
    tables = own or next(filter(None, public), tables)
    return [table for table in tables if table.path.stem.lower() in USUAL_NAMES] or tables


def _is_result(table: Table) -> bool:
    scored = any(name.startswith("p_") for name in table.cells.columns)
    return scored and table.find(RESULT_COLUMNS) is not None
